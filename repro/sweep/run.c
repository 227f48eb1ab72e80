#include "sweep/run.h"

#include "base/clock.h"
#include "base/folder.h"
#include "run/launch.h"
#include "run/patience.h"

#include <stdlib.h>

enum {
    PROBE_LIMIT_MS = 2000,
    /* A program may time out on each of its remaining requests, but not on each of its heartbeats
       for ever. */
    WAITS_LIMIT = 20,
    HEALTHY_STARTUPS = 3, /* a healthy run may take this many times --startup */
    SLOWDOWN_LIMIT = 20   /* and a run with a fault this many times a healthy one */
};

struct live {
    struct sweep *sweep;
    struct run *run;
    struct proxy *proxy;
    struct child child;
    struct digester digester;
    struct patience patience;
    struct connection connection;
    int64_t waits;
    int64_t waited_until_ms;
};

static void on_output(void *context, const char *data, size_t size) {
    digester_feed(context, data, size);
}

static bool tick(struct live *live) {
    child_pump(&live->child);
    return sweep_goes_on(live->sweep);
}

static bool start_program(struct live *live, const struct placeholders *values) {
    struct sweep *sweep = live->sweep;
    const struct settings *settings = sweep->settings;
    struct launch launch =
        launch_prepare((const char *const *)settings->operands, &settings->variables, values);
    live->child.on_output = on_output;
    live->child.context = &live->digester;
    live->child.environment = launch.environment;
    uv_mutex_lock(&sweep->spawn_mutex);
    live->run->evidence.started_ms = now_ms();
    int status = child_start(&live->child, launch.arguments);
    uv_mutex_unlock(&sweep->spawn_mutex);
    if (status) {
        struct text message = {0};
        launch_describe_failure(&launch, status, &message);
        (void)sweep_abandon(sweep, "%s", message.data);
        text_free(&message);
    }
    launch_free(&launch);
    return status == 0;
}

/* Since when the program has had no excuse for its silence. */
static int64_t due_ms(struct live *live) {
    const struct sweep *sweep = live->sweep;
    const struct proxy_facts *relay = &live->run->relay;
    if (!relay->connections) return live->run->evidence.started_ms;
    if (relay->sends_after_waits > live->waits &&
        live->waits < smaller((int64_t)sweep->recording.count, WAITS_LIMIT)) {
        live->waits = relay->sends_after_waits;
        live->waited_until_ms = relay->last_such_send_ms;
    }
    return larger(relay->progress_ms, live->waited_until_ms) + sweep->healthy_quiet_ms +
           sweep->timeout_ms + live->run->extra_timeout_ms;
}

static bool hangs(struct live *live) {
    const struct sweep *sweep = live->sweep;
    const struct settings *settings = sweep->settings;
    struct run *run = live->run;
    bool is_learning = !sweep->healthy_ms;
    int64_t patience_ms = settings->patience_ms;
    if (is_learning || !run->relay.connections)
        patience_ms = larger(patience_ms, settings->startup_ms);
    live->patience.progress_ms = due_ms(live);
    if (patience_is_spent(&live->patience, patience_ms, &live->child.tree, &run->evidence))
        return true;
    int64_t allowed_ms = is_learning ? HEALTHY_STARTUPS * settings->startup_ms
                                     : SLOWDOWN_LIMIT * sweep->healthy_ms + 3 * patience_ms +
                                           (live->waits + 3) * sweep->timeout_ms;
    int64_t since_ms = larger(run->relay.struck_ms, run->evidence.started_ms);
    /* A program that has fallen silent is left to the patience, which gives a better diagnosis. */
    run->is_endless =
        now_ms() - since_ms > allowed_ms && now_ms() - run->relay.progress_ms < patience_ms / 2;
    return run->is_endless;
}

/* Looking through the program's open files is dear, so it waits until a hang is in sight. */
static void identify_socket(struct live *live) {
    enum { AFTER_MS = 300 };
    const struct proxy_facts *relay = &live->run->relay;
    if (live->connection.peer_port || !relay->struck_ms || now_ms() - relay->struck_ms < AFTER_MS)
        return;
    live->connection = relay->connection;
    connection_identify(&live->connection, &live->child.tree);
}

/* That bytes have left the relay proves nothing, unless they are more than sockets can hold. */
static bool went_on(struct live *live) {
    enum { BUFFERS_LIMIT = 16 << 20, USUAL_QUEUE_LIMIT = 1 << 20 };
    const struct evidence *evidence = &live->run->evidence;
    const struct peer_facts *before = &evidence->peer;
    struct proxy_facts relay = proxy_facts(live->proxy);
    if (live->child.exit.at_ms || relay.connections > live->run->relay.connections) return true;
    int64_t received = relay.peer.received - before->received;
    if (evidence->probe == PROBE_LINE)
        return received > 0 || relay.peer.other_ending != before->other_ending ||
               relay.peer.sent > before->sent + BUFFERS_LIMIT;
    int64_t unsent = evidence->program_socket.unsent;
    return evidence->probe == PROBE_DRAIN &&
           received > 2 * QUEUE_CHUNK_SIZE + before->left_unread +
                          (unsent < 0 ? USUAL_QUEUE_LIMIT : unsent);
}

static void probe(struct live *live, enum probe kind) {
    struct evidence *evidence = &live->run->evidence;
    evidence->probe = kind;
    evidence->reaction = REACTION_WENT_ON;
    (kind == PROBE_RESET ? proxy_reset : proxy_release)(live->proxy);
    for (int64_t until_ms = now_ms() + PROBE_LIMIT_MS + live->sweep->healthy_ms;
         now_ms() < until_ms && tick(live);)
        if (went_on(live)) return;
    if (kind != PROBE_RESET)
        evidence->reaction = connection_program_socket(&live->connection).unread > 0
                                 ? REACTION_NONE
                                 : REACTION_UNSEEN;
    else if (!connection_is_released(&live->connection, &live->child.tree))
        evidence->reaction = REACTION_NONE;
}

