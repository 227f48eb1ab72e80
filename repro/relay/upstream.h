/* The real server behind a relay, and a connect to it that never blocks. */
#ifndef REPRO_UPSTREAM_H
#define REPRO_UPSTREAM_H

#include "peer/wire.h"

enum { UPSTREAM_ADDRESS_LIMIT = 8 };

struct upstream {
    const char *name; /* as the user wrote it */
    struct sockaddr_storage addresses[UPSTREAM_ADDRESS_LIMIT];
    size_t count;
};

/* Looks up HOST:PORT or [IPV6]:PORT. Returns NULL, or the cause of a failure. */
const char *upstream_find(struct upstream *upstream, const char *name);

/* Zeroed but for `upstream` at the start. */
struct dial {
    const struct upstream *upstream;
    size_t tried;
    int64_t give_up_ms; /* on the present address */
    int status;         /* of the last address that failed */
};

/* Tries the addresses in turn. Returns UV_EAGAIN until `wire` is connected, which gives 0, or the
   last address has failed. Meanwhile `wire` is to be watched for room to send. */
int dial_step(struct dial *dial, struct wire *wire);

#endif
