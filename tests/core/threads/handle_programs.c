/* Random programs over the life of streams. Tasks on three threads, and a thread outside the run,
   hand over, wrap, read, write, abort, close and cancel at once, and the run ends in the middle of
   it. A call that never returns shows as a hang, and the harness and the sanitizers see the rest.

   A seed fixes what each of them does, but not how the threads interleave. */
#include "sync.h"

#include <stdatomic.h>
#include <uv.h>

#include "core/base/random.h"
#ifdef ROUSE_HAS_OPENSSL
#include "tls_fixtures.h"
#endif

enum { THREADS = 3, OUTSIDE = THREADS, ENDS = 4, WORKERS = 8, STEPS = 12, MOST_WRAPPERS = 3 };
enum { READING, WRITING };

typedef struct stream_end stream_end;

typedef struct {
    stream_end *end;
    rouse_stream *transport;
    atomic_int calls, closes;
    bool made_after_end; /* or at least after someone had set out to end the stream */
} wrapper;

/* One end of a connection. The one rule that a program must keep is that no call starts after the
   close, so this counts the calls that may not have started yet. */
struct stream_end {
    uv_mutex_t lock;
    rouse_stream *bottom, *top; /* `top` is NULL once it is closed */
    wrapper wrappers[MOST_WRAPPERS];
    size_t wrapper_count;
    int calls_of[THREADS + 1];
    size_t seen_on[2];   /* one more than the thread of the read or write that a wrapper has seen */
    rouse_stream *ended; /* the top at a time when an abort of it had returned */
    atomic_bool is_ending;
};

typedef struct {
    uint64_t seed;
    stream_end ends[ENDS];
    rouse_token *cancels[WORKERS];
    atomic_size_t next_worker;
    atomic_bool has_streams, run_is_ending;
} program;

static atomic_size_t calls_woken_by_an_end, calls_that_moved_bytes;

static size_t draw(uint64_t *random, size_t count) {
    return (size_t)(rouse_random_next(random) % count);
}

static void note_call(wrapper *self, int direction) {
    EXPECT_EQ(self->closes, 0);
    self->calls++;
    uv_mutex_lock(&self->end->lock);
    self->end->seen_on[direction] = rouse_thread_index() + 1;
    uv_mutex_unlock(&self->end->lock);
}

static int note_return(wrapper *self, int status) {
    self->calls--;
    if (status == ROUSE_ECANCELED && self->end->is_ending) calls_woken_by_an_end++;
    return status;
}

static int wrapper_read(void *state, void *buffer, size_t capacity, size_t *count) {
    wrapper *self = state;
    note_call(self, READING);
    return note_return(self, rouse_read(self->transport, buffer, capacity, count));
}

static int wrapper_write_some(void *state, const void *data, size_t size, size_t *count) {
    wrapper *self = state;
    note_call(self, WRITING);
    return note_return(self, rouse_write_some(self->transport, data, size, count));
}

static void wrapper_close(void *state, bool reset) {
    (void)reset;
    wrapper *self = state;
    EXPECT_EQ(self->calls, 0);
    EXPECT_EQ(self->closes++, 0);
    /* Wrappers close from the outside in, but for one that was made after the end. */
    bool has_inner = self != self->end->wrappers;
    if (has_inner && self[-1].closes) EXPECT(self->made_after_end);
}

static void add_wrapper(stream_end *end) {
    static const rouse_stream_driver driver = {
        .read = wrapper_read, .write_some = wrapper_write_some, .close = wrapper_close};
    uv_mutex_lock(&end->lock);
    if (end->top && end->wrapper_count < MOST_WRAPPERS) {
        wrapper *added = &end->wrappers[end->wrapper_count++];
        added->end = end;
        added->transport = end->top;
        added->made_after_end = end->is_ending;
        REQUIRE_OK(rouse_stream_create(&end->top, &driver, added, added->transport));
    }
    uv_mutex_unlock(&end->lock);
}

/* Gives the stream to make a call on, or NULL if it is closed. */
static rouse_stream *begin_call(stream_end *end, size_t thread, bool ends_it, bool *has_ended) {
    uv_mutex_lock(&end->lock);
    rouse_stream *top = end->top;
    if (top) end->calls_of[thread]++;
    if (top && ends_it) end->is_ending = true;
    if (has_ended) *has_ended = top == end->ended;
    uv_mutex_unlock(&end->lock);
    return top;
}

