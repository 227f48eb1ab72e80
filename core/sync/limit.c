/* Children that each hold a permit. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "rouse/semaphore.h"
#include "rouse/threads.h"

typedef struct {
    rouse_semaphore *limit;
    rouse_task_fn fn;
    void *arg;
} limited_child;

static int run_with_permit(void *arg) {
    limited_child child = *(limited_child *)arg;
    free(arg);
    int status = child.fn(child.arg);
    rouse_semaphore_release(child.limit);
    return status;
}

/* With NULL for `thread` the child stays on the scope's. */
static int spawn_with_permit(const char *call, rouse_scope *scope, const size_t *thread,
                             limited_child child) {
    const char *missing = !scope ? "scope" : !child.limit ? "limit" : !child.fn ? "fn" : NULL;
    if (missing) return rouse_fail_null(call, missing);
    int status = rouse_scope_check_usable(call, scope);
    if (!status && thread) status = rouse_thread_check(call, *thread);
    if (status) return status;
    limited_child *copy = malloc(sizeof *copy);
    if (!copy) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", call);
    *copy = child;
    status = rouse_semaphore_acquire(child.limit);
    if (!status) {
        status = thread ? rouse_spawn_on(scope, *thread, run_with_permit, copy)
                        : rouse_spawn(scope, run_with_permit, copy);
        if (status) rouse_semaphore_release(child.limit);
    }
    if (status) free(copy);
    return status;
}

int rouse_spawn_limited(rouse_scope *scope, rouse_semaphore *limit, rouse_task_fn fn, void *arg) {
    return spawn_with_permit(__func__, scope, NULL, (limited_child){limit, fn, arg});
}

int rouse_spawn_limited_on(rouse_scope *scope, size_t thread, rouse_semaphore *limit,
                           rouse_task_fn fn, void *arg) {
    return spawn_with_permit(__func__, scope, &thread, (limited_child){limit, fn, arg});
}
