/* Decides when a program hangs, and tells a program that waits from one that spins or starves. */
#include "base/clock.h"
#include "run/trial.h"

enum {
    LOOK_EVERY_MS = 250,
    SPIN_MINIMUM_CPU_MS = 100,
    EXTENSION_LIMIT = 3,
    EXTENSION_LIMIT_MS = 2000
};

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
        trial->watchdog.progress_ms = trial->watchdog.looked_ms;
}

/* Returns false if the program wanted the CPU and hardly got it, so that nothing is known yet. */
static bool measure_load(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    struct usage first = trial->watchdog.usage_at_start;
    struct usage last = system_tree_usage(&trial->child.tree);
    evidence->load = LOAD_UNSURE;
    if (first.cpu_ms < 0 || last.cpu_ms < 0) return true;
    int64_t window_ms = evidence->window_ms = now_ms() - trial->watchdog.window_start_ms;
    int64_t cpu_ms = evidence->cpu_ms = larger(last.cpu_ms - first.cpu_ms, 0);
    if (last.demand_ms < 0) {
        if (cpu_ms * 100 < window_ms) evidence->load = LOAD_LOW;
        if (cpu_ms * 5 >= window_ms) evidence->load = LOAD_SPINNING;
        return true;
    }
    bool wants_cpu = larger(last.demand_ms - first.demand_ms, cpu_ms) * 10 >= window_ms * 6;
    if (wants_cpu && cpu_ms < SPIN_MINIMUM_CPU_MS) return false;
    evidence->load = wants_cpu ? LOAD_SPINNING : LOAD_IDLE;
    return true;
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
    watchdog->progress_ms = larger(watchdog->progress_ms, due_ms(trial));
    if (trial->judged.peer && system_counts_unread() &&
        now_ms() - larger(watchdog->progress_ms, watchdog->looked_ms) >= LOOK_EVERY_MS)
        look_for_progress(trial);
    if (now_ms() - watchdog->progress_ms < patience_ms / 2) {
        watchdog->window_start_ms = 0;
        watchdog->extensions = 0;
        return false;
    }
    if (!watchdog->window_start_ms) {
        watchdog->usage_at_start = system_tree_usage(&trial->child.tree);
        watchdog->window_start_ms = now_ms();
    }
    /* Timed from the window's start, in case the harness itself was held up before that. */
    int64_t extended_ms = watchdog->extensions * smaller(patience_ms, EXTENSION_LIMIT_MS);
    if (now_ms() - watchdog->window_start_ms < patience_ms / 2 + extended_ms) return false;
    return measure_load(trial) || ++watchdog->extensions > EXTENSION_LIMIT;
}
