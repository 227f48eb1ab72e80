#include "rouse/retry.h"

#include "core/patterns/backoff.h"
#include "core/patterns/pattern.h"
#include "rouse/budget.h"

static const char call[] = "rouse_retry";

bool rouse_is_transient(int status, void *arg) {
    (void)arg;
    return status == ROUSE_EDEADLINE || status == ROUSE_ECONNREFUSED ||
           status == ROUSE_ECONNRESET || status == ROUSE_EUNREACHABLE ||
           status == ROUSE_ETIMEDOUT || status == ROUSE_ERESOLVER;
}

static int attempt(rouse_task_fn fn, void *arg, rouse_duration timeout) {
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, timeout ? rouse_after(timeout) : rouse_never(), NULL);
    if (status) return status;
    status = rouse_call_out("an attempt of rouse_retry", fn, arg);
    int verdict = rouse_scope_close(scope, status);
    /* A success stands even if a call in it was cut short: a retry would leak its result. */
    bool interrupted = verdict == ROUSE_EDEADLINE || verdict == ROUSE_ECANCELED;
    return !status && interrupted ? 0 : verdict;
}

static bool has_time(rouse_duration pause, rouse_duration needed) {
    rouse_duration remaining = rouse_remaining();
    return remaining == INT64_MAX || (remaining > pause && remaining - pause >= needed);
}

static int give_up(int status, const rouse_reason *reason, const char *why, size_t made) {
    return rouse_fail(status, "%s: %s after attempt %zu: %s", call, why, made, reason->text);
}

static int keep_trying(rouse_task_fn fn, void *arg, size_t attempts, rouse_retryable_fn retryable,
                       const rouse_retry_options *options, rouse_backoff *backoff) {
    for (size_t made = 1;; made++) {
        int status = attempt(fn, arg, options->attempt_timeout);
        if (!status || status == ROUSE_ECANCELED || rouse_is_cancelled()) return status;
        rouse_reason reason = rouse_pattern_reason(status, rouse_error_detail());
        if (!retryable(status, arg)) return rouse_fail(status, "%s", reason.text);
        if (made == attempts) return give_up(status, &reason, "gave up", made);

        rouse_duration pause = rouse_backoff_pause(backoff, made - 1);
        if (has_time(pause, options->min_remaining)) {
            int slept = rouse_sleep(pause);
            if (!slept) slept = rouse_pattern_begin(call);
            if (slept) return slept;
            /* A pause can run over, and a deadline can be moved. */
            if (has_time(0, options->min_remaining)) continue;
        }
        return give_up(status, &reason, "too little time left", made);
    }
}

int rouse_retry_sized(rouse_task_fn fn, void *arg, size_t attempts, rouse_retryable_fn retryable,
                      const rouse_retry_options *options, size_t options_size) {
    if (!fn) return rouse_fail_null(call, "fn");
    if (!attempts) return rouse_fail(ROUSE_EINVAL, "%s: attempts is 0", call);
    if (!retryable)
        return rouse_fail(ROUSE_EINVAL, "%s: retryable is NULL; try rouse_is_transient", call);
    rouse_retry_options own;
    rouse_backoff backoff;
    int status = rouse_options_copy(call, &own, sizeof own, options, options_size);
    if (!status) status = rouse_pattern_check_time(call, "attempt_timeout", own.attempt_timeout);
    if (!status) status = rouse_pattern_check_time(call, "min_remaining", own.min_remaining);
    if (!status)
        status = rouse_backoff_init(&backoff, call, own.first_delay, own.max_delay, own.no_jitter,
                                    own.jitter_seed);
    if (!status) status = rouse_pattern_begin(call);
    if (!status) status = rouse_budget_require(own.min_remaining);
    return status ? status : keep_trying(fn, arg, attempts, retryable, &own, &backoff);
}
