/* Checks the request, and takes a sweep through its stages while this thread watches for Ctrl-C. */
#include "sweep/sweep.h"

#include "base/clock.h"
#include "base/folder.h"
#include "base/loop.h"
#include "base/plural.h"
#include "sweep/points.h"
#include "sweep/save.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool sweep_abandon(struct sweep *sweep, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    uv_mutex_lock(&sweep->mutex);
    if (!sweep->is_abandoned) text_format_list(&sweep->trouble, format, arguments);
    sweep->is_abandoned = true;
    uv_mutex_unlock(&sweep->mutex);
    va_end(arguments);
    return false;
}

bool sweep_goes_on(struct sweep *sweep) {
    uv_mutex_lock(&sweep->mutex);
    bool goes_on = !sweep->is_abandoned;
    uv_mutex_unlock(&sweep->mutex);
    return goes_on;
}

void sweep_side_by_side(struct sweep *sweep, int64_t count, void (*work)(void *), void *context) {
    uv_thread_t *threads = allocate((size_t)count, sizeof *threads);
    int64_t started = 0;
    while (started < count && uv_thread_create(&threads[started], work, context) == 0)
        started++;
    if (started < count) (void)sweep_abandon(sweep, "cannot start a thread: lower --jobs");
    while (started > 0)
        (void)uv_thread_join(&threads[--started]);
    free(threads);
}

static bool choose_faults(struct sweep *sweep) {
    const struct option_list *names = &sweep->settings->faults;
    for (enum fault fault = FAULT_FIN; fault < FAULT_COUNT; fault++)
        sweep->tries[fault] = !names->count;
    for (size_t index = 0; index < names->count; index++) {
        enum fault fault = FAULT_FIN;
        while (fault < FAULT_COUNT && strcmp(fault_name(fault), names->items[index]) != 0)
            fault++;
        if (fault == FAULT_COUNT)
            return complain("--fault needs fin, reset, stall, late-reply or stop-reading, not '%s'",
                            names->items[index]);
        sweep->tries[fault] = true;
    }
    return sweep->timeout_ms || sweep->tries[FAULT_FIN] || sweep->tries[FAULT_RESET] ||
           complain("that fault needs a timeout: use {timeout_ms}, {timeout_s} or --timeout");
}

/* A result that an earlier run left would pass for the work of the next. But what was there before
   the sweep is the user's, and is never removed. */
static bool check_results(struct sweep *sweep) {
    const struct option_list *names = &sweep->settings->results;
    for (size_t index = 0; index < names->count; index++) {
        const char *name = names->items[index];
        bool is_own = strstr(name, "{dir}") != NULL;
        if (!*name) return complain("--result needs a file or a folder");
        if (is_own && !program_mentions(sweep->settings, "{dir}"))
            return complain("--result holds {dir}, and the program's arguments do not");
        sweep->removes[index] = !is_own && entry_kind_of(name, false) == ENTRY_ABSENT;
        if (!is_own && !sweep->removes[index])
            text_format(&sweep->notes,
                        "%s was there before, so it was not removed between the runs, and one that "
                        "wrote nothing may have passed. Put it inside {dir}.\n",
                        name);
    }
    return true;
}

static bool prepare(struct sweep *sweep) {
    const struct settings *settings = sweep->settings;
    if (!settings->upstream) return complain("'sweep' needs the real server: --upstream HOST:PORT");
    const char *cause = upstream_find(&sweep->upstream, settings->upstream);
    if (cause) return complain("cannot use the upstream %s: %s", settings->upstream, cause);
    if (!settings->port && !program_mentions(settings, "{port}") &&
        program_mentions(settings, "{url}"))
        return complain("a sweep does not replace {url}, since it knows neither the protocol nor "
                        "the path: write it out, as in http://{host}:{port}/page");
    if (!settings->port && !program_mentions(settings, "{port}"))
        return complain("no argument of %s holds {port}, so it cannot know where to connect",
                        settings->operands[0]);
    if (settings->at && !point_parse(&sweep->only_point, settings->at))
        return complain("--at needs CONNECTION:TURN:BYTES, such as 1:2:0, not '%s'", settings->at);
    sweep->timeout_ms = settings->timeout_ms;
    if (!sweep->timeout_ms && program_takes_timeout(settings))
        sweep->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (!choose_faults(sweep)) return false;
    int status = settings->save ? prepare_save_folder(sweep) : 0;
    if (status) return complain("cannot write to %s: %s", settings->save, uv_strerror(status));
    return check_results(sweep);
}

static void enter_stage(struct sweep *sweep, const char *stage) {
    uv_mutex_lock(&sweep->mutex);
    sweep->stage = stage;
    uv_mutex_unlock(&sweep->mutex);
}

static void conduct(void *argument) {
    struct sweep *sweep = argument;
    if (sweep_learn(sweep)) {
        enter_stage(sweep, "breaking");
        sweep_break(sweep);
        enter_stage(sweep, "checking the server");
        if (sweep_goes_on(sweep)) (void)sweep_check_health(sweep);
    }
    enter_stage(sweep, NULL);
}

static void describe_progress(const struct sweep *sweep, struct text *line) {
    size_t done = 0;
    size_t failed = 0;
    for (size_t index = 0; index < sweep->attempt_count; index++) {
        done += sweep->attempts[index].progress >= ATTEMPT_PASSED;
        failed += sweep->attempts[index].progress == ATTEMPT_FAILED;
    }
    text_format(line, "%s: %" PRId64 " runs", sweep->stage, sweep->runs);
    if (sweep->attempt_count)
        text_format(line, ", %zu of %zu faults done, %zu failed", done, sweep->attempt_count,
                    failed);
}

