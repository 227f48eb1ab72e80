/* Inside a sweep: what its stages and their threads share. */
#ifndef REPRO_SWEEP_STATE_H
#define REPRO_SWEEP_STATE_H

#include "run/result.h"
#include "settings.h"
#include "sweep/outcome.h"
#include "sweep/recording.h"
#include "sweep/strike.h"

/* What a fault did to the program. Together with the fault and the diagnosis, it makes a cause. */
enum harm {
    HARM_NONE,
    HARM_WRONG_RESULT,
    HARM_EXTRA_OUTPUT, /* these two are wrong results that come of a retry */
    HARM_OTHER_VALUES,
    HARM_STALE_ANSWER,
    HARM_SLOW_TO_LEAVE,
    HARM_HANG,
    HARM_ENDLESS,
    HARM_CRASH
};

static inline bool is_wrong_result(enum harm harm) {
    return harm >= HARM_WRONG_RESULT && harm <= HARM_OTHER_VALUES;
}

enum progress {
    ATTEMPT_PENDING,
    ATTEMPT_PENDING_ALONE, /* the runs beside it may have spoilt it */
    ATTEMPT_PASSED,
    ATTEMPT_FAILED,
    ATTEMPT_SKIPPED
};

/* One fault at one point. */
struct attempt {
    struct strike strike;
    enum progress progress;
    int tries;
    bool is_confirmed;
    int64_t elapsed_ms;
    int64_t connections;     /* that the program opened */
    const char *reason;      /* for a skip */
    enum harm harm;          /* these two are for a failure */
    struct details *details; /* its summary tells of this run alone */
    struct recording talk; /* with --save, of a failure in which the talk went on after the fault */
};

struct sweep {
    const struct settings *settings;
    struct upstream upstream;
    bool tries[FAULT_COUNT];
    struct point only_point;         /* from --at, if its turn is not 0 */
    int64_t timeout_ms;              /* the program's; 0 if it is not known */
    bool removes[OPTION_LIST_LIMIT]; /* the results outside {dir} that were not there before */

    /* What was learnt. Only the stage that runs alone changes these. */
    struct recording recording;
    struct recording other_recording; /* shows which bytes change from run to run */
    struct capture healthy_output;
    int64_t healthy_ms; /* the longest of the runs, and the longest silence within one */
    int64_t healthy_quiet_ms;
    int64_t healthy_connections;
    bool leaves_files;
    int64_t jobs;
    struct text notes;
    bool made_save_folder;
    int saved_count;
    enum { HEALTHY_UNTRIED, HEALTHY_REPLAYS, HEALTHY_TOO_LONG, HEALTHY_FAILS } healthy_script;
    int signal_number;         /* that ended it, or 0 */
    struct details *suffering; /* why the server no longer counts as healthy, or NULL */

    uv_mutex_t spawn_mutex;
    uv_mutex_t mutex; /* guards what follows while there are workers */
    struct baseline baseline;
    struct attempt *attempts;
    size_t attempt_count;
    bool has_drifted;  /* a part of the result that was stable at first has changed since */
    const char *stage; /* NULL after the last */
    int64_t runs;
    size_t talk_size; /* the memory that the attempts' recordings have taken */
    bool is_abandoned;
    struct text trouble; /* why it was abandoned, unless that has been said */
};

/* Ends the sweep with this message, unless it has ended already. Returns false. */
PRINTF_LIKE(2, 3) bool sweep_abandon(struct sweep *sweep, const char *format, ...);
bool sweep_goes_on(struct sweep *sweep);
/* Calls `work` on `count` threads at once, and waits for them all. */
void sweep_side_by_side(struct sweep *sweep, int64_t count, void (*work)(void *), void *context);

/* The stages, in their order. */
bool sweep_learn(struct sweep *sweep);
void sweep_break(struct sweep *sweep);
/* Runs the program with no fault. False, with `suffering` set, if that no longer goes well. */
bool sweep_check_health(struct sweep *sweep);
void sweep_report(struct sweep *sweep, struct results *results);

#endif
