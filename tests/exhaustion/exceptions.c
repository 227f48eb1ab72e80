/* The ways of waiting that are safe among C++ exceptions. */
#include "exceptions.h"
#include "harness.h"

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
