/* No task, and no other thread, can keep timers and I/O waiting for long. The cases count pieces of
 * work, not time: a busy machine makes each piece longer, but never makes more of them. */
#include "sync.h"

#define PIECE ROUSE_MS(3)

typedef struct {
    int (*step)(void); /* what the worker calls between two pieces */
    int quick_steps;   /* that it makes first, with no work between them */
    int (*wait)(void *self);
    rouse_stream *stream;
    test_socket other_end;
    int pieces, pieces_at_wake;
    bool woke;
} slow_worker;

static int sleep_for_less_than_a_piece(void *self) {
    (void)self;
    return rouse_sleep(ROUSE_MS(2));
}

static int wait_and_count(void *arg) {
    slow_worker *self = arg;
    int status = self->wait(self);
    self->pieces_at_wake = self->pieces;
    self->woke = true;
    return status;
}

static int call_without_waiting(void) {
    return rouse_scope_close(test_scope(), 0);
}

static int pieces_until_the_wake(slow_worker self) {
    self.stream = test_stream_to_socket(&self.other_end);
    /* A pause longer than any run of quick turns makes up for, such as an earlier round's. */
    EXPECT_OK(rouse_sleep(ROUSE_MS(100)));
    for (int i = 0; i < self.quick_steps; i++)
        REQUIRE_OK(self.step());
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, wait_and_count, &self));
    EXPECT_OK(rouse_yield());
    EXPECT(test_socket_send_text(&self.other_end, "x"));
    while (!self.woke) {
        test_block_thread(PIECE);
        self.pieces++;
        REQUIRE_OK(self.step());
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_close(self.stream);
    test_socket_close(&self.other_end);
    return self.pieces_at_wake;
}

TASK_CASE(a_timer_waits_for_one_piece_of_a_slow_tasks_work) {
    slow_worker worker = {.wait = sleep_for_less_than_a_piece, .step = rouse_yield};
    EXPECT_LE(pieces_until_the_wake(worker), 1);
    worker.step = call_without_waiting;
    EXPECT_LE(pieces_until_the_wake(worker), 1);
}

/* Under Wine the bytes take a way through another process, for which there is no bound. */
#ifndef _WIN32
static int read_a_byte(void *self) {
    return test_read_status(((slow_worker *)self)->stream);
}

TASK_CASE(a_read_waits_for_a_few_pieces_of_a_slow_tasks_work) {
    slow_worker worker = {.wait = read_a_byte, .step = rouse_yield};
    EXPECT_LE(pieces_until_the_wake(worker), 4);
    worker.step = call_without_waiting;
    EXPECT_LE(pieces_until_the_wake(worker), 8);
}
#endif

TASK_CASE(a_quick_task_that_turns_slow_is_noticed_within_sixteen_pieces) {
    slow_worker worker = {.wait = sleep_for_less_than_a_piece, .step = rouse_yield};
    worker.quick_steps = 20000;
    EXPECT_LE(pieces_until_the_wake(worker), 16);
}

static int sleep_for_an_instant(void *self) {
    (void)self;
    return rouse_sleep(1);
}

/* A turn with no timer and no I/O is longer than others, but only for as long as that lasts. */
TASK_CASE(a_timer_that_is_armed_in_a_long_turn_is_checked_within_128_steps) {
    for (int round = 0; round < 20; round++) {
        for (int step = 0; step < 2100; step++)
            REQUIRE_OK(rouse_yield());
        slow_worker self = {.wait = sleep_for_an_instant};
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_spawn(scope, wait_and_count, &self));
        EXPECT_OK(rouse_yield());
        for (rouse_instant due = rouse_after(1); rouse_now().ns < due.ns;) {
        }
        for (; !self.woke; self.pieces++)
            REQUIRE_OK(rouse_yield());
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_LE(self.pieces_at_wake, 128 + 2);
    }
}

/* Each cancel of a token runs a withdraw hook, which cancels the next token, and so on. That makes
   mail for as long as mail is delivered, without depending on how two threads are scheduled. */
enum { LINKS = 20 };

typedef struct {
    rouse_token *token, *next;
    int *delivered;
} chain_link;

static int start_nothing(rouse_completion *completion, void *arg) {
    (void)completion, (void)arg;
    return 0;
}

static bool cancel_the_next(void *arg) {
    chain_link *link = arg;
    ++*link->delivered;
    rouse_token_cancel(link->next);
    return true;
}

static int await_the_cancel(void *arg) {
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), ((chain_link *)arg)->token));
    return rouse_scope_close(scope, rouse_await("a link", start_nothing, cancel_the_next, arg));
}

TASK_CASE(mail_that_comes_during_a_delivery_waits_for_the_next_and_is_not_lost) {
    chain_link links[LINKS] = {0};
    int delivered = 0;
    rouse_scope *scope = test_scope();
    for (int i = LINKS - 1; i >= 0; i--) {
        links[i].delivered = &delivered;
        links[i].next = i + 1 < LINKS ? links[i + 1].token : NULL;
        REQUIRE_OK(rouse_token_create(&links[i].token));
        EXPECT_OK(rouse_spawn(scope, await_the_cancel, &links[i]));
    }
    test_settle();
    rouse_token_cancel(links[0].token);
    EXPECT_EQ(delivered, 1);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(delivered, LINKS);
    for (int i = 0; i < LINKS; i++)
        rouse_token_destroy(links[i].token);
}
