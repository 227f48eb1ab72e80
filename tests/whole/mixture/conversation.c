/* A client sends a pattern and checks its echo. It does so in legs, each on a thread of its own,
 * and with every way to read and to write. */
#include "mixture.h"

enum { LARGEST_SIZE = 200 * 1000, LARGEST_PIECE = 20 * 1000 };

typedef struct {
    world *world;
    dice reading, writing;
    rouse_stream *stream;
    header wanted;
    size_t sent, received, leg_end;
    rouse_duration abort_delay;
    atomic_bool was_aborted;
} conversation;

typedef struct {
    rouse_stream *stream;
    char data[LARGEST_PIECE];
    size_t size, count;
} piece;

static size_t roll_size(dice *from, size_t most) {
    size_t size = 1 + (roll(from, LARGEST_PIECE) >> 4 * roll(from, 2));
    return size < most ? size : most;
}

/* Writing. */

static int write_some(void *arg) {
    piece *next = arg;
    return rouse_write_some(next->stream, next->data, next->size, &next->count);
}

static int write_piece(dice *from, piece *next) {
    size_t cut = roll(from, next->size);
    const rouse_part parts[] = {{next->data, cut}, {next->data + cut, next->size - cut}};
    next->count = next->size;
    switch (roll(from, 3)) {
    case 0: return rouse_write(next->stream, next->data, next->size);
    case 1: return rouse_write_parts(next->stream, parts, COUNT_OF(parts));
    default: return despite_interruptions(from, write_some, next);
    }
}

static int write_leg(void *arg) {
    conversation *self = arg;
    piece next = {.stream = self->stream};
    for (; self->sent < self->leg_end; self->sent += next.count) {
        next.size = roll_size(&self->writing, self->leg_end - self->sent);
        test_fill_pattern(next.data, next.size, self->wanted.offset + self->sent);
        int status = write_piece(&self->writing, &next);
        if (status) return status;
    }
    return 0;
}

/* Reading. */

static int read_some(void *arg) {
    piece *next = arg;
    return rouse_read(next->stream, next->data, next->size, &next->count);
}

static int read_exactly(void *arg) {
    piece *next = arg;
    next->count = next->size;
    return rouse_read_exactly(next->stream, next->data, next->size);
}

static int nap(void *arg) {
    (void)arg;
    return rouse_sleep(ROUSE_MS(1));
}

/* Once a select has chosen the stream, it has to be ready, and stay so. */
static int read_when_selected(piece *next, bool waits) {
    const rouse_arm arms[] = {rouse_arm_readable(next->stream), rouse_arm_wait(nap, NULL)};
    size_t chosen = ROUSE_NO_ARM;
    int status = 0;
    while (!status && chosen != 0) {
        status = waits ? rouse_select(arms, 2, &chosen) : rouse_try_select(arms, 1, &chosen);
        if (status == ROUSE_EAGAIN && EXPECT(!waits)) status = nap(NULL);
    }
    if (status) return status;
    EXPECT(rouse_try_select(arms, 1, &chosen) != ROUSE_EAGAIN);
    return read_some(next);
}

static int read_piece(dice *from, piece *next) {
    switch (roll(from, 8)) {
    case 0: return read_when_selected(next, true);
    case 1: return read_when_selected(next, false);
    case 2: return despite_interruptions(from, read_some, next);
    case 3: return despite_interruptions(from, read_exactly, next);
    default: return read_some(next);
    }
}

static int read_leg(conversation *self) {
    piece next = {.stream = self->stream};
    for (; self->received < self->leg_end; self->received += next.count) {
        next.size = roll_size(&self->reading, self->leg_end - self->received);
        int status = read_piece(&self->reading, &next);
        if (status) return status;
        EXPECT(test_is_pattern(next.data, next.count, self->wanted.offset + self->received));
    }
    return 0;
}

/* The conversation. */

static int run_leg(void *arg) {
    conversation *self = arg;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, write_leg, self));
    int status = rouse_scope_close(scope, read_leg(self));
    return status ? status : rouse_stream_hand_over(self->stream);
}

static int run_legs(conversation *self, dice *from) {
    int status = rouse_write(self->stream, &self->wanted, sizeof self->wanted);
    if (!status) status = rouse_stream_hand_over(self->stream);
    while (!status && self->leg_end < self->wanted.size) {
        size_t left = self->wanted.size - self->leg_end;
        self->leg_end += roll(from, 2) ? left : 1 + roll(from, left);
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn_on(scope, roll_thread(from), run_leg, self));
        status = rouse_scope_close(scope, 0);
    }
    if (!status) status = rouse_shutdown(self->stream);
    if (status) return status;
    status = test_read_status(self->stream);
    EXPECT(status != 0);
    return status == ROUSE_EOF ? 0 : status;
}

static int abort_later(void *arg) {
    conversation *self = arg;
    if (rouse_sleep(self->abort_delay)) return 0;
    self->was_aborted = true;
    rouse_abort(self->stream);
    return 0;
}

static int talk(conversation *self, dice *from) {
    rouse_scope *race;
    REQUIRE_OK(rouse_race_open(&race, rouse_never()));
    self->abort_delay = roll_delay(from);
    if (!roll(from, 6)) REQUIRE_OK(rouse_spawn_on(race, roll_thread(from), abort_later, self));
    int status = run_legs(self, from);
    rouse_scope_cancel(race);
    return rouse_race_close(race, status);
}

/* A connection is lost only for a reason, and an early end looks like an orderly one only on
   a stream that has no reset. */
static int judge(const conversation *self, int status, bool has_partner) {
    if (!status || status == ROUSE_ECANCELED) return status;
    if (status == ROUSE_EOF && !rouse_stream_can_reset(self->stream)) status = ROUSE_ETRUNCATED;
    bool may_be_stopped = !has_partner && self->world->is_stopping;
    /* A cancel reaches a partner on another thread as soon as it reaches this one. */
    bool has_reason = may_be_stopped || (has_partner && rouse_is_cancelled());
    if (self->was_aborted ? status != ROUSE_ECLOSED && !(has_reason && is_loss(status))
                          : !has_reason || !(is_loss(status) || status == ROUSE_ECONNREFUSED))
        FAIL("after %zu of %u bytes: %s: %s", self->received, (unsigned)self->wanted.size,
             rouse_strerror(status), rouse_error_detail());
    seen[SEEN_LOST]++;
    return rouse_checkpoint();
}

int converse(world *self, dice *from) {
    conversation talking = {.world = self};
    talking.reading = split(from);
    talking.writing = split(from);
    talking.wanted.size = (uint32_t)(roll(from, LARGEST_SIZE) >> 3 * roll(from, 4));
    talking.wanted.offset = (uint32_t)roll(from, 1000);
    partner other = {.server.world = self};
    rouse_scope *scope = test_scope();
    bool has_partner = !roll(from, 3);
    int status = has_partner
                     ? start_partner(&other, from, scope, &talking.stream)
                     : connect_to_server(&self->servers[roll(from, SERVERS)], &talking.stream);
    if (!status) status = maybe_wrap_in_driver(from, &talking.stream);
    if (!status) status = talk(&talking, from);
    /* In a cancelled scope the close alone has to reset. */
    if (status && status != ROUSE_ECANCELED) rouse_abort(talking.stream);
    status = judge(&talking, status, has_partner);
    rouse_close(talking.stream);
    if (other.process) judge_exit(other.process);
    return rouse_scope_close(scope, status);
}
