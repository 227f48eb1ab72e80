/** @file
 * Waiting for sockets that another library owns, such as libcurl's or libpq's.
 */
#ifndef ROUSE_POLL_H
#define ROUSE_POLL_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** What a socket can be ready for. Combine them with `|`. */
enum {
    /** A read, or an accept, would not wait. */
    ROUSE_READABLE = 1,
    /** A write would not wait, or a connect has ended. */
    ROUSE_WRITABLE = 2
};

/** One socket to wait for. */
typedef struct {
    intptr_t socket; /**< A descriptor, or on Windows a SOCKET. */
    unsigned
        wanted;     /**< The events to wait for. With 0 the item is skipped, whatever its socket. */
    unsigned ready; /**< Set by rouse_poll: those of `wanted` that hold. */
} rouse_poll_item;

/** Waits until at least one item is ready, and sets `ready` in every item. After a failure they
 * are all 0.
 *
 * It is level-triggered: a socket is reported for as long as it is ready. An end of stream or an
 * error shows as the events that were wanted, and the owner's next call on the socket finds out
 * which it was. The call takes no byte, and changes nothing about a socket, which may be a blocking
 * one. A scope gives the timeout. With no item that wants anything, only a cancel ends the wait.
 *
 * Several items, and several tasks, may name one socket. On Windows they must be tasks of one
 * thread, because two requests to poll one socket take each other's events there.
 *
 * Another task of the thread may change an item during the call, but that does not wake it. To wait
 * for something else, cancel the call and make it again.
 *
 * A socket must stay open while a call waits for it. Its owner may close it as soon as the call
 * has returned, or its thread has cancelled the call's scope. One that is not open gives
 * ROUSE_EINVAL. A call takes time in proportion to `count`, so give each of thousands of sockets a
 * task of its own. */
ROUSE_API ROUSE_MUST_USE int rouse_poll(rouse_poll_item *items, size_t count);

ROUSE_END_DECLS

#endif
