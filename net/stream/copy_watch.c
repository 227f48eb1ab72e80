/* Three things matter to a copy that no back end can wait for, so one timer looks for them.
 *
 * - A full socket takes no more until a third of its buffer is free, which for a slow reader can
 *   be seconds away. Meanwhile only its shrinking send queue shows that the copy is not idle.
 * - A reset throws the send queue away. So when one peer is lost, the other must not be reset until
 *   it has got what the copy has already written to it.
 * - A stream whose direction has ended, or is stuck in a write, has no read that would meet a
 * reset.
 *
 * While the queues are empty and both streams are being read, only the idle limit sets the timer. A
 * copy in memory with no such limit has no timer at all, and so can still be found deadlocked. */
#include <stdio.h>

#include "core/base/detail.h"
#include "core/scope/cancel.h"
#include "net/stream/copy.h"
#include "platform/error.h"

#define LOOK_INTERVAL ROUSE_SEC(1)
#define SHORTEST_LOOK_INTERVAL ROUSE_MS(1)
#define DELIVERY_LOOK_INTERVAL ROUSE_MS(10)

/* By default, how long the delivery of last words may take, and may go without progress. TCP shows
   progress only in steps of many kilobytes, so it is given longer than a stream with no queue. */
#define LONGEST_DELIVERY ROUSE_SEC(30)
#define PATIENCE_WITH_QUEUE ROUSE_SEC(2)
#define PATIENCE_WITHOUT_QUEUE ROUSE_MS(250)

/* What the last write is given to arrive, where the system does not tell when it has. */
#define BLIND_DELIVERY ROUSE_SEC(1)

static int64_t earlier(int64_t one, int64_t other) {
    return one < other ? one : other;
}

/* Looking at a stream. */

/* A stream that had ended on another thread before the copy began is not ours to look into. */
static bool is_open(const rouse_stream *stream) {
    return rouse_handle_is_ours(&stream->handle) && !rouse_stream_has_ended(stream) &&
           !rouse_stream_has_ended(rouse_stream_innermost(stream));
}

static size_t count_undelivered(rouse_stream *stream) {
    size_t total = 0;
    if (!is_open(stream)) return 0;
    for (; stream; stream = rouse_stream_transport(stream)) {
        size_t count = stream->kind->undelivered ? stream->kind->undelivered(stream) : 0;
        if (count == OS_COUNT_UNKNOWN) return count;
        total += count;
    }
    return total;
}

/* The platform error that has ended the connection, or 0. */
static int find_loss(rouse_stream *stream) {
    if (!is_open(stream)) return ROUSE_ECLOSED;
    rouse_stream *innermost = rouse_stream_innermost(stream);
    return innermost->kind->find_loss ? innermost->kind->find_loss(innermost) : 0;
}

static int find_unread_loss(rouse_stream *stream) {
    if (!is_open(stream)) return ROUSE_ECLOSED;
    /* A peer that has closed in good order answers close_notify with a reset. */
    bool may_mislead = stream->shutdown && stream->kind->shutdown_can_wait;
    return stream->reader.busy || may_mislead ? 0 : find_loss(stream);
}

/* A copy that goes well. */

static bool watches_for_loss(const copy_job *job) {
    const copy_direction *way = job->directions;
    return job->direction_count == 2 && (rouse_stream_innermost(way->from)->kind->find_loss ||
                                         rouse_stream_innermost(way->to)->kind->find_loss);
}

static void look_for_loss(copy_job *job) {
    for (size_t index = 0; index < job->direction_count && !job->failure; index++) {
        rouse_stream *stream = job->directions[index].from;
        int error = find_unread_loss(stream);
        if (!error) continue;
        int status = rouse_os_status(error);
        char reason[200], detail[ROUSE_DETAIL_SIZE];
        if (error > 0) rouse_os_describe(error, reason, sizeof reason);
        snprintf(detail, sizeof detail, "%s: %s", job->call,
                 error > 0 ? reason : rouse_strerror(status));
        rouse_copy_note_failure(job, status, detail, stream);
    }
}

static void look_at_queues(copy_job *job, int64_t now_ns) {
    for (size_t index = 0; index < job->direction_count; index++) {
        copy_direction *way = &job->directions[index];
        size_t undelivered = count_undelivered(way->to);
        if (undelivered == OS_COUNT_UNKNOWN && !way->copied) undelivered = 0;
        /* A queue that has grown was last seen before the latest write. It may have been shrinking
           ever since, and a delivery gives it the benefit of that doubt. */
        bool is_news =
            job->failure && undelivered > way->undelivered && undelivered != OS_COUNT_UNKNOWN;
        if (undelivered < way->undelivered || is_news) job->progressed_ns = now_ns;
        way->undelivered = undelivered;
    }
}

static bool needs_another_look(const copy_job *job) {
    for (size_t index = 0; index < job->direction_count; index++) {
        const copy_direction *way = &job->directions[index];
        bool is_read = is_open(way->from) && way->from->reader.busy;
        bool has_queue = way->undelivered && way->undelivered != OS_COUNT_UNKNOWN;
        if (!is_read && watches_for_loss(job)) return true;
        if (has_queue && (job->idle_limit != INT64_MAX || job->options.stopping_idle_timeout))
            return true;
    }
    return false;
}

