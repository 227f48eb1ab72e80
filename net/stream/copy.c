#include "rouse/copy.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/cancel.h"
#include "core/scope/scope.h"
#include "net/stream/stream.h"

enum { CHUNK_SIZE = 64 * 1024 };

#define LAST_WORDS_TIMEOUT ROUSE_MS(250)
#define WATCH_INTERVAL ROUSE_SEC(1)

/* What the two directions of a two-way copy share. */
typedef struct {
    rouse_stream *left, *right;
    rouse_scope *scope;
    rouse_duration idle_timeout;
    int directions_left;
    rouse_timer watch;
    bool has_socket;
    bool progressed; /* since the watch last looked */
    int loss;        /* the platform error that it found */
} two_way_copy;

typedef struct {
    rouse_stream *from, *to;
    two_way_copy *shared; /* NULL in a one-way copy */
    uint64_t copied;
    bool refused; /* it was `to` that failed */
} direction;

/* A stream whose direction has ended, or is stuck in a write, has no read to meet a reset. No
   back end can wait for a reset alone, so a timer looks for one. It stops while both are read. */
static void keep_watch(two_way_copy *shared) {
    if (shared->has_socket && !shared->loss && !shared->watch.serial)
        rouse_timer_arm(&rouse_here->timers, &shared->watch, rouse_after(WATCH_INTERVAL).ns);
}

static int find_loss(rouse_stream *stream) {
    rouse_stream *innermost = rouse_stream_innermost(stream);
    if (!rouse_handle_is_ours(&stream->handle)) return ROUSE_ECLOSED; /* it ended before the copy */
    if (stream->reader.busy) return 0;
    if (rouse_stream_has_ended(stream) || rouse_stream_has_ended(innermost)) return ROUSE_ECLOSED;
    /* A peer that has closed in good order answers close_notify with a reset. */
    if (stream->shutdown && stream->kind->shutdown_can_wait) return 0;
    return innermost->kind->find_loss ? innermost->kind->find_loss(innermost) : 0;
}

static void look_for_loss(rouse_timer *timer) {
    two_way_copy *shared = ROUSE_CONTAINER(timer, two_way_copy, watch);
    if (!shared->progressed) shared->loss = find_loss(shared->left);
    if (!shared->progressed && !shared->loss) shared->loss = find_loss(shared->right);
    shared->progressed = false;
    if (shared->loss)
        rouse_scope_cancel_here(shared->scope, ROUSE_CAUSE_CANCEL);
    else if (!shared->left->reader.busy || !shared->right->reader.busy)
        keep_watch(shared);
}

static void note_progress(two_way_copy *shared) {
    if (!shared) return;
    shared->progressed = true;
    keep_watch(shared);
    if (shared->idle_timeout != INT64_MAX)
        rouse_scope_set_deadline(shared->scope, rouse_after(shared->idle_timeout));
}

static int pump(direction *way) {
    /* Too large for the smallest stacks. Its pages stay untouched while the traffic is light. */
    char *chunk = malloc(CHUNK_SIZE);
    if (!chunk) return rouse_fail(ROUSE_ENOMEM, "no memory for the buffer of a copy");
    size_t size;
    int status;
    while ((status = rouse_read(way->from, chunk, CHUNK_SIZE, &size)) == 0) {
        note_progress(way->shared);
        status = rouse_write(way->to, chunk, size);
        way->refused = status != 0;
        if (status) break;
        note_progress(way->shared);
        way->copied += size;
    }
    free(chunk);
    return status == ROUSE_EOF && !way->refused ? 0 : status;
}

static int hold_both(rouse_stream *one, rouse_stream *other, const char *call) {
    int status = rouse_handle_hold(&one->handle, call);
    if (!status && (status = rouse_handle_hold(&other->handle, call)))
        rouse_handle_let_go(&one->handle);
    return status;
}

int rouse_copy(rouse_stream *from, rouse_stream *to, uint64_t *count) {
    if (count) *count = 0;
    if (!from || !to) return rouse_fail(ROUSE_EINVAL, "rouse_copy: a stream is NULL");
    int status = hold_both(from, to, "rouse_copy");
    if (status) return status;
    direction way = {.from = from, .to = to};
    status = pump(&way);
    rouse_handle_let_go(&from->handle);
    rouse_handle_let_go(&to->handle);
    if (count && !status) *count = way.copied;
    return status;
}

static int pass_on(void *arg) {
    direction *way = arg;
    int status = pump(way);
    if (!status) {
        keep_watch(way->shared);
        status = rouse_shutdown(way->to);
        way->refused = status != 0;
    }
    if (--way->shared->directions_left == 0) {
        rouse_timer_disarm(&rouse_here->timers, &way->shared->watch);
        rouse_scope_cancel(way->shared->scope); /* ends the other direction's sleep, below */
    } else if (way->refused && status == ROUSE_ECONNRESET) {
        /* A server that rejects an upload says why and hangs up. Failing now would cancel the
           direction that carries its answer. Yet that direction may be stuck for good, writing to
           a peer that only writes, so the wait is bounded. */
        int slept = rouse_sleep(LAST_WORDS_TIMEOUT);
        (void)slept;
    }
    return status;
}

static int join_directions(two_way_copy *shared, direction *rightwards, direction *leftwards) {
    int status = rouse_scope_open(&shared->scope, rouse_after(shared->idle_timeout), NULL);
    if (!status) status = rouse_spawn(shared->scope, pass_on, leftwards);
    if (!status) status = pass_on(rightwards);
    status = rouse_scope_close(shared->scope, status);
    if (!status) return rouse_fail_os(shared->loss, "rouse_copy_both_ways");
    if (status != ROUSE_EDEADLINE) return status;
    return rouse_fail(status, "rouse_copy_both_ways: idle for %lld ms",
                      (long long)(shared->idle_timeout / ROUSE_MS(1)));
}

int rouse_copy_both_ways(rouse_stream *left, rouse_stream *right, rouse_duration idle_timeout,
                         uint64_t *from_left, uint64_t *from_right) {
    if (from_left) *from_left = 0;
    if (from_right) *from_right = 0;
    if (!left || !right || left == right)
        return rouse_fail(ROUSE_EINVAL, "rouse_copy_both_ways needs two different streams");
    int status = hold_both(left, right, "rouse_copy_both_ways");
    if (status) return status;

    /* With no socket there is no timer, so that a copy in memory can still be found deadlocked. */
    two_way_copy shared = {.left = left,
                           .right = right,
                           .idle_timeout = idle_timeout,
                           .directions_left = 2,
                           .watch.fire = look_for_loss,
                           .has_socket = rouse_stream_innermost(left)->kind->find_loss ||
                                         rouse_stream_innermost(right)->kind->find_loss};
    direction rightwards = {.from = left, .to = right, .shared = &shared};
    direction leftwards = {.from = right, .to = left, .shared = &shared};
    status = join_directions(&shared, &rightwards, &leftwards);
    if (status) {
        rouse_abort(left);
        rouse_abort(right);
    }
    rouse_handle_let_go(&left->handle);
    rouse_handle_let_go(&right->handle);
    if (from_left && !status) *from_left = rightwards.copied;
    if (from_right && !status) *from_right = leftwards.copied;
    return status;
}
