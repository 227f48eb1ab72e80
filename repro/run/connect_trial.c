/* The program connects, and is never answered: the listener's queue is full, so its SYN is dropped.
 */
#include "base/clock.h"
#include "run/trial.h"
#include "system/sockets.h"

enum { FILLER_LIMIT = 8, ANSWER_LIMIT_MS = 200, LOOK_EVERY_MS = 200 };

struct fillers {
    struct wire items[FILLER_LIMIT];
    size_t count;
};

/* Connects until one connect goes unanswered, which proves that the next will too. */
static bool fill_queue(struct fillers *fillers, int port) {
    while (fillers->count < FILLER_LIMIT) {
        struct wire *filler = &fillers->items[fillers->count++];
        if (!wire_begin_connect(filler, port)) return false;
        if (socket_wait(filler->socket, false, true, ANSWER_LIMIT_MS)) continue;
        plain_wire_operations.close(filler);
        return true;
    }
    return false;
}

static void look_for_connect(struct trial *trial, int *known_port) {
    struct evidence *evidence = &trial->evidence;
    int port = system_connecting_port(trial->listener.local_port);
    trial->watchdog.looked_ms = now_ms();
    evidence->is_connecting = port != 0;
    if (!port || port == *known_port) return;
    *known_port = port;
    timeline_add(&trial->timeline, now_ms(), "program began to connect");
    /* With a timeout for the whole request, a new attempt gets no new time. */
    bool gets_time = evidence->attempts == 0 || !trial_has(trial, TRAIT_TOTAL);
    if (++evidence->attempts <= ATTEMPT_LIMIT && gets_time) trial->connect_began_ms = now_ms();
}

static void await_exit(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    int known_port = 0;
    while (!evidence->hung && trial_tick(trial) && !trial->child.exit.at_ms) {
        if (now_ms() - trial->watchdog.looked_ms >= LOOK_EVERY_MS)
            look_for_connect(trial, &known_port);
        evidence->hung = watchdog_barks(trial);
    }
    child_pump(&trial->child);
    evidence->hung = !trial->child.exit.at_ms;
    trial_stop_peers(trial);
    trial_take_evidence(trial);
}

void hold_connect_trial(struct trial *trial) {
    struct fillers fillers = {0};
    int status = wire_listen_without_room(&trial->listener);
    trial->evidence.started_ms = now_ms();
    if (status)
        text_format(&trial->trouble, "cannot listen on loopback: %s", uv_strerror(status));
    else if (!fill_queue(&fillers, trial->listener.local_port))
        trial->skip_reason = "this system answers every connect on loopback";
    else if (system_connecting_port(trial->listener.local_port) < 0)
        trial->skip_reason = "the kernel's TCP table cannot be read here";
    else if (trial_start_program(trial, trial->listener.local_port))
        await_exit(trial);
    while (fillers.count)
        plain_wire_operations.close(&fillers.items[--fillers.count]);
}
