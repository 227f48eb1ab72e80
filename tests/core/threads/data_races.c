/* ThreadSanitizer sees through fibers: it finds a race between two children, names their
   functions, and is silent once they take turns. This is built only with that sanitizer. */
#include "sync.h"

#include <stdatomic.h>

typedef struct account {
    int (*deposit)(struct account *account);
    rouse_mutex *mutex;
    rouse_channel *baton;
    atomic_int arrived, done; /* relaxed, so they order nothing in the sanitizer's eyes */
    int balance;
} account;

static void meet(atomic_int *count) {
    atomic_fetch_add_explicit(count, 1, memory_order_relaxed);
    while (atomic_load_explicit(count, memory_order_relaxed) < 2)
        test_block_thread(ROUSE_MS(1));
}

static int deposit_unguarded(account *shared) {
    shared->balance++;
    return 0;
}

static int deposit_under_mutex(account *shared) {
    REQUIRE_OK(rouse_mutex_lock(shared->mutex));
    shared->balance++;
    return rouse_mutex_unlock(shared->mutex);
}

static int deposit_with_baton(account *shared) {
    int baton;
    REQUIRE_OK(rouse_channel_recv(shared->baton, &baton));
    shared->balance++;
    return rouse_channel_send(shared->baton, &baton);
}

/* The meetings make the children overlap. One that ended before the other began could be ordered
   before it by the scheduler's own mail, and then there would be no race to find. */
static int direct_child(void *arg) {
    account *shared = arg;
    meet(&shared->arrived);
    shared->balance++;
    meet(&shared->done);
    return 0;
}

static int indirect_child(void *arg) {
    account *shared = arg;
    meet(&shared->arrived);
    int status = shared->deposit(shared);
    meet(&shared->done);
    return status;
}

static int run_two_children(void *arg) {
    account *shared = arg;
    rouse_scope *scope = test_scope();
    for (size_t thread = 1; thread <= 2; thread++)
        REQUIRE_OK(
            rouse_spawn_on(scope, thread, shared->deposit ? indirect_child : direct_child, shared));
    return rouse_scope_close(scope, 0);
}

static int deposit_twice(int (*deposit)(account *)) {
    account shared = {.deposit = deposit, .mutex = test_mutex(), .baton = test_channel(1)};
    EXPECT_OK(test_put(shared.baton, 0));
    EXPECT_OK(test_run_on(3, run_two_children, &shared));
    rouse_mutex_destroy(shared.mutex);
    rouse_channel_destroy(shared.baton);
    return shared.balance;
}

CHILD_PROCESS(direct_race) {
    deposit_twice(NULL);
}

CHILD_PROCESS(indirect_race) {
    deposit_twice(deposit_unguarded);
}

static void expect_report(const char *program, const char *function, const char *caller) {
    test_child child;
    test_run_child(program, &child);
    EXPECT(!child.timed_out && child.exit_status != 0);
    EXPECT_CONTAINS(child.output, "ThreadSanitizer: data race");
    EXPECT_CONTAINS(child.output, function);
    EXPECT_CONTAINS(child.output, caller);
}

PLAIN_CASE(a_race_between_two_children_is_caught) {
    expect_report("direct_race", "#0 direct_child", "in direct_child");
}

PLAIN_CASE(a_race_through_a_function_pointer_is_caught) {
    expect_report("indirect_race", "#0 deposit_unguarded", "#1 indirect_child");
}

/* A report would fail these through the exit status. */
PLAIN_CASE(the_same_children_are_silent_with_a_mutex) {
    EXPECT_EQ(deposit_twice(deposit_under_mutex), 2);
}

PLAIN_CASE(the_same_children_are_silent_with_a_channel) {
    EXPECT_EQ(deposit_twice(deposit_with_baton), 2);
}