/* A queue has to be seen twice to be seen shrinking, well before the idle limit. */
static int64_t next_look(const copy_job *job, int64_t now_ns) {
    rouse_duration interval = earlier(LOOK_INTERVAL, job->idle_limit / 8);
    return now_ns + (interval < SHORTEST_LOOK_INTERVAL ? SHORTEST_LOOK_INTERVAL : interval);
}

static void fail_as_idle(copy_job *job) {
    char detail[ROUSE_DETAIL_SIZE];
    snprintf(detail, sizeof detail, "%s: idle for %lld ms%s", job->call,
             (long long)(job->idle_limit / ROUSE_MS(1)),
             job->idle_limit == job->options.idle_timeout ? "" : ", and asked to stop");
    rouse_copy_note_failure(job, ROUSE_EDEADLINE, detail, NULL);
}

/* A copy that has failed. */

void rouse_copy_note_failure(copy_job *job, int status, const char *detail, rouse_stream *lost) {
    if (status == ROUSE_ECLOSED) lost = NULL; /* whoever closed it here wants the copy to end */
    if (job->failure) {
        if (job->last_words && lost != job->last_words->from) job->last_words = NULL;
        return;
    }
    job->failure = status;
    job->failed_ns = rouse_now().ns;
    rouse_copy_text(job->detail, sizeof job->detail, detail);
    for (size_t index = 0; index < job->direction_count; index++)
        if (job->directions[index].from == lost) job->last_words = &job->directions[index];
}

/* When to stop delivering, as things stand. It is 0 if there is nothing left to wait for. */
static int64_t delivery_end(const copy_job *job) {
    const copy_direction *way = job->last_words;
    if (!way || (way->has_ended && !way->undelivered) || find_loss(way->to)) return 0;
    rouse_duration timeout = job->options.delivery_timeout;
    int64_t end_ns = rouse_add_time(job->failed_ns, timeout ? timeout : LONGEST_DELIVERY);
    if (way->has_ended && way->undelivered == OS_COUNT_UNKNOWN)
        return earlier(end_ns, job->progressed_ns + BLIND_DELIVERY);
    if (timeout) return end_ns;
    int64_t stalled_ns =
        job->progressed_ns + (way->undelivered ? PATIENCE_WITH_QUEUE : PATIENCE_WITHOUT_QUEUE);
    /* Even after a long silence, a peer that has just refused a write may have said why. */
    int64_t least_ns = job->failed_ns + PATIENCE_WITHOUT_QUEUE;
    return earlier(end_ns, stalled_ns < least_ns && !way->has_ended ? least_ns : stalled_ns);
}

/* The watch. */

static void review(copy_job *job, bool is_due);

/* Timers fire before tasks run, so after a busy spell bytes that came in time may still be waiting
   to be read. A watch that could end the copy first gives its tasks as long as it was late. */
static void on_watch(rouse_timer *timer) {
    copy_job *job = ROUSE_CONTAINER(timer, copy_job, watch);
    int64_t now_ns = rouse_now().ns, late_ns = now_ns - timer->due_ns;
    bool could_end = job->failure || now_ns - job->progressed_ns >= job->idle_limit;
    if (could_end && late_ns > 0 && !job->has_waited_for_tasks) {
        job->has_waited_for_tasks = true;
        rouse_timer_arm(&rouse_here->timers, timer, now_ns + earlier(late_ns, LOOK_INTERVAL));
        return;
    }
    review(job, true);
}

static void set_watch(copy_job *job, int64_t due_ns) {
    rouse_timer_disarm(&rouse_here->timers, &job->watch);
    job->watch.fire = on_watch;
    job->has_waited_for_tasks = false;
    rouse_timer_arm(&rouse_here->timers, &job->watch, due_ns);
}

static bool is_complete(const copy_job *job) {
    return job->directions[0].has_ended && job->directions[job->direction_count - 1].has_ended;
}

void rouse_copy_note_progress(copy_job *job) {
    job->progressed_ns = rouse_now().ns;
    if (job->is_looking) return;
    job->is_looking = true;
    if (job->idle_limit != INT64_MAX || job->options.stopping_idle_timeout || watches_for_loss(job))
        set_watch(job, next_look(job, job->progressed_ns));
}

static void review(copy_job *job, bool is_due) {
    if (job->scope->cause) return;
    int64_t now_ns = rouse_now().ns, end_ns = 0;
    if (job->failure || !is_complete(job)) {
        /* A look takes system calls, and most copies are over before their next one is due. */
        bool can_put_off = !is_due && !job->failure && needs_another_look(job) &&
                           now_ns - job->progressed_ns < job->idle_limit;
        if (!can_put_off) look_at_queues(job, now_ns);
        if (watches_for_loss(job) && now_ns - job->progressed_ns >= LOOK_INTERVAL)
            look_for_loss(job);
        end_ns = rouse_add_time(job->progressed_ns, job->idle_limit);
        if (now_ns >= end_ns) fail_as_idle(job);
    }
    if (job->failure) end_ns = earlier(end_ns, delivery_end(job));
    if (now_ns >= end_ns) {
        rouse_scope_cancel_here(job->scope, ROUSE_CAUSE_CANCEL);
        return;
    }
    job->is_looking = job->failure || needs_another_look(job);
    int64_t look_ns = job->failure ? now_ns + DELIVERY_LOOK_INTERVAL : next_look(job, now_ns);
    set_watch(job, job->is_looking ? earlier(look_ns, end_ns) : end_ns);
}

void rouse_copy_review(copy_job *job) {
    review(job, false);
}
