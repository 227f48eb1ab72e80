/* What a child on another thread costs. */
#include "harness.h"

/* A task keeps its name beside its stack. */
static int note_stack(void *arg) {
    *(uintptr_t *)arg = (uintptr_t)rouse_task_name();
    return 0;
}

static int spawn_in_turn(void *arg) {
    enum { CHILDREN = 100, FEW = 4 };
    (void)arg;
    uintptr_t stacks[CHILDREN];
    size_t different = 0;
    for (size_t child = 0; child < CHILDREN; child++) {
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_scope_close(scope, rouse_spawn_on(scope, 1, note_stack, &stacks[child])));
        size_t same = 0;
        while (stacks[same] != stacks[child])
            same++;
        different += same == child;
    }
    EXPECT(different <= FEW);
    return 0;
}

PLAIN_CASE(children_that_run_in_turn_on_another_thread_reuse_their_stacks) {
    test_needs_the_system();
    EXPECT_OK(rouse_run(spawn_in_turn, NULL, &(rouse_options){.threads = 2}));
}
