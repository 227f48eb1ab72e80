/* The ways of waiting that are safe among C++ exceptions, and those that are not. */
#include "exceptions.h"
#include "harness.h"

/* Microsoft's runtime is not bound to the Itanium ABI's state for each thread, nor to its words. */
static void skip_on_microsofts_runtime(void) {
#ifdef _MSC_VER
    test_skip("this shows what the C++ runtimes of GCC and Clang do");
#endif
}

static void expect_each_catches_its_own(const rouse_task_fn tasks[3]) {
    /* The first to wait is not the last to wake, so the waits do not nest. */
    thrower throwers[] = {{1, ROUSE_MS(2), 0}, {2, ROUSE_MS(3), 0}, {3, ROUSE_MS(1), 0}};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(throwers); i++)
        REQUIRE_OK(rouse_spawn(scope, tasks[i], &throwers[i]));
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t i = 0; i < COUNT_OF(throwers); i++)
        EXPECT_EQ(throwers[i].caught, throwers[i].thrown);
}

VIRTUAL_CASE(tasks_may_wait_inside_a_try_block) {
    expect_each_catches_its_own((rouse_task_fn[]){wait_in_try, wait_in_try, wait_in_try});
}

VIRTUAL_CASE(tasks_may_keep_an_exception_across_a_wait) {
    expect_each_catches_its_own(
        (rouse_task_fn[]){wait_after_catch, wait_after_catch, wait_after_catch});
}

VIRTUAL_CASE(one_task_of_a_thread_may_wait_inside_a_catch_block) {
    expect_each_catches_its_own((rouse_task_fn[]){wait_in_catch, wait_after_catch, wait_in_try});
}

VIRTUAL_CASE(two_tasks_that_wait_inside_catch_blocks_get_each_others_exceptions) {
    skip_on_microsofts_runtime();
    thrower first = {1, ROUSE_MS(1), 0}, second = {2, ROUSE_MS(2), 0};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, wait_in_catch, &first));
    REQUIRE_OK(rouse_spawn(scope, wait_in_catch, &second));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(first.caught, second.thrown);
    EXPECT_EQ(second.caught, first.thrown);
}

VIRTUAL_CASE(a_wait_during_unwinding_shows_its_exception_to_other_tasks) {
    skip_on_microsofts_runtime();
    thrower unwinding = {1, ROUSE_MS(2), 0};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, wait_while_unwinding, &unwinding));
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_EQ(count_uncaught_exceptions(), 1);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(unwinding.caught, unwinding.thrown);
}

CHILD_PROCESS(throws_out_of_a_task) {
    EXPECT_OK(test_run(throw_and_leave, &(thrower){0}));
}

PLAIN_CASE(an_exception_that_leaves_a_task_ends_the_process) {
    skip_on_microsofts_runtime();
    EXPECT_ABORT(throws_out_of_a_task, "terminat");
}
