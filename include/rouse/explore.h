/** @file
 * Testing your own code at every wait: running a test over and over on the simulated network of
 * sim.h, each time with something else going wrong.
 */
#ifndef ROUSE_EXPLORE_H
#define ROUSE_EXPLORE_H

#include "scope.h"

ROUSE_BEGIN_DECLS

/** Values of rouse_explore_options.disturbances. The first four strike each TCP write, after
 * nothing, one byte, half, or all but one byte of it has arrived. */
enum {
    ROUSE_DISTURB_DELAY = 1,    /**< The rest arrives a millisecond later. */
    ROUSE_DISTURB_END = 2,      /**< The reader sees the stream end, and the writer is not told. */
    ROUSE_DISTURB_RESET = 4,    /**< The connection is reset. */
    ROUSE_DISTURB_SILENCE = 8,  /**< Nothing more arrives, in either direction. */
    ROUSE_DISTURB_CONNECT = 16, /**< A connect is refused, or never answered. */
    ROUSE_DISTURB_LOOKUP = 32,  /**< A lookup gives ROUSE_ENOTFOUND, or never answers. */
    /** At each call that can wait, each deadline around it passes: as the call starts, while it
     * waits, and together with its result. The clock jumps to the deadline, so none is early. */
    ROUSE_DISTURB_DEADLINE = 64,
    ROUSE_DISTURB_TOKEN = 128 /**< The same for each token around it. */
};

/** Values of rouse_explore_options.rules. */
enum {
    ROUSE_EXPLORE_LINUX = 1,  /**< Linux's rules. */
    ROUSE_EXPLORE_WINDOWS = 2 /**< Windows's rules: see ROUSE_WINDOWS_RULES. */
};

/** What an exploration did. This struct never grows. */
typedef struct {
    size_t runs; /**< How many runs it made, without those that only checked or shrank another. */
    size_t planned; /**< How many it would have made, if none had failed and there were no bound. */
    bool cut_short; /**< Whether `max_runs` left a single disturbance untried. */
    uint64_t trace; /**< A hash of every step of those runs, the same on every system. */
} rouse_explore_summary;

/** How to explore. Zero means the default. The struct grows only at its end. */
typedef struct {
    /** Fixes every random choice: those of the explorer, of lossy links, of selects and of jitter.
     */
    uint64_t seed;
    /** The text from a failure, to make that run alone. By default $ROUSE_REPLAY, if that is set. A
     * text that does not fit the test gives ROUSE_EINVAL. */
    const char *replay;
    /** The most runs to make: 100,000 by default. */
    size_t max_runs;
    /** The ROUSE_DISTURB_ values to use: all by default. */
    size_t disturbances;
    /** How many disturbances one run may have: 1 by default, at most 8. With more, the single ones
     * are followed by runs that draw several at random and shuffle the order of tasks. There are as
     * many of those as `max_runs` leaves, or 2,000 if that is not set. A failure is then shrunk to
     * as few disturbances as still cause it. */
    size_t at_once;
    /** ROUSE_EXPLORE_LINUX or ROUSE_EXPLORE_WINDOWS: both by default. */
    size_t rules;
    /** A run that needs more virtual time than this has hung: one hour by default. */
    rouse_duration time_limit;
    /** So has one that takes more steps, of which a call into rouse is about one: 1,000,000 by
     * default. A loop that never waits or yields cannot be stopped. */
    size_t step_limit;
    /** As in rouse_options. */
    size_t stack_size;
    /** If not NULL, gets the replay text of each run before it starts, with the test's `arg`. Print
     * it there, and a run that crashes can be replayed. */
    void (*before_run)(const char *replay, void *arg);
    /** If not NULL, gets a line for each step of each run. It must not call into rouse. If
     * $ROUSE_TRACE is 1, these lines and the replay texts go to stderr too. */
    void (*trace)(const char *line, void *arg);
    /** If not NULL, is filled in whatever the result. */
    rouse_explore_summary *summary;
} rouse_explore_options;

/** rouse_explore for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_explore_options)`, by which a program keeps working as the struct grows. */
ROUSE_API ROUSE_MUST_USE int rouse_explore_sized(rouse_task_fn test, void *arg,
                                                 const rouse_explore_options *options,
                                                 size_t options_size);

/** Runs `test(arg)` undisturbed, and then again with each disturbance in turn, under Linux's rules
 * and under Windows's. Call it outside a run. `options` may be NULL.
 *
 * The test gives 0 if its own checks hold. An error that the code under test reported properly is
 * no failure once rouse_explore_has_disturbed. The result is 0 or the status of the first run that
 * failed:
 * - what `test` gave, if that is not 0;
 * - ROUSE_EDEADLOCK if the run hung or passed one of its limits;
 * - ROUSE_EMISUSE if it left a stream, listener or UDP socket open. The explorer closes those, so a
 *   test must not keep one from run to run.
 *
 * The detail then tells the story, and ends with the text that replays that run. After 0 it says
 * how many runs were made, whether `max_runs` cut the search short, and whether the undisturbed run
 * tried to connect but sent nothing. A test that takes other steps in a second undisturbed run
 * gives ROUSE_EMISUSE, as not repeatable. */
ROUSE_MUST_USE static inline int rouse_explore(rouse_task_fn test, void *arg,
                                               const rouse_explore_options *options) {
    return rouse_explore_sized(test, arg, options, sizeof *options);
}

/** Whether the explorer has disturbed the calling task's run so far. Accept an error only if it
 * has, or a test whose client never gets through will pass. Outside an exploration it is false. */
ROUSE_API bool rouse_explore_has_disturbed(void);

/** Keeps the explorer from firing what belongs to the test itself, and not to the code under test:
 * the deadline and token of `scope` until it closes, and `token` for the rest of the run. Either
 * may be NULL. Outside an exploration it does nothing. */
ROUSE_API ROUSE_MUST_USE int rouse_explore_exempt(rouse_scope *scope, rouse_token *token);

ROUSE_END_DECLS

#endif
