/* The built-in peers, as .peer source. */
#ifndef REPRO_PEERS_H
#define REPRO_PEERS_H

#include "common/text.h"

#include <stdbool.h>

struct fragment {
    const char *name;
    const char *source;
};

/* The peers of --protocol. */
extern const struct fragment protocol_peers[];
extern const size_t protocol_peer_count;

/* The peers of the matrix are put together from these three choices. */
enum opening { OPENING_NOTHING, OPENING_PART, OPENING_PARTS, OPENING_MEGABYTE, OPENING_COUNT };
enum finale {
    FINALE_HALF_CLOSE,
    FINALE_CLOSE,
    FINALE_RESET,
    FINALE_SILENCE, /* this one and the next two never end */
    FINALE_DRIP,
    FINALE_FLOOD,
    FINALE_COUNT
};
enum timing { TIMING_EARLY, TIMING_WITH_DATA, TIMING_PARKED, TIMING_COUNT };

struct peer_shape {
    enum opening opening;
    enum finale finale;
    enum timing timing;
};

enum { SHAPE_COUNT = (int)OPENING_COUNT * (int)FINALE_COUNT * (int)TIMING_COUNT };

/* False for a number, below SHAPE_COUNT, whose choices make no peer of their own. */
bool shape_at(size_t number, struct peer_shape *shape);
void shape_name(struct peer_shape shape, struct text *name);

/* Appends the name of the peer at `index`, or returns false past the last. */
bool builtin_peer_name(size_t index, struct text *name);
bool builtin_peer_source(const char *name, struct text *source);

#endif
