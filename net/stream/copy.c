/* Starting and ending a copy, which has a task for each direction. */
#include "net/stream/copy.h"

#include "core/base/detail.h"
#include "core/base/options.h"
#include "core/scope/wait.h"
#include "rouse/race.h"
#include "rouse/stop.h"

/* A server that rejects an upload says why and hangs up, so after such a failure of a write there
   may be something left to read. After any other, the peer may be well and go on sending. */
static bool has_hung_up(int write_status) {
    return write_status == ROUSE_ECONNRESET || write_status == ROUSE_ETIMEDOUT ||
           write_status == ROUSE_EUNREACHABLE || write_status == ROUSE_ETRUNCATED ||
           write_status == ROUSE_ETLS || write_status == ROUSE_ECERT;
}

static int run_direction(void *arg) {
    copy_direction *way = arg;
    copy_job *job = way->job;
    rouse_stream *failed = NULL;
    int status = rouse_copy_pump(way, &failed);
    if (!status && job->direction_count == 2) {
        failed = way->to;
        status = way->to->cannot_half_close ? 0 : rouse_shutdown(way->to);
    }
    if (status == ROUSE_ECANCELED && rouse_is_cancelled()) return 0;
    if (failed == way->to && !has_hung_up(status)) failed = NULL;
    if (status) rouse_copy_note_failure(job, status, rouse_error_detail(), failed);
    way->has_ended = true;
    rouse_copy_review(job);
    return 0;
}

static int tighten_at_stop(void *arg) {
    copy_job *job = arg;
    int status = rouse_wait_for_stop();
    if (status == ROUSE_ECANCELED) return 0;
    if (status) rouse_copy_note_failure(job, status, rouse_error_detail(), NULL);
    if (job->options.stopping_idle_timeout < job->idle_limit)
        job->idle_limit = job->options.stopping_idle_timeout;
    rouse_copy_review(job);
    return 0;
}

static bool give_up(rouse_waiter *waiter) {
    (void)waiter;
    return true;
}

/* The calling task has the first direction, and then waits for the cancel that ends the copy. */
static int run_directions(copy_job *job) {
    int status = 0;
    if (job->direction_count == 2)
        status = rouse_spawn(job->scope, run_direction, &job->directions[1]);
    if (!status && job->options.stopping_idle_timeout)
        status = rouse_spawn_named(job->scope, "stop of a copy", tighten_at_stop, job);
    if (status) return status;
    job->progressed_ns = rouse_now().ns;
    rouse_copy_review(job);
    run_direction(&job->directions[0]);
    rouse_waiter waiter;
    rouse_waiter_init(&waiter, job->call, give_up);
    (void)rouse_park(&waiter);
    return 0;
}

static int run_job(copy_job *job) {
    int status = rouse_race_open(&job->scope, rouse_never());
    if (status) return status;
    status = run_directions(job);
    rouse_scope_cancel(job->scope);
    rouse_timer_disarm(&rouse_here->timers, &job->watch);
    job->is_looking = true; /* a call that wins over the cancel must not set the watch again */
    status = rouse_race_close(job->scope, status);
    if (status) return status;
    if (job->failure) return rouse_fail(job->failure, "%s", job->detail);
    for (size_t index = 0; index < job->direction_count; index++)
        if (!job->directions[index].has_ended) return rouse_call_begin(job->call);
    return 0;
}

/* `job` comes with its call, its options and its number of directions. */
static int copy(copy_job *job, rouse_stream *left, rouse_stream *right, uint64_t *from_left,
                uint64_t *from_right) {
    int status = rouse_handle_hold(&left->handle, job->call);
    if (status) return status;
    status = rouse_handle_hold(&right->handle, job->call);
    if (!status) {
        job->idle_limit = job->options.idle_timeout;
        job->directions[0] = (copy_direction){job, .from = left, .to = right};
        job->directions[1] = (copy_direction){job, .from = right, .to = left};
        status = run_job(job);
        if (status && job->direction_count == 2) {
            rouse_abort(left);
            rouse_abort(right);
        }
        if (from_left) *from_left = job->directions[0].copied;
        if (from_right) *from_right = job->directions[1].copied;
        rouse_handle_let_go(&right->handle);
    }
    rouse_handle_let_go(&left->handle);
    return status;
}

static int read_options(copy_job *job, const rouse_copy_options *given, size_t given_size) {
    rouse_copy_options *options = &job->options;
    int status = rouse_options_copy(job->call, options, sizeof *options, given, given_size);
    if (status) return status;
    if (options->idle_timeout < 0 || options->stopping_idle_timeout < 0 ||
        options->delivery_timeout < 0)
        return rouse_fail(ROUSE_EINVAL, "%s: a timeout in the options is negative", job->call);
    if (!options->idle_timeout) options->idle_timeout = INT64_MAX;
    return 0;
}

int rouse_copy_sized(rouse_stream *from, rouse_stream *to, const rouse_copy_options *options,
                     size_t options_size, uint64_t *count) {
    copy_job job = {.call = "rouse_copy", .direction_count = 1};
    if (count) *count = 0;
    if (!from || !to) return rouse_fail(ROUSE_EINVAL, "rouse_copy: a stream is NULL");
    int status = read_options(&job, options, options_size);
    return status ? status : copy(&job, from, to, count, NULL);
}

int rouse_copy(rouse_stream *from, rouse_stream *to, uint64_t *count) {
    return rouse_copy_sized(from, to, NULL, 0, count);
}

int rouse_copy_both_ways_sized(rouse_stream *left, rouse_stream *right,
                               const rouse_copy_options *options, size_t options_size,
                               uint64_t *from_left, uint64_t *from_right) {
    copy_job job = {.call = "rouse_copy_both_ways", .direction_count = 2};
    if (from_left) *from_left = 0;
    if (from_right) *from_right = 0;
    if (!left || !right || left == right)
        return rouse_fail(ROUSE_EINVAL, "rouse_copy_both_ways needs two different streams");
    int status = read_options(&job, options, options_size);
    return status ? status : copy(&job, left, right, from_left, from_right);
}

int rouse_copy_both_ways(rouse_stream *left, rouse_stream *right, rouse_duration idle_timeout,
                         uint64_t *from_left, uint64_t *from_right) {
    /* Here 0 is a timeout that has passed already, where in the options it means none. */
    const rouse_copy_options options = {.idle_timeout = idle_timeout > 0 ? idle_timeout : 1};
    return rouse_copy_both_ways_with(left, right, &options, from_left, from_right);
}
