/* Inside the proxy: follows the bytes of each connection to the point, and does the fault there. */
#ifndef REPRO_STRIKER_H
#define REPRO_STRIKER_H

#include "sweep/proxy.h"

struct striker;

struct relayed {
    struct striker *striker;
    int64_t number;
    struct wire client;
    struct link link;
    int64_t sizes[DIRECTION_COUNT]; /* of the present turn, so far */
    bool fin_is_noted;
};

struct striker {
    struct proxy_setup setup;
    struct proxy_facts facts;
    struct relayed *victim; /* once the point's turn has begun */
    int64_t limit;          /* the point, counted from the start of the victim's stream */
    int64_t reached_ms;
    int64_t looked_ms;
};

/* Opens the link of a connection whose `client` has been accepted. */
void striker_admit(struct striker *striker, struct relayed *relayed);
/* To be called each time that a link has done what it can. */
void striker_review(struct striker *striker, struct relayed *relayed);
/* Whether it has to act soon, though no socket becomes ready. */
bool striker_is_busy(const struct striker *striker);
void striker_release(struct striker *striker);
void striker_reset(struct striker *striker);
/* Once the program is gone: empties the sockets that were not read, to see what it had written. */
void striker_count_written(struct striker *striker);

#endif
