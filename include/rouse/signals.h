/** @file
 * Ctrl-C and SIGTERM as a cancel. Unless asked to here, rouse leaves signals alone.
 */
#ifndef ROUSE_SIGNALS_H
#define ROUSE_SIGNALS_H

#include "token.h"

ROUSE_BEGIN_DECLS

/** What a watch can receive. The numbers are POSIX's, so 128 plus one is the usual exit status. */
enum {
    /** SIGINT. On Windows, Ctrl-C or Ctrl-Break. */
    ROUSE_SIGNAL_INTERRUPT = 2,
    /** SIGTERM. On Windows, the console closing or the system shutting down, which leaves the
     * process about five seconds. */
    ROUSE_SIGNAL_TERMINATE = 15
};

/** A claim on the process's Ctrl-C and SIGTERM. */
typedef struct rouse_signal_watch rouse_signal_watch;

/** Has the next Ctrl-C or SIGTERM cancel `token`.
 *
 * The first signal puts back what the process did before, so that a second Ctrl-C still ends a
 * program whose clean-up is stuck. The watch keeps the token alive. A process has one watch at a
 * time: until that is stopped, another gives ROUSE_EBUSY. It works outside rouse_run too.
 *
 * A signal that the process ignores when the watch starts stays ignored, as SIGINT is in a job that
 * a shell script started with `&`. To hear it all the same, first give it its default action. */
ROUSE_API ROUSE_MUST_USE int rouse_signal_watch_start(rouse_signal_watch **watch,
                                                      rouse_token *token);

/** The signal that came, or 0 if none has or `watch` is NULL. It is set before the cancel. */
ROUSE_API int rouse_signal_received(const rouse_signal_watch *watch);

/** Puts back what the process did before, and frees the watch. Any thread may call it. */
ROUSE_API void rouse_signal_watch_stop(rouse_signal_watch *watch);

ROUSE_END_DECLS

#endif
