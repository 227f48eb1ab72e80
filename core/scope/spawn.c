/* Adding children to a scope. The spawner makes the stack, so that only it can fail. */
#include "core/base/detail.h"
#include "core/run/runtime.h"
#include "core/scope/remote_child.h"
#include "rouse/threads.h"

static void start_at_home(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_task *task = ROUSE_CONTAINER(mail, rouse_task, mail);
    rouse_task_start(task, task->home);
}

static int spawn_at_home(rouse_scope *scope, const char *name, rouse_task_fn fn, void *arg) {
    rouse_task *task;
    int status = rouse_task_create(rouse_here, fn, arg, &task);
    if (status) return status;
    if (name) rouse_copy_text(task->name, sizeof task->name, name);
    if (scope->scheduler == rouse_here) {
        rouse_task_start(task, scope);
    } else {
        task->home = scope;
        task->mail.deliver = start_at_home;
        rouse_mail_post(scope->scheduler, &task->mail);
    }
    return 0;
}

static int check(const char *call, const rouse_scope *scope, rouse_task_fn fn) {
    return fn ? rouse_scope_check_usable(call, scope) : rouse_fail_null(call, "fn");
}

int rouse_spawn(rouse_scope *scope, rouse_task_fn fn, void *arg) {
    int status = check("rouse_spawn", scope, fn);
    return status ? status : spawn_at_home(scope, NULL, fn, arg);
}

int rouse_spawn_named(rouse_scope *scope, const char *name, rouse_task_fn fn, void *arg) {
    int status = check("rouse_spawn_named", scope, fn);
    return status ? status : spawn_at_home(scope, name, fn, arg);
}

/* The search starts after the caller's thread, so that a tie sends the work elsewhere. */
static rouse_scheduler *least_loaded(const rouse_runtime *runtime) {
    rouse_scheduler *best = rouse_here;
    size_t least = SIZE_MAX;
    for (size_t step = 1; step <= runtime->thread_count; step++) {
        rouse_scheduler *other =
            &runtime->schedulers[(rouse_here->index + step) % runtime->thread_count];
        size_t load = atomic_load(&other->arriving_count);
        load += atomic_load_explicit(&other->task_count, memory_order_relaxed);
        if (load < least) {
            least = load;
            best = other;
        }
    }
    return best;
}

int rouse_thread_check(const char *call, size_t thread) {
    size_t count = rouse_thread_count();
    if (!count || thread < count || thread == ROUSE_ANY_THREAD) return 0;
    return rouse_fail(ROUSE_EINVAL, "%s: there is no thread %zu in a run with %zu", call, thread,
                      count);
}

int rouse_spawn_on(rouse_scope *scope, size_t thread, rouse_task_fn fn, void *arg) {
    int status = check("rouse_spawn_on", scope, fn);
    if (!status) status = rouse_thread_check("rouse_spawn_on", thread);
    if (status) return status;
    rouse_runtime *runtime = rouse_here->runtime;
    rouse_scheduler *host =
        thread == ROUSE_ANY_THREAD ? least_loaded(runtime) : &runtime->schedulers[thread];
    return host == scope->scheduler ? spawn_at_home(scope, NULL, fn, arg)
                                    : rouse_outpost_spawn(scope, host, fn, arg);
}

size_t rouse_thread_index(void) {
    return rouse_here ? rouse_here->index : 0;
}

size_t rouse_thread_count(void) {
    return rouse_here ? rouse_here->runtime->thread_count : 0;
}