static void end_call(stream_end *end, size_t thread, rouse_stream *aborted) {
    uv_mutex_lock(&end->lock);
    end->calls_of[thread]--;
    for (int direction = READING; direction <= WRITING; direction++)
        if (end->seen_on[direction] == thread + 1) end->seen_on[direction] = 0;
    if (aborted) end->ended = aborted;
    uv_mutex_unlock(&end->lock);
}

/* The calls of the closer's own thread have all started, or it would not be running. One of another
   thread has started for sure only if a wrapper has seen it. */
static void close_if_allowed(stream_end *end, size_t thread) {
    uv_mutex_lock(&end->lock);
    int unsure = 0;
    for (size_t other = 0; other <= OUTSIDE; other++)
        if (other != thread)
            unsure += end->calls_of[other] - (end->seen_on[READING] == other + 1) -
                      (end->seen_on[WRITING] == other + 1);
    rouse_stream *top = unsure > 0 ? NULL : end->top;
    if (top) {
        end->top = NULL;
        end->is_ending = true;
    }
    uv_mutex_unlock(&end->lock);
    rouse_close(top);
}

typedef enum { ABORT_TOP, ABORT_BOTTOM, CLOSE_BOTTOM, CLOSE_TOP, ENDINGS } ending;

static void end_stream(stream_end *end, size_t thread, ending way) {
    if (way == CLOSE_TOP) {
        close_if_allowed(end, thread);
        return;
    }
    rouse_stream *top = begin_call(end, thread, true, NULL);
    if (!top) return;
    if (way == CLOSE_BOTTOM && top != end->bottom)
        rouse_close(end->bottom);
    else
        rouse_abort(way == ABORT_TOP ? top : end->bottom);
    end_call(end, thread, top);
}

static int make_call(rouse_stream *stream, uint64_t *random) {
    static const char block[48 * 1024] = {0};
    char buffer[256];
    size_t count;
    int status;
    switch (draw(random, 8)) {
    case 0: return rouse_stream_hand_over(stream) ? ROUSE_EBUSY : ROUSE_EAGAIN;
    case 1: return rouse_write(stream, block, sizeof block);
    case 2: return rouse_write_some(stream, block, 100, &count);
    case 3: return rouse_select((rouse_arm[]){rouse_arm_readable(stream)}, 1, &count);
    case 4: return draw(random, 8) ? rouse_write(stream, block, 3) : rouse_shutdown(stream);
    default: status = rouse_read(stream, buffer, sizeof buffer, &count);
    }
    if (!status) calls_that_moved_bytes += EXPECT(memcmp(buffer, block, count) == 0);
    return status;
}

static void use_stream(stream_end *end, uint64_t *random) {
    size_t thread = rouse_thread_index();
    rouse_scope *scope = test_scope_within(draw(random, 3) ? TEST_LONG : ROUSE_US(50));
    bool has_ended;
    rouse_stream *stream = begin_call(end, thread, false, &has_ended);
    if (stream) {
        int status = make_call(stream, random);
        if (has_ended && status != ROUSE_EAGAIN && status != ROUSE_EBUSY &&
            status != ROUSE_ECANCELED)
            EXPECT_STATUS(status, ROUSE_ECLOSED);
        end_call(end, thread, NULL);
    }
    /* Mostly the stream moves on, so that the other threads get their turn with it. */
    if (draw(random, 4) && (stream = begin_call(end, thread, false, NULL))) {
        int status = rouse_stream_hand_over(stream);
        EXPECT(!status || status == ROUSE_EBUSY || status == ROUSE_EMISUSE);
        end_call(end, thread, NULL);
    }
    int verdict = rouse_scope_close(scope, 0);
    EXPECT(!verdict || verdict == ROUSE_EDEADLINE || verdict == ROUSE_ECANCELED);
}

static int work(void *arg) {
    program *self = arg;
    size_t index = self->next_worker++;
    uint64_t random = self->seed * 1000 + index;
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), self->cancels[index]));
    for (size_t step = 0; step < STEPS; step++) {
        stream_end *end = &self->ends[draw(&random, ENDS)];
        size_t choice = draw(&random, 32);
        if (choice == 0)
            end_stream(end, rouse_thread_index(), (ending)draw(&random, ENDINGS));
        else if (choice == 1)
            rouse_token_cancel(self->cancels[draw(&random, WORKERS)]);
        else if (choice < 6)
            add_wrapper(end);
        else
            use_stream(end, &random);
    }
    return rouse_scope_close(scope, 0);
}

