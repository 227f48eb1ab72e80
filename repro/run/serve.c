#include "run/serve.h"

#include "base/loop.h"
#include "peer/peer.h"

#include <stdio.h>
#include <string.h>

enum { CONNECTION_LIMIT = 256, CHECK_EVERY_MS = 25 };

struct peers {
    struct peer *items[CONNECTION_LIMIT]; /* oldest first */
    size_t count;
};

/* A stall outlasts the client's FIN, which may be only a half-close, until its place is needed. */
static bool is_over(struct peer *peer, bool needs_place) {
    struct peer_facts facts = peer_facts(peer);
    bool client_ended = facts.other_ending != ENDING_NONE;
    return facts.finished ? facts.closed || client_ended
                          : needs_place && facts.endless && client_ended;
}

static void sweep(struct peers *peers, bool no_more_will_come) {
    size_t kept = 0;
    for (size_t index = 0; index < peers->count; index++) {
        bool is_full = peers->count == CONNECTION_LIMIT && kept == index;
        if (is_over(peers->items[index], no_more_will_come || is_full))
            peer_destroy(peers->items[index]);
        else
            peers->items[kept++] = peers->items[index];
    }
    peers->count = kept;
}

static void play_to_all(const struct settings *settings, const struct script *script,
                        struct wire *listener, struct interruptions *interruptions) {
    struct peers peers = {0};
    int64_t accepted = 0;
    while ((listener->is_open || peers.count) && !interruptions_check(interruptions)) {
        struct wire wire;
        sweep(&peers, !listener->is_open);
        if (!listener->is_open || peers.count == CONNECTION_LIMIT) {
            uv_sleep(CHECK_EVERY_MS);
            continue;
        }
        listener->operations.wait(listener, true, false, CHECK_EVERY_MS);
        if (!wire_accept(listener, &wire)) continue;
        struct peer_setup setup = {.script = script};
        if (settings->seed >= 0) setup.seed = (uint64_t)settings->seed + (uint64_t)accepted + 1;
        peers.items[peers.count] = peer_start(&setup, &wire);
        if (peers.items[peers.count]) peers.count++;
        if (++accepted == settings->connections) listener->operations.close(listener);
    }
    while (peers.count)
        peer_destroy(peers.items[--peers.count]);
}

int serve(const struct settings *settings, const struct script *script) {
    struct wire listener;
    struct interruptions interruptions;
    int status = wire_listen(&listener, (int)settings->port);
    if (status) {
        (void)complain("cannot listen on " WIRE_HOST ":%d: %s", (int)settings->port,
                       uv_strerror(status));
        return STATUS_WRONG_USE;
    }
    interruptions_open(&interruptions);
    (void)printf("%d\n", listener.local_port);
    (void)fflush(stdout);
    play_to_all(settings, script, &listener, &interruptions);
    listener.operations.destroy(&listener);
    close_loop(&interruptions.loop);
    return STATUS_AS_EXPECTED;
}
