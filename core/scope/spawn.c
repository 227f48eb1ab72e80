#include "core/scope/spawn.h"
#include "core/base/detail.h"
#include "core/scope/child.h"
#include "core/scope/remote_child.h"
#include "rouse/threads.h"

static void start_at_home(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_task *task = ROUSE_CONTAINER(mail, rouse_task, mail);
    rouse_child_start(task, task->home);
}

static inline int spawn_at_home(rouse_scope *scope, const char *name, rouse_task_fn fn, void *arg) {
    rouse_task *task;
    int status = rouse_task_create(rouse_here, fn, arg, &task);
    if (status) return status;
    if (name) rouse_copy_text(task->name, sizeof task->name, name);
    if (scope->scheduler == rouse_here) {
        rouse_child_start(task, scope);
    } else {
        task->home = scope;
        task->mail.deliver = start_at_home;
        rouse_mail_post(scope->scheduler, &task->mail);
    }
    return 0;
}

/* The search starts after the caller's thread, so that a tie sends the work elsewhere. */
static rouse_scheduler *least_loaded(const rouse_scheduler_group *group) {
    rouse_scheduler *best = rouse_here;
    size_t least = SIZE_MAX;
    for (size_t step = 1; step <= group->count; step++) {
        rouse_scheduler *other = &group->schedulers[(rouse_here->index + step) % group->count];
        size_t load = atomic_load(&other->arriving_count);
        load += atomic_load_explicit(&other->task_count, memory_order_relaxed);
        if (load < least) {
            least = load;
            best = other;
        }
    }
    return best;
}

static inline int check(const char *call, const rouse_scope *scope, rouse_task_fn fn) {
    return fn ? rouse_scope_check_usable(call, scope) : rouse_fail_null(call, "fn");
}

int rouse_spawn_check(const char *call, const rouse_scope *scope, const size_t *thread,
                      rouse_task_fn fn) {
    int status = check(call, scope, fn);
    if (status || !thread || *thread == ROUSE_ANY_THREAD || *thread < rouse_here->group->count)
        return status;
    return rouse_fail(ROUSE_EINVAL, "%s: there is no thread %zu in a run with %zu", call, *thread,
                      rouse_here->group->count);
}

int rouse_spawn_checked(rouse_scope *scope, const size_t *thread, const char *name,
                        rouse_task_fn fn, void *arg) {
    const rouse_scheduler_group *group = rouse_here->group;
    rouse_scheduler *host = scope->scheduler;
    if (thread)
        host = *thread == ROUSE_ANY_THREAD ? least_loaded(group) : &group->schedulers[*thread];
    return host == scope->scheduler ? spawn_at_home(scope, name, fn, arg)
                                    : rouse_remote_child_spawn(scope, host, name, fn, arg);
}

static ROUSE_NOT_INLINED int check_and_spawn(rouse_scope *scope, rouse_task_fn fn, void *arg) {
    int status = check("rouse_spawn", scope, fn);
    return status ? status : spawn_at_home(scope, NULL, fn, arg);
}

/* The usual spawn, into an open scope of this thread and from the pool, calls nothing. */
int rouse_spawn(rouse_scope *scope, rouse_task_fn fn, void *arg) {
    rouse_scheduler *here = rouse_here;
    if (ROUSE_RARELY(!fn || !scope || scope->scheduler != here || !scope->owner || !here->current ||
                     !here->spare_tasks))
        return check_and_spawn(scope, fn, arg);
    return spawn_at_home(scope, NULL, fn, arg);
}

int rouse_spawn_named(rouse_scope *scope, const char *name, rouse_task_fn fn, void *arg) {
    int status = check("rouse_spawn_named", scope, fn);
    return status ? status : spawn_at_home(scope, name, fn, arg);
}

int rouse_spawn_on(rouse_scope *scope, size_t thread, rouse_task_fn fn, void *arg) {
    int status = rouse_spawn_check("rouse_spawn_on", scope, &thread, fn);
    return status ? status : rouse_spawn_checked(scope, &thread, NULL, fn, arg);
}
