/* The search: which runs are made, in which order, and what the caller is told. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/base/options.h"
#include "core/base/random.h"
#include "net/explore/shrink.h"

static const char call[] = "rouse_explore";

enum {
    DEFAULT_MAX_RUNS = 100000,
    DEFAULT_RANDOM_RUNS = 2000,
    DEFAULT_STEP_LIMIT = 1000000,
    ALL_DISTURBANCES = 2 * ROUSE_DISTURB_TOKEN - 1,
    ALL_RULES = ROUSE_EXPLORE_LINUX | ROUSE_EXPLORE_WINDOWS
};

#define DEFAULT_TIME_LIMIT ROUSE_SEC(3600)

typedef struct {
    exploration search;
    bool has_own_bound;
    size_t rule_count;
    run_plan undisturbed[2]; /* one for each set of rules */
    disturbance_list singles[2];
    rouse_explore_summary summary;
    trial_outcome outcome; /* of the latest run */
} explorer;

/* rouse_fail keeps no detail for 0 or ROUSE_ECANCELED, and here both need one. */
static int give(int status, const char *detail) {
    rouse_fail(ROUSE_EINVAL, "%s", detail);
    return status;
}

/* The replay text must be whole, so the story and the ending share the room that it leaves. */
static int report_failure(explorer *self) {
    trial_outcome *failure = &self->outcome;
    if (failure->explorer_failed) return failure->status;
    char head[96], replay[REPLAY_SIZE], detail[4 * ROUSE_DETAIL_SIZE];
    size_t runs = self->summary.runs, planned = self->summary.planned;
    (void)snprintf(head, sizeof head, "run %zu of %zu%s%s: ", runs, planned < runs ? runs : planned,
                   failure->struck.has_windows_rules ? ", under Windows's rules" : "",
                   failure->struck.shuffle_seed ? ", with tasks shuffled" : "");
    rouse_plan_format(&failure->struck, replay);
    if (!*failure->story)
        (void)snprintf(failure->story, sizeof failure->story, "nothing was disturbed");
    size_t fixed = strlen(head) + strlen(".\n. Replay: ROUSE_REPLAY=") + strlen(replay) + 1;
    size_t room = fixed < ROUSE_DETAIL_SIZE ? ROUSE_DETAIL_SIZE - fixed : 0;
    size_t ending_size = strlen(failure->ending) < room / 2 ? strlen(failure->ending) : room / 2;
    rouse_copy_text(failure->story, room - ending_size + 1, failure->story);
    rouse_copy_text(failure->ending, room - strlen(failure->story) + 1, failure->ending);
    (void)snprintf(detail, sizeof detail, "%s%s.\n%s. Replay: ROUSE_REPLAY=%s", head,
                   failure->story, failure->ending, replay);
    return give(failure->status, detail);
}

/* True if the run passed. */
static bool run(explorer *self, const run_plan *plan, disturbance_list *found) {
    rouse_trial_run(&self->search, plan, found, &self->outcome);
    self->summary.runs++;
    self->summary.trace ^= self->outcome.trace;
    self->summary.trace = rouse_random_next(&self->summary.trace);
    return !self->outcome.status;
}

static bool may_run(const explorer *self) {
    return self->summary.runs < self->search.options.max_runs;
}

static int replay(explorer *self, const char *text) {
    run_plan plan;
    int status = rouse_plan_parse(text, &plan);
    if (status) return status;
    self->summary.planned = 1;
    if (!run(self, &plan, NULL)) return report_failure(self);
    if (self->outcome.struck.count >= plan.count)
        return give(0, "rouse_explore: the replay passed");
    return rouse_fail(ROUSE_EINVAL,
                      "%s: the replay does not fit this test, which passed without coming to the "
                      "step that was to be disturbed",
                      call);
}

/* Points are known by their number, so a test that does not repeat itself cannot be explored. */
static int check_repeatable(explorer *self, const run_plan *plan) {
    trial_outcome again;
    rouse_trial_run(&self->search, plan, NULL, &again);
    if (again.explorer_failed) return again.status;
    if (again.trace == self->outcome.trace) return 0;
    return rouse_fail(
        ROUSE_EMISUSE,
        "%s: the test is not repeatable. Two undisturbed runs differed: the first took "
        "%zu steps and gave %d, the second %zu and gave %d. Look for state that is kept "
        "from run to run, real time or real randomness. ROUSE_TRACE=1 prints the steps.",
        call, self->outcome.steps, self->outcome.status, again.steps, again.status);
}

static int run_undisturbed(explorer *self) {
    self->summary.planned = self->rule_count;
    for (size_t rules = 0; rules < self->rule_count && may_run(self); rules++) {
        if (!run(self, &self->undisturbed[rules], &self->singles[rules]))
            return report_failure(self);
        int status = rules ? 0 : check_repeatable(self, &self->undisturbed[rules]);
        if (status) return status;
        self->summary.planned += self->singles[rules].count;
    }
    return 0;
}

