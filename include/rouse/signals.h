/** @file
 * Ctrl-C and SIGTERM as a cancel, and signals that repeat, such as SIGHUP for a reload. Unless
 * asked to here, rouse leaves signals alone.
 */
#ifndef ROUSE_SIGNALS_H
#define ROUSE_SIGNALS_H

#include "token.h"

ROUSE_BEGIN_DECLS

/** The signals that a portable program can name. The numbers are POSIX's, so 128 plus one is the
 * usual exit status. */
enum {
    /** SIGHUP, for rouse_signal_catch. Windows has nothing like it, so there it never comes. */
    ROUSE_SIGNAL_HANGUP = 1,
    /** SIGINT. On Windows, Ctrl-C or Ctrl-Break. */
    ROUSE_SIGNAL_INTERRUPT = 2,
    /** SIGTERM. On Windows, the console closing, which leaves the process about five seconds.
     * Only a service hears of a shutdown in this way, and not if it has loaded user32.dll or
     * gdi32.dll. */
    ROUSE_SIGNAL_TERMINATE = 15
};

/** A claim on the process's Ctrl-C and SIGTERM. */
typedef struct rouse_signal_watch rouse_signal_watch;

/** Has the next Ctrl-C or SIGTERM cancel `token`.
 *
 * The first signal puts back what the process did before, so that a second Ctrl-C still ends a
 * program whose clean-up is stuck. Programs such as `timeout` send their signal twice. So on POSIX
 * a repeat from outside within 100 ms takes effect only a second later, if the watch is still
 * there.
 *
 * The watch keeps the token alive. A process has one watch at a time: until that is stopped,
 * another gives ROUSE_EBUSY. It works outside rouse_run too.
 *
 * A signal that the process ignores when the watch starts stays ignored, as SIGINT is in a job that
 * a shell script started with `&`. To hear it all the same, first give it its default action. */
ROUSE_API ROUSE_MUST_USE int rouse_signal_watch_start(rouse_signal_watch **watch,
                                                      rouse_token *token);

/** The signal that came, or 0 if none has or `watch` is NULL. It is set before the cancel. */
ROUSE_API int rouse_signal_received(const rouse_signal_watch *watch);

/** Puts back what the process did before, and frees the watch. Any thread may call it. After a
 * signal it blocks for what is left of those 100 ms. */
ROUSE_API void rouse_signal_watch_stop(rouse_signal_watch *watch);

/** A claim on one signal, which tasks can wait for again and again. */
typedef struct rouse_signal rouse_signal;

/** Catches the signal `number` from now on, in place of what the process did with it.
 *
 * `number` is a ROUSE_SIGNAL_ value, or on POSIX any of the system's, such as SIGUSR1 or SIGWINCH.
 * SIGKILL, SIGSTOP and faults such as SIGSEGV give ROUSE_EINVAL. A signal that is caught or watched
 * already gives ROUSE_EBUSY. If the process ignores SIGINT, SIGQUIT or SIGTERM, that one stays
 * ignored; SIGHUP is caught even under nohup. On POSIX each caught signal has a thread, which
 * sleeps. It works outside rouse_run too. */
ROUSE_API ROUSE_MUST_USE int rouse_signal_catch(rouse_signal **signal, int number);

/** Waits until the signal has come, since the catch or the last wait that succeeded.
 *
 * A signal that comes while no task waits is kept for the next wait, and so is one whose wait was
 * interrupted. Several may count as one, as they do in the system, but a wait always succeeds after
 * the last. A task of any thread may wait; while one does, another gets ROUSE_EBUSY. */
ROUSE_API ROUSE_MUST_USE int rouse_signal_wait(rouse_signal *signal);

/** Puts back what the process did before, and frees `signal`. Any thread may call it. A parked
 * wait wakes with ROUSE_ECLOSED, and no call may start afterwards. */
ROUSE_API void rouse_signal_release(rouse_signal *signal);

ROUSE_END_DECLS

#endif
