/* What two scenes, some seconds apart, say about each connection of a process tree. */
#ifndef REPRO_INSPECT_INSPECTION_H
#define REPRO_INSPECT_INSPECTION_H

#include "inspect/reasons.h"
#include "inspect/scene.h"

/* One end of a connection or pipe. */
struct end {
    const struct tcp_socket *socket; /* NULL for a pipe, and for an end on another machine */
    struct holders holders;          /* of a pipe, those of both its ends */
    const struct holder *holder;     /* the one that matters most, or NULL */
    bool unaccepted;                 /* then the holders are the listener's */
    const struct process *listener;  /* for the server's end, the oldest holder of its listener */
};

/* A connection, or a pipe that may be stuck. It points into the later scene. */
struct subject {
    enum reason reason;
    struct end ours, theirs;
    bool is_unix_client;
    int64_t quiet_ms; /* -1 if unknown */
};

/* What a process did between the two scenes. */
struct activity {
    struct effort effort;
    bool stopped; /* all the while */
    bool busy;    /* it asked for a core nearly all the while */
    bool moves_bytes;
    bool has_ended_socket;
};

struct inspection {
    const struct scene *before, *after;
    const struct process *root;
    int64_t watched_ms;
    struct activity *activities; /* one for each process of `after` */
    struct subject *subjects;    /* by reason, and then the quietest first */
    size_t subject_count;
    size_t counts[STANDING_COUNT];
};

void inspection_make(struct inspection *inspection, const struct scene *before,
                     const struct scene *after, int root);
void inspection_free(struct inspection *inspection);

static inline struct activity *activity_of(const struct inspection *inspection,
                                           const struct process *process) {
    return &inspection->activities[process - inspection->after->processes];
}

/* The rules. They append to `subjects`. */
void judge_connections(struct inspection *inspection);
void judge_pipes(struct inspection *inspection);
void inspection_add(struct inspection *inspection, struct subject subject);

/* Goes through the processes that hold an end, besides that of `end->holder`, each once. `*at`
   starts at 0. */
const struct process *next_other_holder(const struct end *end, size_t *at);

/* With `full`, every connection; else what fits a screen. */
void inspection_text(const struct inspection *inspection, bool full, struct text *out);
void inspection_json(const struct inspection *inspection, struct text *out);
const char *tcp_state_name(enum tcp_state state);

#endif