static void examine_hang(struct live *live) {
    struct run *run = live->run;
    struct evidence *evidence = &run->evidence;
    evidence->peer = run->relay.peer;
    if (!run->relay.struck_ms || run->is_healthy || run->is_endless) return;
    live->connection.peer_port = run->relay.connection.peer_port;
    live->connection.program_port = run->relay.connection.program_port;
    connection_take_evidence(&live->connection, &live->child.tree, evidence);
    /* Taking evidence takes time. If the program ended meanwhile, it is evidence of no hang. */
    child_pump(&live->child);
    evidence->hung = !live->child.exit.at_ms;
    live->child.captures_no_more = evidence->hung;
    if (!evidence->hung || evidence->released_socket || run->relay.released_ms ||
        evidence->peer.other_ending == ENDING_RESET)
        return;
    if (write_may_be_blocked(evidence))
        probe(live, PROBE_DRAIN);
    else if (fault_is_silent(run->strike.fault))
        probe(live, PROBE_LINE);
    else if (fin_may_be_unseen(evidence))
        probe(live, PROBE_RESET);
}

static void watch(struct live *live) {
    struct run *run = live->run;
    while (!live->child.exit.at_ms && !run->evidence.hung && tick(live)) {
        run->relay = proxy_facts(live->proxy);
        /* A program that retries could spend minutes on a server that is gone. */
        if (run->relay.upstream_status) break;
        if (!run->is_healthy) identify_socket(live);
        run->evidence.hung = !live->child.exit.at_ms && hangs(live);
    }
    run->ended_ms = now_ms();
    if (run->evidence.hung) examine_hang(live);
    if (run->evidence.hung || !live->child.exit.at_ms) return;
    run->evidence.exit = live->child.exit;
    child_drain(&live->child);
}

static bool note_file(void *found, const char *path, enum entry_kind kind) {
    (void)path;
    *(bool *)found |= kind != ENTRY_FOLDER;
    return kind == ENTRY_FOLDER;
}

static void take_outcome(struct live *live, const struct placeholders *values) {
    const struct option_list *names = &live->sweep->settings->results;
    struct run *run = live->run;
    outcome_add(&run->outcome, "", digester_finish(&live->digester));
    for (size_t index = 0; index < names->count && run_succeeded(run); index++) {
        struct text path = {0};
        fill_in(&path, names->items[index], values);
        if (!outcome_add_files(&run->outcome, path.data, names->items[index]))
            (void)sweep_abandon(live->sweep, "the result has more than %d files: name fewer",
                                OUTCOME_FILE_LIMIT);
        text_free(&path);
    }
    outcome_sort(&run->outcome);
    if (values->dir) (void)folder_walk(values->dir, false, note_file, &run->left_files);
}

static void run_through_proxy(struct live *live, const char *folder) {
    struct sweep *sweep = live->sweep;
    struct run *run = live->run;
    const struct proxy_setup setup = {.upstream = &sweep->upstream,
                                      .port = (int)sweep->settings->port,
                                      .strike = run->strike,
                                      .wait_ms = sweep->timeout_ms / 2,
                                      .latency_ms = run->latency_ms,
                                      .recording = &run->recording};
    int status = proxy_start(&live->proxy, &setup);
    if (status) {
        (void)sweep_abandon(sweep, "cannot listen on " WIRE_HOST ":%d: %s", setup.port,
                            uv_strerror(status));
        return;
    }
    const struct placeholders values = {.port = proxy_port(live->proxy),
                                        .timeout_ms = sweep->timeout_ms + run->extra_timeout_ms,
                                        .dir = folder};
    if (start_program(live, &values)) watch(live);
    child_finish(&live->child);
    struct proxy_facts last = proxy_stop(live->proxy);
    if (!run->evidence.hung) {
        run->relay = last;
        run->evidence.peer = last.peer;
    }
    run->output = live->child.output.capture;
    run->errors = live->child.errors.capture;
    take_outcome(live, &values);
}

void remove_shared_results(const struct sweep *sweep) {
    const struct option_list *names = &sweep->settings->results;
    for (size_t index = 0; index < names->count; index++)
        if (sweep->removes[index]) folder_remove(names->items[index]);
}

bool run_program(struct sweep *sweep, struct run *run) {
    struct text folder = {0};
    int status = program_mentions(sweep->settings, "{dir}") ? folder_make_temporary(&folder) : 0;
    if (status) return sweep_abandon(sweep, "cannot make a folder: %s", uv_strerror(status));
    struct live *live = allocate(1, sizeof *live);
    live->sweep = sweep;
    live->run = run;
    run_through_proxy(live, folder.data);
    free(live);
    if (folder.data) folder_remove(folder.data);
    text_free(&folder);
    remove_shared_results(sweep);
    uv_mutex_lock(&sweep->mutex);
    sweep->runs++;
    uv_mutex_unlock(&sweep->mutex);
    return sweep_goes_on(sweep);
}

bool run_succeeded(const struct run *run) {
    const struct exit_facts *exit = &run->evidence.exit;
    return exit->at_ms && !exit->status && !exit->signal_number;
}

void run_free(struct run *run) {
    recording_free(&run->recording);
    outcome_free(&run->outcome);
    text_free(&run->output.head);
    text_free(&run->errors.head);
}
