/** @file
 * Serving a listener: a task for each connection.
 */
#ifndef ROUSE_SERVE_H
#define ROUSE_SERVE_H

#include "clock.h"
#include "tcp.h"
#include "token.h"

ROUSE_BEGIN_DECLS

/** Serves one connection, in a task of its own.
 *
 * When it returns, the stream is ended for it: by rouse_finish after 0, and by a reset after any
 * other status, ROUSE_EOF included. If it has wrapped the stream, as rouse_tls_server does, it is
 * the outermost wrapper that is ended in this way, and all are freed. The handler may close any of
 * them sooner. No call on them may start after its return, but calls that other tasks have parked
 * on them wake as after rouse_close. */
typedef int (*rouse_serve_fn)(rouse_stream *stream, void *arg);

/** How to serve. Zero means the default. The struct grows only at its end. */
typedef struct {
    /** How many connections are served at once: 10,000 by default. Further clients wait in the
     * listener's backlog. */
    size_t max_connections;
    /** ROUSE_SERVE_IN_PARALLEL, or 0. */
    size_t flags;
    /** Hears of each connection that failed, with the handler's `arg`, while rouse_error_detail
     * has the reason. It may run on any thread that a handler may. By default nobody is told. */
    void (*on_failure)(int status, void *arg);
    /** If not NULL, cancelling this token stops the server gracefully. */
    rouse_token *stop;
    /** How long connections may go on after `stop`: 10 s by default. */
    rouse_duration grace;
    /** How long a client has to end its side after its handler gave 0, before the stream is closed
     * anyway: 5 s by default. */
    rouse_duration finish_timeout;
} rouse_serve_options;

/** Values of rouse_serve_options.flags. */
enum {
    /** Each connection goes to the thread of the run that has the fewest tasks. Handlers then run
     * in parallel, and need locks for what they share. */
    ROUSE_SERVE_IN_PARALLEL = 1
};

/** rouse_serve for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_serve_options)`, by which a program keeps working as the struct grows. */
ROUSE_API ROUSE_MUST_USE int rouse_serve_sized(rouse_listener *listener, rouse_serve_fn handler,
                                               void *arg, const rouse_serve_options *options,
                                               size_t options_size);

/** Calls `handler(stream, arg)` for each connection, until it is stopped or cancelled. A handler's
 * failure ends its own connection alone. `options` may be NULL.
 *
 * It takes the listener over and closes it, whatever the result.
 *
 * A graceful stop comes from `options->stop`, or from rouse_scope_stop on a scope around the call.
 * The listener closes at once, handlers see the request (see stop.h), and the call gives 0 when
 * the last has ended. Those that outlast the grace period are cancelled and their connections
 * reset. The result is then ROUSE_EDEADLINE after `options->stop`, and ROUSE_ECANCELED after
 * rouse_scope_stop, as after any cancel from outside. */
ROUSE_MUST_USE static inline int rouse_serve(rouse_listener *listener, rouse_serve_fn handler,
                                             void *arg, const rouse_serve_options *options) {
    return rouse_serve_sized(listener, handler, arg, options, sizeof *options);
}

ROUSE_END_DECLS

#endif
