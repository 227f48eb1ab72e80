/* Setting a run up and taking it down. */
#include "core/run/runtime.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/base/latch.h"
#include "core/run/roster.h"
#include "core/run/watchdog.h"
#include "core/scope/child.h"
#include "core/scope/scope_pool.h"
#include "core/threads/handle.h"
#include "platform/simulator.h"

/* Its status goes to the runtime, not the root scope, so that rouse_run returns it untouched. */
static int run_main(void *arg) {
    rouse_runtime *runtime = arg;
    runtime->status = runtime->main(runtime->main_arg);
    if (!runtime->deadlocked)
        rouse_copy_text(runtime->detail, sizeof runtime->detail, rouse_error_detail());
    return 0;
}

static void on_finish(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)mail;
    scheduler->finished = true;
}

static void init_scheduler(rouse_runtime *runtime, size_t index, const rouse_options *options) {
    rouse_scheduler *scheduler = &runtime->group.schedulers[index];
    scheduler->group = &runtime->group;
    scheduler->index = index;
    scheduler->virtual_clock = options->flags & ROUSE_VIRTUAL_CLOCK;
    scheduler->virtual_now_ns = rouse_os_now_ns();
    scheduler->shuffles = options->shuffle_seed;
    scheduler->random_state = options->shuffle_seed + index;
    scheduler->trim_scopes = rouse_scope_pool_trim;
    rouse_pace_init(scheduler);
    scheduler->finish_mail.deliver = on_finish;
    rouse_list_init(&scheduler->remote_children);
    rouse_list_init(&scheduler->handles);
    rouse_os_mutex_init(&scheduler->mailbox.sleep_lock);
    rouse_task_pool_init(scheduler, options->stack_size, rouse_child_run);
}

/* How a new thread tells the one that started it whether it can run tasks. */
typedef struct {
    rouse_scheduler *scheduler;
    rouse_latch answered;
    int error;
} launch;

static void run_thread(void *arg) {
    launch *started = arg;
    rouse_scheduler *scheduler = rouse_here = started->scheduler;
    int error = rouse_os_fiber_enter(&scheduler->loop);
    started->error = error;
    rouse_latch_open(&started->answered);
    if (error) return;

    rouse_scheduler_loop(scheduler);
    /* Windows may cancel a thread's I/O as it exits, so its sockets leave the back end first. */
    rouse_handles_hand_over_all(scheduler);
    if (scheduler->before_thread_exit) scheduler->before_thread_exit();
    rouse_os_fiber_leave(&scheduler->loop);
}

static int start_thread(rouse_scheduler *scheduler) {
    launch started = {.scheduler = scheduler};
    rouse_latch_init(&started.answered);
    scheduler->thread = (os_thread){.run = run_thread, .arg = &started};
    int error = rouse_os_thread_start(&scheduler->thread);
    if (error) rouse_latch_open(&started.answered); /* no thread will */
    rouse_latch_pass(&started.answered);
    if (started.error) rouse_os_thread_join(&scheduler->thread);
    return error ? error : started.error;
}

static int start_threads(rouse_runtime *runtime) {
    const io_backend_type *type = runtime->group.schedulers[0].backend->type;
    for (; runtime->started_count < runtime->group.count; runtime->started_count++) {
        rouse_scheduler *scheduler = &runtime->group.schedulers[runtime->started_count];
        int error = type->create(&scheduler->backend);
        if (!error) error = start_thread(scheduler);
        if (error) return rouse_fail_os(error, "starting scheduler %zu", scheduler->index);
    }
    return 0;
}

/* Mail can still be going round, such as an abandoned snapshot. And as long as a scheduler owns a
   handle, a thread outside the run may post the close of it, so the handles have to go first. */
static void deliver_last_mail(rouse_runtime *runtime) {
    for (bool found = true; found;) {
        found = false;
        for (size_t index = 0; index < runtime->group.count; index++) {
            rouse_here = &runtime->group.schedulers[index];
            rouse_handles_hand_over_all(rouse_here);
            found |= rouse_mailbox_has_mail(&rouse_here->mailbox);
            rouse_mail_deliver_all(rouse_here);
        }
    }
}

