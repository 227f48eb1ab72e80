/** @file
 * The first bytes that a server sends, in one call.
 */
#ifndef ROUSE_FETCH_H
#define ROUSE_FETCH_H

#include "clock.h"
#include "tls.h"

ROUSE_BEGIN_DECLS

/** Connects, reads once and closes, all under one timeout. It sends nothing.
 *
 * It works inside or outside rouse_run. It gives what the connect or rouse_read gave,
 * ROUSE_EDEADLINE for its own timeout, or ROUSE_ECANCELED for an outer one. */
ROUSE_API ROUSE_MUST_USE int rouse_fetch_head(const char *address, void *buffer, size_t capacity,
                                              size_t *count, rouse_duration timeout);

/** rouse_fetch_head over TLS, with the handshake under the same timeout. `context` is as for
 * rouse_tls_connect, and may be NULL. */
ROUSE_API ROUSE_MUST_USE int rouse_fetch_head_tls(const char *address, rouse_tls_context *context,
                                                  void *buffer, size_t capacity, size_t *count,
                                                  rouse_duration timeout);

/** rouse_fetch_head that first writes the whole of `request`. It does not half-close after it.
 *
 * A server may answer before it has read all of the request, as with "413 Content Too Large". That
 * answer is kept while the write goes on. If the server then hangs up, or the timeout passes, the
 * result is still 0 and the answer. So only the answer can tell whether the request was taken.
 * On Windows a reset that comes before the answer has been read destroys it, and the result is then
 * ROUSE_ECONNRESET. */
ROUSE_API ROUSE_MUST_USE int rouse_fetch_reply(const char *address, const void *request,
                                               size_t request_size, void *buffer, size_t capacity,
                                               size_t *count, rouse_duration timeout);

/** rouse_fetch_reply over TLS. `context` is as for rouse_tls_connect, and may be NULL. */
ROUSE_API ROUSE_MUST_USE int rouse_fetch_reply_tls(const char *address, rouse_tls_context *context,
                                                   const void *request, size_t request_size,
                                                   void *buffer, size_t capacity, size_t *count,
                                                   rouse_duration timeout);

ROUSE_END_DECLS

#endif
