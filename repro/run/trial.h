/* One run of one case: a program, its connections, and a watchdog over them. */
#ifndef REPRO_TRIAL_H
#define REPRO_TRIAL_H

#include "cases/plan.h"
#include "run/child.h"
#include "run/connection.h"
#include "run/output.h"
#include "run/patience.h"

enum { TRIAL_CONNECTION_LIMIT = 64 };

/* What the trials of a run share. */
struct arena {
    const struct settings *settings;
    const struct tls_identity *identity;
    const char *authority_path; /* for {ca}, or NULL */
    char own_path[4096];
    uv_mutex_t spawn_mutex; /* guards the environment and the ports, too */
    bool port_is_claimed[UINT16_MAX + 1];
    uv_mutex_t mutex; /* guards what follows */
    bool abandoned;
    bool awaits_healthy_case;
    int64_t bodies; /* how often the program printed the HTTP body in the healthy case */
};

struct watchdog {
    struct patience patience;
    int64_t looked_ms;
    /* For a timeout that must be punctual. */
    int64_t due_ms;
    int64_t sampled_ms;
    struct usage usage;
    int64_t idle_ms; /* since it was due */
};

struct trial {
    struct arena *arena;
    const struct test_case *test_case;
    uint64_t seed;
    bool is_healthy_case;
    enum doubt doubt;        /* that this trial is held to settle */
    struct text trouble;     /* why the trial could not be held at all */
    const char *skip_reason; /* why it turned out to show nothing */
    struct child child;
    struct text folder; /* for {dir}, if the program asks for one */
    struct wire listener;
    struct connection connections[TRIAL_CONNECTION_LIMIT]; /* in the order in which they came */
    size_t connection_count;
    struct connection *judged; /* the one that the verdict rests on; NULL until there is one */
    struct connection neighbour;
    int64_t connect_began_ms; /* of the latest that is never answered */
    struct output output;
    struct watchdog watchdog;
    int looks_at_unread_line; /* in a row, during the probe with one more line */
    struct evidence evidence;
    struct timeline timeline;
};

/* These four fill in the evidence and the timeline, or else the trouble. */
void hold_client_trial(struct trial *trial);
void hold_connect_trial(struct trial *trial);
void hold_local_trial(struct trial *trial);
void hold_server_trial(struct trial *trial);
/* Kills the program, closes the sockets, and frees what the trial holds. */
void trial_finish(struct trial *trial);

/* For the kinds of trial. Those that return false have set the trouble. */
bool trial_listen(struct trial *trial);
bool trial_start_program(struct trial *trial, int port);
/* Takes over `wire`, and fills in `connection`. */
bool trial_start_peer(struct trial *trial, struct connection *connection,
                      const struct script *script, struct wire *wire);
/* The rest of a client's trial, once the program has been started. */
void follow_client(struct trial *trial);
/* Lets a few milliseconds pass. False once the run is abandoned. */
bool trial_tick(struct trial *trial);
bool trial_wait(struct trial *trial, int64_t duration_ms);
/* Records the state of things, before a probe or the clean-up changes it. */
void trial_take_evidence(struct trial *trial);
/* Stops the peers, adds their moments to the timeline, and looks for the phrases wanted. */
void trial_stop_peers(struct trial *trial);

static inline bool trial_has(const struct trial *trial, unsigned traits) {
    return (trial->test_case->traits & traits) != 0;
}

/* To be called at every tick. True once the program has made no progress for the case's patience,
   has not connected within the start-up time, or is far past a timeout that must be punctual. */
bool watchdog_barks(struct trial *trial);

/* After trial_take_evidence, adds to the evidence what a probe can. */
void probe_hang(struct trial *trial);

#endif
