/* Decides when a program hangs, and tells a program that waits from one that spins or starves. */
#include "base/clock.h"
#include "run/trial.h"

enum { LOOK_EVERY_MS = 250 };

/* A program whose stdout is buffered shows its progress only here. */
static void look_for_progress(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    struct socket_row before = evidence->program_socket;
    struct socket_row row = connection_program_socket(&trial->judged);
    trial->watchdog.looked_ms = now_ms();
    /* A program on its way out has closed its socket, and the look before that says more. */
    if (evidence->fin_lay_unread && row.state != SOCKET_CLOSE_WAIT) return;
    evidence->program_socket = row;
    evidence->fin_lay_unread = row.state == SOCKET_CLOSE_WAIT && row.unread > 0 &&
                               before.state == row.state && before.unread == row.unread;
    if (before.unread > 0 && row.unread >= 0 && row.unread != before.unread &&
        !peer_facts(trial->judged.peer).endless)
        trial->watchdog.patience.progress_ms = trial->watchdog.looked_ms;
}

/* Since when it has been the program's turn. */
static int64_t due_ms(const struct trial *trial) {
    if (!trial->judged.peer) return trial->evidence.started_ms;
    struct peer_facts facts = peer_facts(trial->judged.peer);
    bool timeout_runs = trial->evidence.want == WANT_TIMEOUT && facts.endless;
    return facts.progress_ms + (timeout_runs ? trial->evidence.timeout_ms : 0);
}

bool watchdog_barks(struct trial *trial) {
    struct watchdog *watchdog = &trial->watchdog;
    int64_t patience_ms = trial->judged.peer || trial->neighbour.peer
                              ? trial->test_case->patience_ms
                              : trial->arena->settings->startup_ms;
    watchdog->patience.progress_ms = larger(watchdog->patience.progress_ms, due_ms(trial));
    if (trial->judged.peer && system_counts_unread() &&
        now_ms() - larger(watchdog->patience.progress_ms, watchdog->looked_ms) >= LOOK_EVERY_MS)
        look_for_progress(trial);
    return patience_is_spent(&watchdog->patience, patience_ms, &trial->child.tree,
                             &trial->evidence);
}
