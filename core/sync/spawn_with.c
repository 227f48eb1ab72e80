/* The spawn with options. It is in this layer because one option is a semaphore. */
#include "rouse/spawn.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/base/options.h"
#include "core/scope/scope_pool.h"
#include "core/scope/spawn.h"
#include "core/sync/inner_waits.h"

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
                             const char *name, limited_child child) {
    const char *missing = !scope ? "scope" : !child.limit ? "limit" : !child.fn ? "fn" : NULL;
    if (missing) return rouse_fail_null(call, missing);
    int status = rouse_spawn_check(call, scope, thread, child.fn);
    if (status) return status;
    limited_child *copy = malloc(sizeof *copy);
    if (!copy) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", call);
    *copy = child;
    rouse_held_scope held = rouse_scope_hold(scope);
    status = rouse_semaphore_acquire_in(child.limit, call);
    bool is_open = rouse_scope_let_go(held);
    if (!status) {
        status = is_open ? rouse_spawn_checked(scope, thread, name, run_with_permit, copy)
                         : rouse_fail(ROUSE_EMISUSE, "%s: the scope is closed", call);
        if (status) rouse_semaphore_release(child.limit);
    }
    if (status) free(copy);
    return status;
}

int rouse_spawn_limited(rouse_scope *scope, rouse_semaphore *limit, rouse_task_fn fn, void *arg) {
    return spawn_with_permit(__func__, scope, NULL, NULL, (limited_child){limit, fn, arg});
}

int rouse_spawn_limited_on(rouse_scope *scope, size_t thread, rouse_semaphore *limit,
                           rouse_task_fn fn, void *arg) {
    return spawn_with_permit(__func__, scope, &thread, NULL, (limited_child){limit, fn, arg});
}

int rouse_spawn_sized(rouse_scope *scope, rouse_task_fn fn, void *arg,
                      const rouse_spawn_options *options, size_t options_size) {
    static const char call[] = "rouse_spawn_with";
    rouse_spawn_options own;
    int status = rouse_options_copy(call, &own, sizeof own, options, options_size);
    if (status) return status;
    size_t number = own.thread == ROUSE_FIRST_THREAD ? 0 : own.thread;
    const size_t *thread = own.thread ? &number : NULL;
    if (own.limit)
        return spawn_with_permit(call, scope, thread, own.name,
                                 (limited_child){own.limit, fn, arg});
    status = rouse_spawn_check(call, scope, thread, fn);
    return status ? status : rouse_spawn_checked(scope, thread, own.name, fn, arg);
}
