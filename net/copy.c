#include "rouse/copy.h"

#include <stdlib.h>

#include "rouse/scope.h"
#include "rouse/status.h"

enum { CHUNK_SIZE = 64 * 1024 };

#define LAST_WORDS_TIMEOUT ROUSE_MS(250)

/* What the two directions of a two-way copy share. */
typedef struct {
    rouse_scope *scope;
    rouse_duration idle_timeout;
    int directions_left;
} junction;

typedef struct {
    rouse_stream *from, *to;
    junction *junction; /* NULL in a one-way copy */
    uint64_t copied;
    bool refused; /* it was `to` that failed */
} direction;

static void note_progress(const junction *shared) {
    if (shared && shared->idle_timeout != INT64_MAX)
        rouse_scope_set_deadline(shared->scope, rouse_after(shared->idle_timeout));
}

static int pump(direction *way) {
    /* Too large for the smallest stacks. Its pages stay untouched while the traffic is light. */
    char *chunk = malloc(CHUNK_SIZE);
    if (!chunk) return rouse_fail(ROUSE_ENOMEM, "no memory for the buffer of a copy");
    size_t size;
    int status;
    while ((status = rouse_read(way->from, chunk, CHUNK_SIZE, &size)) == 0) {
        note_progress(way->junction);
        status = rouse_write(way->to, chunk, size);
        way->refused = status != 0;
        if (status) break;
        note_progress(way->junction);
        way->copied += size;
    }
    free(chunk);
    return status == ROUSE_EOF && !way->refused ? 0 : status;
}

int rouse_copy(rouse_stream *from, rouse_stream *to, uint64_t *count) {
    if (count) *count = 0;
    if (!from || !to) return rouse_fail(ROUSE_EINVAL, "rouse_copy: a stream is NULL");
    direction way = {.from = from, .to = to};
    int status = pump(&way);
    if (count && !status) *count = way.copied;
    return status;
}

static int pass_on(void *arg) {
    direction *way = arg;
    int status = pump(way);
    if (!status) {
        status = rouse_shutdown(way->to);
        way->refused = status != 0;
    }
    if (--way->junction->directions_left == 0) {
        rouse_scope_cancel(way->junction->scope); /* ends the other direction's sleep, below */
    } else if (way->refused && status == ROUSE_ECONNRESET) {
        /* A server that rejects an upload says why and hangs up. Failing now would cancel the
           direction that carries its answer. Yet that direction may be stuck for good, writing to
           a peer that only writes, so the wait is bounded. */
        int slept = rouse_sleep(LAST_WORDS_TIMEOUT);
        (void)slept;
    }
    return status;
}

int rouse_copy_both_ways(rouse_stream *left, rouse_stream *right, rouse_duration idle_timeout,
                         uint64_t *from_left, uint64_t *from_right) {
    if (from_left) *from_left = 0;
    if (from_right) *from_right = 0;
    if (!left || !right || left == right)
        return rouse_fail(ROUSE_EINVAL, "rouse_copy_both_ways needs two different streams");

    junction shared = {.idle_timeout = idle_timeout, .directions_left = 2};
    direction rightwards = {.from = left, .to = right, .junction = &shared};
    direction leftwards = {.from = right, .to = left, .junction = &shared};
    int status = rouse_scope_open(&shared.scope, rouse_after(idle_timeout), NULL);
    if (!status) status = rouse_spawn(shared.scope, pass_on, &leftwards);
    if (!status) status = pass_on(&rightwards);
    status = rouse_scope_close(shared.scope, status);
    if (status) {
        rouse_abort(left);
        rouse_abort(right);
        if (status != ROUSE_EDEADLINE) return status;
        return rouse_fail(status, "rouse_copy_both_ways: idle for %lld ms",
                          (long long)(idle_timeout / ROUSE_MS(1)));
    }
    if (from_left) *from_left = rightwards.copied;
    if (from_right) *from_right = leftwards.copied;
    return 0;
}
