#include "rouse/blocking.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/sched/simulation.h"
#include "core/scope/wait.h"
#include "core/threads/pool.h"

/* On the heap, because an abandoned one outlives its caller. */
typedef struct {
    rouse_pool_job job;
    rouse_waiter *waiter; /* under the lock; NULL once it is abandoned */
    rouse_pool *pool;
    rouse_task_fn fn;
    void *arg;
    bool abandonable;
    void (*release)(void *arg);

    atomic_bool cancelled;
    bool returned; /* under the lock: too late to abandon it */
    int status;
    char detail[ROUSE_DETAIL_SIZE];
} blocking_call;

typedef struct {
    rouse_waiter waiter;
    blocking_call *call; /* NULL once it is abandoned */
} caller;

static ROUSE_THREAD_LOCAL blocking_call *current_call;

static rouse_service *create_pool(void) {
    rouse_pool *pool = rouse_pool_create(sizeof *pool, ROUSE_BLOCKING_THREADS);
    return pool ? &pool->service : NULL;
}

static const rouse_service_type blocking_service = {create_pool, rouse_pool_end};

static void run_call(rouse_pool_job *job) {
    blocking_call *call = ROUSE_CONTAINER(job, blocking_call, job);
    rouse_detail_clear();
    current_call = call;
    call->status = call->fn(call->arg);
    current_call = NULL;
    if (call->status) rouse_copy_text(call->detail, sizeof call->detail, rouse_error_detail());

    rouse_os_mutex_lock(&call->pool->lock);
    call->returned = true;
    bool abandoned = !call->waiter;
    rouse_os_mutex_unlock(&call->pool->lock);
    if (abandoned && call->release) call->release(call->arg);
}

static void finish_call(rouse_pool_job *job) {
    blocking_call *call = ROUSE_CONTAINER(job, blocking_call, job);
    if (call->waiter)
        rouse_wake(call->waiter, call->status);
    else
        free(call);
}

static bool withdraw(rouse_waiter *waiter) {
    caller *self = ROUSE_CONTAINER(waiter, caller, waiter);
    blocking_call *call = self->call;
    rouse_pool *pool = call->pool;
    rouse_os_mutex_lock(&pool->lock);
    call->cancelled = true;
    bool withdrawn = rouse_pool_withdraw(pool, &call->job);
    if (!withdrawn && call->abandonable && !call->returned) {
        call->waiter = NULL;
        self->call = NULL;
        withdrawn = true;
    }
    rouse_os_mutex_unlock(&pool->lock);
    return withdrawn;
}

static int submit_and_park(const char *name, caller *self) {
    blocking_call *call = self->call;
    rouse_waiter_init(&self->waiter, name, withdraw);
    self->waiter.external = true;
    call->waiter = &self->waiter;
    rouse_os_mutex_lock(&call->pool->lock);
    int error = rouse_pool_submit(call->pool, &call->job);
    rouse_os_mutex_unlock(&call->pool->lock);
    if (error) return rouse_fail_os(error, "%s: starting a thread", name);
    int status = rouse_park(&self->waiter);
    if (!status || status == ROUSE_ECANCELED) return status;
    return rouse_fail(status, "%s", *call->detail ? call->detail : rouse_strerror(status));
}

static int offload(const char *name, rouse_task_fn fn, void *arg, bool abandonable,
                   void (*release)(void *arg)) {
    if (!fn) return rouse_fail_null(name, "fn");
    caller self = {0};
    bool abandoned = false;
    int status = rouse_call_begin(name);
    if (!status) status = rouse_refuse_if_simulated(name);
    rouse_service *service = status ? NULL : rouse_service_get(&blocking_service);
    if (service && (self.call = malloc(sizeof *self.call))) {
        *self.call = (blocking_call){.job = {.run = run_call, .finish = finish_call},
                                     .pool = ROUSE_CONTAINER(service, rouse_pool, service),
                                     .fn = fn,
                                     .arg = arg,
                                     .abandonable = abandonable,
                                     .release = release};
        status = submit_and_park(name, &self);
        abandoned = !self.call;
        free(self.call);
    } else if (!status) {
        status = rouse_fail_os(ROUSE_ENOMEM, "%s", name);
    }
    if (status == ROUSE_ECANCELED && !abandoned && release) release(arg);
    return rouse_call_end(status);
}

int rouse_call_blocking(rouse_task_fn fn, void *arg) {
    return offload("rouse_call_blocking", fn, arg, false, NULL);
}

int rouse_call_abandonable(rouse_task_fn fn, void *arg, void (*release)(void *arg)) {
    return offload("rouse_call_abandonable", fn, arg, true, release);
}

bool rouse_blocking_is_cancelled(void) {
    return current_call && current_call->cancelled;
}