static void destroy(rouse_runtime *runtime) {
    rouse_roster_remove(runtime);
    rouse_scheduler *outer = rouse_here;
    for (size_t index = 1; index < runtime->started_count; index++)
        rouse_mail_post(&runtime->group.schedulers[index],
                        &runtime->group.schedulers[index].finish_mail);
    for (size_t index = 1; index < runtime->started_count; index++)
        rouse_os_thread_join(&runtime->group.schedulers[index].thread);
    rouse_services_end(&runtime->group.services);
    deliver_last_mail(runtime);
    rouse_watchdog_stop(runtime->watchdog); /* a report may have been waiting for that mail */
    /* A thread outside the run may have posted the cancel that ended it, and still hold this. */
    rouse_os_mutex_lock(&runtime->group.routes_lock);
    rouse_os_mutex_unlock(&runtime->group.routes_lock);
    rouse_os_mutex_destroy(&runtime->group.routes_lock);
    for (size_t index = 0; index < runtime->group.count; index++) {
        rouse_scheduler *scheduler = rouse_here = &runtime->group.schedulers[index];
        rouse_mailbox_destroy(&scheduler->mailbox);
        if (scheduler->backend) scheduler->backend->type->destroy(scheduler->backend);
        if (scheduler->simulation) rouse_simulation_end(scheduler->simulation);
        rouse_task_pool_trim(scheduler, 0, SIZE_MAX);
        rouse_scope_pool_trim(scheduler, 0, SIZE_MAX);
    }
    rouse_here = outer;
    rouse_os_mutex_destroy(&runtime->group.unmap_lock);
    free(runtime->group.schedulers);
    free(runtime);
}

/* Tasks that never ended still use their stacks, scopes and streams, so nothing can be freed. */
static void abandon(rouse_runtime *runtime) {
    rouse_roster_remove(runtime);
    rouse_watchdog_stop(runtime->watchdog);
}

/* A forked child shares the back end's kernel objects, and by using them would take its parent's
   events and timer. So it counts as outside the run. */
static void leave_run(void) {
    rouse_here = NULL;
    rouse_roster_forget_all();
}

static bool watch_for_forks(void) {
    static atomic_bool watching; /* two first runs may both register, which does no harm */
    if (!watching && !rouse_os_on_fork(leave_run)) watching = true;
    return watching;
}

static rouse_runtime *create(const rouse_options *options) {
    rouse_runtime *runtime = calloc(1, sizeof *runtime);
    rouse_scheduler *schedulers = calloc(options->threads, sizeof *schedulers);
    if (!runtime || !schedulers) {
        free(runtime);
        free(schedulers);
        return NULL;
    }
    runtime->group.schedulers = schedulers;
    runtime->group.count = options->threads;
    runtime->started_count = 1;
    rouse_services_init(&runtime->group.services);
    rouse_os_mutex_init(&runtime->group.unmap_lock);
    rouse_os_mutex_init(&runtime->group.routes_lock);
    runtime->group.virtual_idle = options->virtual_idle;
    runtime->group.deadlock_alarm.mail.deliver = rouse_runtime_on_deadlock;
    for (size_t index = 0; index < options->threads; index++)
        init_scheduler(runtime, index, options);
    rouse_scope_init(&runtime->root, schedulers, SCOPE_ROOT);
    return runtime;
}

int rouse_runtime_start(rouse_runtime **runtime, const rouse_options *options, io_backend *first,
                        rouse_task_fn fn, void *arg) {
    rouse_caller_set_finder(rouse_task_find_caller);
    rouse_runtime *created = watch_for_forks() ? create(options) : NULL;
    if (!created) {
        first->type->destroy(first);
        return rouse_fail(ROUSE_ENOMEM, "no memory for %zu schedulers", options->threads);
    }
    created->group.schedulers[0].backend = first;
    if (first->type == &rouse_io_sim)
        rouse_simulation_init(&created->simulation, created->group.schedulers,
                              options->shuffle_seed, options->flags & ROUSE_WINDOWS_RULES);
    created->main = fn;
    created->main_arg = arg;
    rouse_task *task = NULL;
    int status = start_threads(created);
    if (!status) status = rouse_watchdog_start(created, options);
    if (!status) status = rouse_task_create(created->group.schedulers, run_main, created, &task);
    if (status) {
        destroy(created);
        return status;
    }
    rouse_copy_text(task->name, sizeof task->name, "main");
    rouse_scheduler *outer = rouse_here; /* a guest may be started from a task of another run */
    rouse_here = created->group.schedulers;
    rouse_child_start(task, &created->root);
    rouse_here = outer;
    rouse_roster_add(created);
    *runtime = created;
    return 0;
}

int rouse_runtime_finish(rouse_runtime *runtime) {
    int status = runtime->deadlocked ? ROUSE_EDEADLOCK : runtime->status;
    rouse_fail(status, "%s", runtime->detail);
    if (runtime->simulation.is_abandoned)
        abandon(runtime);
    else
        destroy(runtime);
    return status;
}
