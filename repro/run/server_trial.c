/* The program listens, and the peer is its client. */
#include "base/clock.h"
#include "run/trial.h"

enum { CONNECT_EVERY_MS = 20, NEIGHBOUR_QUIET_MS = 300, LOOK_EVERY_MS = 50, LAST_BREATH_MS = 150 };

static bool connect_peer(struct trial *trial, struct connection *connection, int port,
                         const struct script *script) {
    struct wire wire;
    while (!wire_connect(&wire, port)) {
        if (trial->child.exit.at_ms) return false;
        trial->evidence.hung = watchdog_barks(trial);
        if (trial->evidence.hung || !trial_wait(trial, CONNECT_EVERY_MS)) return false;
    }
    timeline_add(&trial->timeline, now_ms(), "%s connected",
                 connection == &trial->neighbour ? "another client" : "peer");
    return trial_start_peer(trial, connection, script, &wire);
}

/* Waits until the neighbour has done its worst: it is finished, silent, or unable to send. */
static void await_neighbour(struct trial *trial) {
    while (trial_tick(trial)) {
        struct peer_facts facts = peer_facts(trial->neighbour.peer);
        if (facts.finished || facts.endless || now_ms() - facts.progress_ms > NEIGHBOUR_QUIET_MS)
            break;
    }
    (void)trial_wait(trial, LAST_BREATH_MS);
    trial->watchdog.patience.progress_ms = now_ms();
}

/* The server's part is done when it has ended its own side of the connection. */
static bool is_served(struct trial *trial) {
    struct peer_facts facts = peer_facts(trial->judged->peer);
    if (facts.other_ending != ENDING_NONE) return facts.finished || facts.endless;
    if (!facts.closed || now_ms() - trial->watchdog.looked_ms < LOOK_EVERY_MS) return false;
    if (facts.ending == ENDING_RESET) return true;
    struct socket_row row = connection_program_socket(trial->judged);
    if (row.state != SOCKET_CLOSE_WAIT && row.state != SOCKET_ESTABLISHED) {
        trial->evidence.program_socket = row;
        return true;
    }
    (void)trial_wait(trial, LOOK_EVERY_MS);
    return false;
}

static void await_service(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    while (!evidence->hung && trial_tick(trial) && !is_served(trial))
        evidence->hung = watchdog_barks(trial);
    if (!evidence->hung) (void)trial_wait(trial, LAST_BREATH_MS); /* a dying server closes first */
}

static void test_server(struct trial *trial, int port) {
    const struct test_case *test_case = trial->test_case;
    struct evidence *evidence = &trial->evidence;
    evidence->had_neighbour =
        test_case->neighbour && connect_peer(trial, &trial->neighbour, port, test_case->neighbour);
    if (evidence->had_neighbour) await_neighbour(trial);
    if ((evidence->had_neighbour || !test_case->neighbour) &&
        connect_peer(trial, trial->connections, port, test_case->script)) {
        trial->judged = &trial->connections[trial->connection_count++];
        trial->judged->is_progress = true;
        await_service(trial);
    }
    if (trial->child.exit.at_ms) child_drain(&trial->child);
    trial_take_evidence(trial);
    /* A peer that has closed cannot wait for its reply. */
    if (evidence->peer.closed && test_case->script->wanted_output == OUTPUT_STREAM)
        evidence->wanted_bytes = -1;
    if (evidence->hung) probe_hang(trial);
    trial_stop_peers(trial);
}

/* A server takes a while to bind its port, and meanwhile nobody else may get that. So it lies below
   the ports that systems hand out, and other trials are told of it. Under this lock, too, no trial
   is between fork and exec, holding a copy of the listener that tries the port. */
static int claim_port(struct trial *trial) {
    enum { FIRST_PORT = 12000, PORT_COUNT = 20000, MOST_TRIES = 100 };
    struct arena *arena = trial->arena;
    int port = 0;
    uv_mutex_lock(&arena->spawn_mutex);
    for (int tries = 0; !port && tries < MOST_TRIES; tries++) {
        uint32_t random = 0;
        (void)uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
        int candidate = FIRST_PORT + (int)(random % PORT_COUNT);
        if (!arena->port_is_claimed[candidate] && wire_port_is_free(candidate)) port = candidate;
    }
    if (!port) text_format(&trial->trouble, "cannot listen on loopback: no port is free");
    arena->port_is_claimed[port] = true;
    uv_mutex_unlock(&arena->spawn_mutex);
    return port;
}

void hold_server_trial(struct trial *trial) {
    trial->evidence.is_server = true;
    int port = claim_port(trial);
    if (port && trial_start_program(trial, port)) test_server(trial, port);
    uv_mutex_lock(&trial->arena->spawn_mutex);
    trial->arena->port_is_claimed[port] = false;
    uv_mutex_unlock(&trial->arena->spawn_mutex);
}
