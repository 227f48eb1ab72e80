/** @file
 * The first bytes that a server sends, in one call.
 */
#ifndef ROUSE_FETCH_H
#define ROUSE_FETCH_H

#include "clock.h"

ROUSE_BEGIN_DECLS

/** Connects, reads once and closes, all under one timeout. It sends nothing.
 *
 * It works inside or outside rouse_run. It gives what the connect or rouse_read gave,
 * ROUSE_EDEADLINE for its own timeout, or ROUSE_ECANCELED for an outer one. */
ROUSE_API ROUSE_MUST_USE int rouse_fetch_head(const char *address, void *buffer, size_t capacity,
                                              size_t *count, rouse_duration timeout);

ROUSE_END_DECLS

#endif