static void supervise(struct sweep *sweep, struct interruptions *interruptions) {
    enum { CHECK_EVERY_MS = 25, LINE_WIDTH = 72 };
    bool shows_progress = system_is_terminal(2);
    struct text shown = {0};
    for (bool works = true; works;) {
        uv_sleep(CHECK_EVERY_MS);
        struct text line = {0};
        bool is_interrupted = interruptions_check(interruptions) != 0;
        uv_mutex_lock(&sweep->mutex);
        sweep->is_abandoned |= is_interrupted;
        works = sweep->stage != NULL;
        if (works && shows_progress) describe_progress(sweep, &line);
        uv_mutex_unlock(&sweep->mutex);
        if (strcmp(text_string(&line), text_string(&shown)) != 0)
            (void)fprintf(stderr, "\r%-*s\r", LINE_WIDTH, text_string(&line));
        text_free(&shown);
        shown = line;
    }
    text_free(&shown);
}

static void run_stages(struct sweep *sweep) {
    struct interruptions interruptions;
    struct strays strays;
    uv_thread_t conductor;
    interruptions_open(&interruptions);
    system_adopt_strays(&strays);
    sweep->stage = "learning";
    if (uv_thread_create(&conductor, conduct, sweep) == 0) {
        supervise(sweep, &interruptions);
        (void)uv_thread_join(&conductor);
    } else {
        (void)sweep_abandon(sweep, "cannot start a thread");
    }
    system_kill_strays(&strays);
    close_loop(&interruptions.loop);
    sweep->signal_number = interruptions.signal_number;
    if (!sweep->signal_number) return;
    text_free(&sweep->trouble);
    text_add(&sweep->trouble, "interrupted");
}

/* A point past the end of its turn is still tried, since the turns of TLS vary. */
static void explain_missing_point(struct sweep *sweep) {
    const struct point *point = &sweep->only_point;
    const struct turn *turn = recording_find(&sweep->recording, point->connection, point->turn);
    const char *at = sweep->settings->at;
    int64_t turns = 0;
    for (size_t index = 0; index < sweep->recording.count; index++)
        turns += sweep->recording.turns[index].connection == point->connection;
    if (point->connection > sweep->healthy_connections) {
        (void)sweep_abandon(sweep,
                            "--at %s does not exist: a healthy run has %" PRId64 " connection%s",
                            at, sweep->healthy_connections, plural(sweep->healthy_connections));
    } else if (!turn) {
        (void)sweep_abandon(sweep, "--at %s does not exist: that connection has %" PRId64 " turn%s",
                            at, turns, plural(turns));
    } else {
        bool in_request = sweep->attempts[0].strike.fault == FAULT_DEAF;
        int64_t size = in_request ? turn->request_size : turn->reply_size;
        if (point->offset >= size)
            (void)sweep_abandon(sweep, "--at %s does not exist: that %s has %" PRId64 " byte%s", at,
                                in_request ? "request" : "reply", size, plural(size));
    }
}

static void check_something_was_judged(struct sweep *sweep) {
    const char *reason = "no fault has a place in what the program and the server send";
    for (size_t index = 0; index < sweep->attempt_count; index++) {
        const struct attempt *attempt = &sweep->attempts[index];
        if (attempt->progress != ATTEMPT_SKIPPED) return;
        reason = attempt->reason;
    }
    if (sweep->suffering) return;
    if (sweep->only_point.turn && sweep->attempt_count) explain_missing_point(sweep);
    (void)sweep_abandon(sweep, "no fault could be tried: %s", reason);
}

static void sweep_free(struct sweep *sweep) {
    for (size_t index = 0; index < sweep->attempt_count; index++) {
        details_free(sweep->attempts[index].details);
        recording_free(&sweep->attempts[index].talk);
    }
    free(sweep->attempts);
    details_free(sweep->suffering);
    baseline_free(&sweep->baseline);
    recording_free(&sweep->recording);
    recording_free(&sweep->other_recording);
    text_free(&sweep->healthy_output.head);
    text_free(&sweep->notes);
    text_free(&sweep->trouble);
    uv_mutex_destroy(&sweep->mutex);
    uv_mutex_destroy(&sweep->spawn_mutex);
}

int run_sweep(const struct settings *settings, struct results *results) {
    struct sweep sweep = {.settings = settings};
    int64_t started_ms = now_ms();
    *results = (struct results){.platform = system_platform()};
    if (uv_mutex_init(&sweep.mutex) || uv_mutex_init(&sweep.spawn_mutex)) abort();
    int status = STATUS_WRONG_USE;
    if (prepare(&sweep)) {
        run_stages(&sweep);
        check_something_was_judged(&sweep);
        if (!sweep.is_abandoned) sweep_report(&sweep, results);
        if (!sweep.is_abandoned) status = 0;
        if (sweep.signal_number) status = 128 + sweep.signal_number;
        if (sweep.trouble.size) (void)complain("%s", sweep.trouble.data);
    }
    tidy_save_folder(&sweep);
    results->elapsed_ms = now_ms() - started_ms;
    sweep_free(&sweep);
    return status;
}
