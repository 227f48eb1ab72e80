/* The spawn that takes a name, a thread and a limit together. */
#include "sync.h"

typedef struct {
    bool ran;
    size_t thread;
    char name[ROUSE_NAME_SIZE];
} sighting;

static int note_self(void *arg) {
    sighting *seen = arg;
    *seen = (sighting){.ran = true, .thread = rouse_thread_index()};
    (void)snprintf(seen->name, sizeof seen->name, "%s", rouse_task_name());
    return 0;
}

static sighting spawn_and_join(const rouse_spawn_options *options) {
    sighting seen = {0};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_scope_close(scope, rouse_spawn_with(scope, note_self, &seen, options)));
    EXPECT(seen.ran);
    return seen;
}

TASK_CASE(one_spawn_names_places_and_limits_a_child) {
    rouse_semaphore *limit = test_semaphore(1);
    for (size_t thread = 0; thread < rouse_thread_count(); thread++) {
        rouse_spawn_options options = {.name = "worker",
                                       .thread = thread ? thread : ROUSE_FIRST_THREAD,
                                       .limit = thread % 2 ? NULL : limit};
        sighting seen = spawn_and_join(&options);
        EXPECT_TEXT(seen.name, "worker");
        EXPECT_EQ(seen.thread, thread);
    }
    EXPECT_OK(rouse_semaphore_try_acquire(limit));
    EXPECT_STATUS(rouse_semaphore_try_acquire(limit), ROUSE_EAGAIN);
    rouse_semaphore_destroy(limit);
}

TASK_CASE(a_spawn_with_no_options_stays_on_the_thread_of_its_scope) {
    sighting seen = spawn_and_join(NULL);
    EXPECT_TEXT(seen.name, "");
    EXPECT_EQ(seen.thread, rouse_thread_index());
}

TASK_CASE(only_a_spawn_with_a_limit_is_refused_by_a_cancel) {
    sighting free_child = {0}, limited_child = {0};
    rouse_spawn_options options = {.limit = test_semaphore(1)};
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_OK(rouse_spawn_with(scope, note_self, &free_child, NULL));
    EXPECT_STATUS(rouse_spawn_with(scope, note_self, &limited_child, &options), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(free_child.ran && !limited_child.ran);
    rouse_semaphore_destroy(options.limit);
}

TASK_CASE(a_spawn_with_bad_options_starts_nothing) {
    sighting seen = {0};
    rouse_scope *scope = test_scope();
    rouse_spawn_options options = {.thread = rouse_thread_count()};
    EXPECT_STATUS(rouse_spawn_with(scope, note_self, &seen, &options), ROUSE_EINVAL);
    EXPECT_DETAIL("no thread");
    EXPECT_STATUS(rouse_spawn_with(scope, NULL, NULL, NULL), ROUSE_EINVAL);
    struct {
        rouse_spawn_options known;
        size_t from_the_future;
    } newer = {.from_the_future = 1};
    EXPECT_STATUS(rouse_spawn_sized(scope, note_self, &seen, &newer.known, sizeof newer),
                  ROUSE_EINVAL);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(!seen.ran);
}
