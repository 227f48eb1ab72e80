/* What is done to one run, and where. */
#ifndef REPRO_STRIKE_H
#define REPRO_STRIKE_H

#include <stdbool.h>
#include <stdint.h>

enum fault { FAULT_NONE, FAULT_FIN, FAULT_RESET, FAULT_STALL, FAULT_LATE, FAULT_DEAF, FAULT_COUNT };

/* The place after `offset` bytes of a reply or, for FAULT_DEAF, of the request in front of it. If
   the turn is shorter in this run, the count goes on into the next. */
struct point {
    int64_t connection; /* these two count from 1 */
    int64_t turn;
    int64_t offset;
};

struct strike {
    enum fault fault;
    struct point point;
    int64_t hold_ms; /* for FAULT_LATE */
    bool
        is_apart; /* a FIN waits until the bytes before it have been read, as a reset always does */
};

/* As --fault and the reports have it. */
static inline const char *fault_name(enum fault fault) {
    static const char *const names[FAULT_COUNT] = {"none",  "fin",        "reset",
                                                   "stall", "late-reply", "stop-reading"};
    return names[fault];
}

/* Whether only a timeout can get the program past it. */
static inline bool fault_is_silent(enum fault fault) {
    return fault >= FAULT_STALL;
}

#endif
