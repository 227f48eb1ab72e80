/* One run of one case: a program, a peer, and a watchdog over both. */
#ifndef REPRO_TRIAL_H
#define REPRO_TRIAL_H

#include "cases/plan.h"
#include "run/child.h"
#include "run/connection.h"
#include "run/patience.h"

/* What the trials of a run share. */
struct arena {
    const struct settings *settings;
    const struct tls_identity *identity;
    char own_path[4096];
    uv_mutex_t spawn_mutex; /* guards the environment and the ports, too */
    bool port_is_claimed[UINT16_MAX + 1];
    uv_mutex_t mutex; /* guards what follows */
    bool abandoned;
};

struct watchdog {
    struct patience patience;
    int64_t looked_ms;
};

struct trial {
    struct arena *arena;
    const struct test_case *test_case;
    uint64_t seed;
    struct text trouble; /* why the trial could not be held at all */
    struct child child;
    struct wire listener;
    struct connection judged;
    struct connection neighbour;
    struct text early_output; /* written before there was a peer to check it */
    struct watchdog watchdog;
    struct evidence evidence;
    struct timeline timeline;
};

/* These two fill in the evidence and the timeline, or else the trouble. */
void hold_client_trial(struct trial *trial);
void hold_server_trial(struct trial *trial);
/* Kills the program and closes the sockets. */
void trial_finish(struct trial *trial);

/* For the two kinds of trial. Those that return false have set the trouble. */
bool trial_listen(struct trial *trial);
bool trial_start_program(struct trial *trial, int port);
struct connection trial_start_peer(struct trial *trial, const struct script *script,
                                   struct wire *wire);
/* Lets a few milliseconds pass. False once the run is abandoned. */
bool trial_tick(struct trial *trial);
bool trial_wait(struct trial *trial, int64_t duration_ms);
/* Records the state of things, before a probe or the clean-up changes it. */
void trial_take_evidence(struct trial *trial);
/* Stops the peer and adds its moments to the timeline. */
void trial_stop_peer(struct trial *trial);

/* To be called at every tick. True once the program has made no progress for the case's patience,
   or has not connected within the start-up time. */
bool watchdog_barks(struct trial *trial);

/* After trial_take_evidence, adds to the evidence what a probe can. */
void probe_hang(struct trial *trial);

#endif
