/** @file
 * Starting the runtime.
 */
#ifndef ROUSE_RUN_H
#define ROUSE_RUN_H

#include "dump.h"
#include "task.h"

ROUSE_BEGIN_DECLS

/** How to run. Zero means the default. The struct grows only at its end. */
typedef struct {
    /** "epoll", "iocp", "libuv", or "sim" for the simulated network of sim.h. By default
     * $ROUSE_BACKEND, else the native one. */
    const char *backend;
    /** Bytes of stack for each task, committed as they are used: 256 KiB by default, at most
     * 1 GiB. Less than 32 KiB is rounded up to that. TLS needs 64 KiB. */
    size_t stack_size;
    /** How many schedulers to run, each on a thread: 1 by default, at most 1024. */
    size_t threads;
    /** ROUSE_VIRTUAL_CLOCK and ROUSE_WINDOWS_RULES, or 0. */
    size_t flags;
    /** If not 0, ready tasks run in an order drawn from this seed instead of first come, first
     * served. On the virtual clock and without I/O, one seed always gives one order. */
    uint64_t shuffle_seed;
    /** While a task waits on a socket or on another thread, the virtual clock jumps only after
     * this much real time in which nothing happened: 20 ms by default. */
    rouse_duration virtual_idle;
    /** If not 0, a thread of the library watches for a task that runs for this long with no call
     * that can wait, as when it blocks or computes. Meanwhile no other task of its thread runs,
     * and their deadlines are late. It reports the task once for each such stretch. */
    rouse_duration watchdog;
    /** Gets that task's name, its thread, and in `waited` how long it has held it so far. It is
     * called on the watchdog's thread, outside any task, and may call rouse_dump_all. By default
     * a line goes to stderr. */
    rouse_node_fn watchdog_report;
    /** The second argument of `watchdog_report`. */
    void *watchdog_arg;
} rouse_options;

/** Values of rouse_options.flags. */
enum {
    /** Time stands still while any task can run, and jumps to the next timer when all wait.
     * It needs `threads` to be 1. */
    ROUSE_VIRTUAL_CLOCK = 1,
    /** The back end "sim" follows Windows's rules in place of Linux's: a reset discards unread
     * input, an interrupted write may have sent more than it knows, a full backlog refuses a
     * connect, and another host's refusal takes two seconds. */
    ROUSE_WINDOWS_RULES = 256
};

/** rouse_run for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_options)`, by which a program keeps working as the struct grows. */
ROUSE_API ROUSE_MUST_USE int rouse_run_sized(rouse_task_fn fn, void *arg,
                                             const rouse_options *options, size_t options_size);

/** Runs `fn(arg)` as the first task and returns its status, with its detail.
 *
 * `options` may be NULL. An unknown or unbuilt back end gives ROUSE_EINVAL, and a call from inside
 * a task ROUSE_EMISUSE. If every task waits and nothing could wake one (no timer, I/O, uncancelled
 * token or call on another thread), all are cancelled and the result is ROUSE_EDEADLOCK, with a
 * detail that says what each waited for. Several threads may each have a run of their own.
 *
 * The child of a fork during a run is outside it, and aborts if it returns from its task. */
ROUSE_MUST_USE static inline int rouse_run(rouse_task_fn fn, void *arg,
                                           const rouse_options *options) {
    return rouse_run_sized(fn, arg, options, sizeof *options);
}

/** The name of the built back end number `index`, the native one first; NULL past the last. "sim"
 * is not among them, since it has no real sockets. */
ROUSE_API const char *rouse_backend_name(size_t index);

/** The name of the back end that runs the calling task; NULL outside a task. */
ROUSE_API const char *rouse_current_backend(void);

ROUSE_END_DECLS

#endif
