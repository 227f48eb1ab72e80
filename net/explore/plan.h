/* The plan of one run: which disturbances strike it, and where. A replay text is a plan in words.
 */
#ifndef ROUSE_NET_EXPLORE_PLAN_H
#define ROUSE_NET_EXPLORE_PLAN_H

#include "rouse/explore.h"

/* A point is a place at which a run can be disturbed. Each kind is numbered from 0 in each run. */
typedef enum { POINT_WRITE, POINT_CONNECT, POINT_LOOKUP, POINT_CALL, POINT_KINDS } point_kind;

/* How much of a write arrives. It is not a number, because the sizes of TLS vary from run to run.
 */
typedef enum { PART_NOTHING, PART_ONE_BYTE, PART_HALF, PART_ALL_BUT_ONE, PARTS } write_part;

typedef enum { MOMENT_START, MOMENT_WAITING, MOMENT_RESULT, MOMENTS } call_moment;

typedef struct {
    point_kind kind;
    size_t point;
    /* For a write, a write_part. For a call, which of the deadlines and tokens around it fires,
       counted from the inside. */
    size_t target;
    unsigned effect; /* a call_moment for a call, and else a sim_fate */
} disturbance;

enum { MOST_AT_ONCE = 8, REPLAY_SIZE = 400 };

typedef struct {
    bool has_windows_rules;
    uint64_t seed;
    uint64_t shuffle_seed; /* 0 keeps the order of tasks */
    size_t count;
    disturbance disturbances[MOST_AT_ONCE];
    /* Further disturbances are drawn as the run goes, since after the first it has points that no
       other run had. They are spaced for a run with about `draw_span` points. */
    size_t draws, draw_span;
    uint64_t draw_seed;
    size_t drawable; /* the ROUSE_DISTURB_ values that a draw may use */
} run_plan;

void rouse_plan_format(const run_plan *plan, char text[REPLAY_SIZE]);

/* ROUSE_EINVAL, with a detail, if `text` is no replay text. */
int rouse_plan_parse(const char *text, run_plan *plan);

#endif
