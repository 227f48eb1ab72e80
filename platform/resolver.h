/* The system's resolver. */
#ifndef ROUSE_PLATFORM_RESOLVER_H
#define ROUSE_PLATFORM_RESOLVER_H

#include "platform/socket.h"
#include "rouse/address.h"

typedef struct {
    int status;                                /* a portable one */
    char reason[160];                          /* the system's words for a failure */
    size_t count;                              /* at least 1 after a success */
    os_address addresses[ROUSE_RESOLVE_LIMIT]; /* in the system's order, with port 0 */
} os_answer;

/* Blocks the thread for as long as the system likes. */
void rouse_os_resolve(const char *name, os_answer *answer);

#endif
