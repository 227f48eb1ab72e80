/* Looking a name up, on another thread. */
#ifndef ROUSE_NET_ADDRESS_LOOKUP_H
#define ROUSE_NET_ADDRESS_LOOKUP_H

#include "platform/resolver.h"

#define HOST_NAME_SIZE 255 /* 253 characters, a final dot and the terminator */

/* Waits for the resolver's answer, and fails if that does. `call` is for details and dumps. */
int rouse_lookup(const char *call, const char *name, os_answer *answer);

#endif
