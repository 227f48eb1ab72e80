/* Chooses the places at which a sweep strikes. */
#ifndef REPRO_POINTS_H
#define REPRO_POINTS_H

#include "sweep/recording.h"
#include "sweep/strike.h"

struct points {
    struct point *items; /* the most telling first */
    size_t count;
    size_t main_count; /* the first are before, at the start of, inside and at the end of a turn */
};

/* How many points a sweep has if the user does not say. */
int64_t usual_point_count(const struct recording *recording);
/* At most `limit` points in the replies. A `seed` of -1 gives round numbers. */
struct points points_in_replies(const struct recording *recording, int64_t limit, int64_t seed);
/* At most `limit` points at which the server stops reading. */
struct points points_in_requests(const struct recording *recording, int64_t limit);
/* Orders by connection, turn and offset. */
int point_compare(const struct point *one, const struct point *other);
/* Reads [CONNECTION:]TURN:OFFSET. */
bool point_parse(struct point *point, const char *string);

#endif
