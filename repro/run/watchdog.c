/* Decides when the program of a trial hangs, or is far too late with its timeout. */
#include "base/clock.h"
#include "run/trial.h"

enum {
    LOOK_EVERY_MS = 250,
    SAMPLE_EVERY_MS = 100,
    LATE_MINIMUM_MS = 600,
    ABANDONED_MINIMUM_MS = 300
};

/* A program whose stdout is buffered shows its progress only here. */
static void look_for_progress(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    struct socket_row before = evidence->program_socket;
    struct socket_row row = connection_program_socket(trial->judged);
    trial->watchdog.looked_ms = now_ms();
    /* A program on its way out has closed its socket, and the look before that says more. */
    if (evidence->fin_lay_unread && row.state != SOCKET_CLOSE_WAIT) return;
    evidence->program_socket = row;
    evidence->fin_lay_unread = row.state == SOCKET_CLOSE_WAIT && row.unread > 0 &&
                               before.state == row.state && before.unread == row.unread;
    if (before.unread > 0 && row.unread >= 0 && row.unread != before.unread &&
        !peer_facts(trial->judged->peer).endless)
        trial->watchdog.patience.progress_ms = trial->watchdog.looked_ms;
}

static int64_t quiet_since_ms(const struct peer_facts *facts) {
    return larger(facts->progress_ms, facts->upload_ms);
}

/* Since when it has been the program's turn. */
static int64_t turn_began_ms(const struct trial *trial) {
    const struct evidence *evidence = &trial->evidence;
    int64_t began_ms = trial->connect_began_ms ? trial->connect_began_ms + evidence->timeout_ms
                                               : evidence->started_ms;
    for (size_t index = 0; index < trial->connection_count; index++) {
        if (!trial->connections[index].is_progress) continue;
        struct peer_facts facts = peer_facts(trial->connections[index].peer);
        bool timeout_runs = evidence->timeout_runs && facts.endless;
        began_ms =
            larger(began_ms, quiet_since_ms(&facts) + (timeout_runs ? evidence->timeout_ms : 0));
    }
    return began_ms;
}

/* When the timeout that the program is now waiting out began to run, or 0 if it waits for none. */
static int64_t timeout_began_ms(const struct trial *trial) {
    if (!trial->judged) return trial->evidence.is_connecting ? trial->connect_began_ms : 0;
    struct peer_facts facts = peer_facts(trial->judged->peer);
    /* A write with a timeout may use it up two or three times, as the peer's window creeps open. */
    if (!facts.endless || facts.kept_alive || facts.deaf) return 0;
    int64_t began_ms = quiet_since_ms(&facts);
    /* An early FIN is the half-close after a request, and a later one is the timeout at work. */
    if (facts.other_ending == ENDING_RESET ||
        facts.other_ended_ms - facts.connected_ms >= trial->evidence.timeout_ms / 2)
        return 0;
    if (!trial_has(trial, TRAIT_TOTAL)) return began_ms;
    const struct connection *first = trial->connections;
    while (first < trial->judged && connection_is_unused(first))
        first++;
    return first == trial->judged ? began_ms : peer_facts(first->peer).connected_ms;
}

/* Only time that the program sleeps through counts as late. What it spends on a core or waiting for
   one does not, and nor does a stretch in which the harness itself was held up. */
static bool is_far_too_late(struct trial *trial) {
    struct watchdog *watchdog = &trial->watchdog;
    int64_t timeout_ms = trial->evidence.timeout_ms;
    int64_t began_ms = timeout_began_ms(trial);
    if (!began_ms || now_ms() < began_ms + timeout_ms + SAMPLE_EVERY_MS) return false;
    bool is_first = watchdog->due_ms != began_ms + timeout_ms;
    if (!is_first && now_ms() - watchdog->sampled_ms < SAMPLE_EVERY_MS) return false;
    struct usage before = watchdog->usage;
    struct usage usage = watchdog->usage = system_tree_usage(&trial->child.tree);
    int64_t busy_ms =
        larger(larger(usage.demand_ms - before.demand_ms, usage.cpu_ms - before.cpu_ms), 0);
    watchdog->idle_ms += smaller(now_ms() - watchdog->sampled_ms, 2 * SAMPLE_EVERY_MS) - busy_ms;
    if (is_first) watchdog->idle_ms = SAMPLE_EVERY_MS;
    watchdog->due_ms = began_ms + timeout_ms;
    watchdog->sampled_ms = now_ms();
    if (watchdog->idle_ms < larger(timeout_ms * 13 / 10, LATE_MINIMUM_MS)) return false;
    /* After an early half-close, the peer cannot see that the program has closed its socket. */
    if (trial->judged && connection_is_released(trial->judged, &trial->child.tree)) return false;
    trial->evidence.late_ms = now_ms() - began_ms;
    return true;
}

/* A program that connects again after its timeout should be done with the connection before. */
static void look_for_abandoned(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    int64_t came_ms = peer_facts(trial->judged->peer).connected_ms;
    for (const struct connection *earlier = trial->connections; earlier < trial->judged;
         earlier++) {
        struct peer_facts facts = peer_facts(earlier->peer);
        bool timed_out = facts.endless && !facts.kept_alive &&
                         came_ms - facts.connected_ms >= evidence->timeout_ms * 9 / 10;
        if (timed_out && !facts.deaf && facts.other_ending == ENDING_NONE &&
            now_ms() - came_ms >= larger(evidence->timeout_ms / 2, ABANDONED_MINIMUM_MS))
            evidence->abandoned_ms = larger(evidence->abandoned_ms, now_ms() - came_ms);
    }
}

bool watchdog_barks(struct trial *trial) {
    enum { SECOND_LOOK_PATIENCE_MS = 1500 };
    struct patience *patience = &trial->watchdog.patience;
    bool has_started = trial->judged || trial->neighbour.peer || trial->connect_began_ms;
    int64_t limit_ms = trial->test_case->patience_ms;
    if (trial->doubt == DOUBT_FIN)
        limit_ms = smaller(limit_ms, SECOND_LOOK_PATIENCE_MS); /* it is known to hang */
    if (!has_started) limit_ms = trial->arena->settings->startup_ms;
    patience->progress_ms = larger(patience->progress_ms, turn_began_ms(trial));
    if (trial->judged && trial->judged->is_progress && system_counts_unread() &&
        now_ms() - larger(patience->progress_ms, trial->watchdog.looked_ms) >= LOOK_EVERY_MS)
        look_for_progress(trial);
    if (trial_has(trial, TRAIT_PUNCTUAL) && trial->evidence.timeout_runs) {
        if (trial->judged) look_for_abandoned(trial);
        if (is_far_too_late(trial)) return true;
    }
    return patience_is_spent(patience, limit_ms, &trial->child.tree, &trial->evidence);
}