static void wait_outside_for(atomic_bool *flag) {
    while (!*flag)
        test_block_thread(ROUSE_US(20));
}

static void meddle_from_outside(void *arg) {
    program *self = arg;
    uint64_t random = self->seed * 1000 + WORKERS;
    wait_outside_for(&self->has_streams);
    test_block_thread(ROUSE_US(draw(&random, 500)));
    add_wrapper(&self->ends[draw(&random, ENDS)]);
    end_stream(&self->ends[draw(&random, ENDS)], OUTSIDE, (ending)draw(&random, ENDINGS));
    wait_outside_for(&self->run_is_ending);
    for (size_t index = 0; index < ENDS; index++) {
        if (draw(&random, 4)) close_if_allowed(&self->ends[index], OUTSIDE);
        if (draw(&random, 2)) test_block_thread(ROUSE_US(10));
    }
#ifdef ROUSE_HAS_OPENSSL
    OPENSSL_thread_stop(); /* on Windows a static OpenSSL has to be told that a thread ends */
#endif
}

static void connect_ends(stream_end *ends, uint64_t *random) {
    test_pair pair = {0};
    bool is_tcp = draw(random, 2);
    if (is_tcp)
        pair = test_tcp_pair();
    else
        REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 64));
    ends[0].bottom = pair.client;
    ends[1].bottom = pair.server;
#ifdef ROUSE_HAS_OPENSSL
    if (is_tcp && !draw(random, 8)) {
        test_tls tls = test_tls_make(TLS1_2_VERSION);
        pair = test_tls_over(&tls, pair);
        test_tls_free(&tls);
    }
#endif
    ends[0].top = pair.client;
    ends[1].top = pair.server;
    REQUIRE_OK(rouse_stream_hand_over(pair.client));
}

static int run_workers(void *arg) {
    program *self = arg;
    uint64_t random = self->seed;
    for (size_t index = 0; index < ENDS; index += 2)
        connect_ends(&self->ends[index], &random);
    self->has_streams = true;
    /* The deadline is never met. It only keeps a wait that the outside thread will end from being
       taken for a deadlock. */
    rouse_scope *scope = test_scope_within(TEST_LONG);
    for (size_t index = 0; index < WORKERS; index++)
        REQUIRE_OK(rouse_spawn_on(scope, draw(&random, THREADS), work, self));
    EXPECT_OK(rouse_sleep(ROUSE_US(draw(&random, 2000))));
    /* Half of the runs end with their streams open. In the others, only the ends wake the calls. */
    if (draw(&random, 2))
        rouse_scope_cancel(scope);
    else
        for (size_t index = 0; index < ENDS; index++)
            end_stream(&self->ends[index], 0, (ending)draw(&random, CLOSE_TOP));
    int status = rouse_scope_close(scope, 0);
    self->run_is_ending = true;
    return status;
}

static void run_program(uint64_t seed) {
    test_progress("ROUSE_TEST_SEED=%llu repeats this program", (unsigned long long)seed);
    program self = {.seed = seed};
    for (size_t index = 0; index < ENDS; index++)
        REQUIRE_OK(uv_mutex_init(&self.ends[index].lock));
    for (size_t index = 0; index < WORKERS; index++)
        REQUIRE_OK(rouse_token_create(&self.cancels[index]));
    uv_thread_t outsider;
    REQUIRE_OK(uv_thread_create(&outsider, meddle_from_outside, &self));
    REQUIRE_OK(test_run_on(THREADS, run_workers, &self));
    REQUIRE_OK(uv_thread_join(&outsider));
    for (size_t index = 0; index < ENDS; index++) {
        stream_end *end = &self.ends[index];
        rouse_close(end->top);
        for (size_t layer = 0; layer < end->wrapper_count; layer++)
            EXPECT_EQ(end->wrappers[layer].closes, 1);
        uv_mutex_destroy(&end->lock);
    }
    for (size_t index = 0; index < WORKERS; index++)
        rouse_token_destroy(self.cancels[index]);
}

PLAIN_CASE(every_call_returns_and_every_wrapper_closes_once) {
    uint64_t replay = test_replay_seed(), programs = test_is_soak() ? 20000 : QUICK_PROGRAMS;
    for (uint64_t seed = 1; seed <= programs; seed++)
        run_program(replay ? replay : seed);
    if (replay) return;
    EXPECT_GE(calls_woken_by_an_end, 1);
    EXPECT_GE(calls_that_moved_bytes, 1);
}