/* The two sets of rules take turns, so that a bound on the runs leaves neither untried. */
static int run_singles(explorer *self) {
    const disturbance_list *singles = self->singles;
    for (size_t index = 0; index < singles[0].stored || index < singles[1].stored; index++) {
        for (size_t rules = 0; rules < self->rule_count && may_run(self); rules++) {
            if (index >= singles[rules].stored) continue;
            run_plan plan = self->undisturbed[rules];
            plan.disturbances[plan.count++] = singles[rules].items[index];
            if (!run(self, &plan, NULL)) return report_failure(self);
        }
    }
    return 0;
}

static int run_at_random(explorer *self) {
    const rouse_explore_options *options = &self->search.options;
    uint64_t random = options->seed;
    while (self->summary.runs < self->summary.planned && may_run(self)) {
        size_t rules = self->summary.runs % self->rule_count;
        run_plan plan = self->undisturbed[rules];
        /* Short seeds keep the replay text short. One run in four keeps the order of its tasks. */
        plan.shuffle_seed = rouse_random_next(&random) % 4 ? rouse_random_next(&random) >> 40 : 0;
        plan.draw_seed = rouse_random_next(&random) >> 32;
        plan.draws = 2 + (size_t)(rouse_random_next(&random) % (options->at_once - 1));
        plan.draw_span = self->singles[rules].points + 1;
        plan.drawable = options->disturbances;
        if (run(self, &plan, NULL)) continue;
        if (!self->outcome.explorer_failed) rouse_shrink(&self->search, &self->outcome);
        return report_failure(self);
    }
    return 0;
}

static int explore(explorer *self) {
    const rouse_explore_options *options = &self->search.options;
    rouse_explore_summary *summary = &self->summary;
    int status = run_undisturbed(self);
    if (status) return status;
    const char *doubt = self->outcome.sent_nothing
                            ? ", but the undisturbed run sent no byte over TCP. Did it connect?"
                            : "";
    size_t systematic_runs = summary->planned;
    if (options->at_once > 1 && !self->has_own_bound) summary->planned += DEFAULT_RANDOM_RUNS;
    if (options->at_once > 1 && self->has_own_bound && options->max_runs > summary->planned)
        summary->planned = options->max_runs;
    status = run_singles(self);
    if (!status && options->at_once > 1) status = run_at_random(self);
    if (status) return status;
    summary->cut_short = summary->runs < systematic_runs;
    char detail[ROUSE_DETAIL_SIZE];
    if (summary->cut_short)
        (void)snprintf(detail, sizeof detail,
                       "%s: max_runs cut the search short: %zu of %zu runs were made, and passed%s",
                       call, summary->runs, summary->planned, doubt);
    else
        (void)snprintf(detail, sizeof detail, "%s: all %zu runs passed%s", call, summary->runs,
                       doubt);
    return give(0, detail);
}

static const char *find_fault(const rouse_explore_options *options) {
    if (options->disturbances & ~(size_t)ALL_DISTURBANCES)
        return "disturbances has an unknown value";
    if (options->rules & ~(size_t)ALL_RULES) return "rules has an unknown value";
    if (options->at_once > MOST_AT_ONCE) return "at_once is past the limit of 8";
    return options->time_limit < 0 ? "time_limit is negative" : NULL;
}

static int configure(explorer *self, const rouse_explore_options *given, size_t given_size) {
    rouse_explore_options *options = &self->search.options;
    int status = rouse_options_copy(call, options, sizeof *options, given, given_size);
    if (status) return status;
    if (!self->search.test) return rouse_fail_null(call, "test");
    const char *wrong = find_fault(options);
    if (wrong) return rouse_fail(ROUSE_EINVAL, "%s: options.%s", call, wrong);
    if (rouse_here) return rouse_fail(ROUSE_EMISUSE, "%s: called inside a run", call);
    self->has_own_bound = options->max_runs != 0;
    if (!options->max_runs) options->max_runs = DEFAULT_MAX_RUNS;
    if (!options->disturbances) options->disturbances = ALL_DISTURBANCES;
    if (!options->rules) options->rules = ALL_RULES;
    if (!options->time_limit) options->time_limit = DEFAULT_TIME_LIMIT;
    if (!options->step_limit) options->step_limit = DEFAULT_STEP_LIMIT;
    if (!options->replay) options->replay = getenv("ROUSE_REPLAY");
    const char *trace = getenv("ROUSE_TRACE");
    self->search.traces_to_stderr = trace && !strcmp(trace, "1");
    for (size_t rules = ROUSE_EXPLORE_LINUX; rules <= ROUSE_EXPLORE_WINDOWS; rules++)
        if (options->rules & rules)
            self->undisturbed[self->rule_count++] = (run_plan){
                .has_windows_rules = rules == ROUSE_EXPLORE_WINDOWS, .seed = options->seed};
    return 0;
}

int rouse_explore_sized(rouse_task_fn test, void *arg, const rouse_explore_options *options,
                        size_t options_size) {
    explorer self = {.search = {.test = test, .arg = arg}};
    const rouse_explore_options *own = &self.search.options;
    int status = configure(&self, options, options_size);
    if (!status) status = own->replay && *own->replay ? replay(&self, own->replay) : explore(&self);
    if (own->summary) *own->summary = self.summary;
    free(self.singles[0].items);
    free(self.singles[1].items);
    return status;
}
