#include "rouse/mutex.h"

#include "core/base/detail.h"
#include "core/sched/task.h"
#include "core/sync/exchange.h"

/* The exchange has one empty item while the mutex is free. */
struct rouse_mutex {
    rouse_exchange exchange;
    _Atomic(rouse_task *) holder; /* a task only ever asks whether this is itself */
    uint64_t holder_generation;
};

int rouse_mutex_create(rouse_mutex **mutex) {
    if (!mutex) return rouse_fail_null(__func__, "mutex");
    *mutex = rouse_exchange_create(__func__, sizeof **mutex, 0, 1);
    if (!*mutex) return ROUSE_ENOMEM;
    (*mutex)->exchange.count = 1;
    return 0;
}

static bool is_held_by(rouse_mutex *mutex, const rouse_task *task) {
    return task && atomic_load_explicit(&mutex->holder, memory_order_relaxed) == task &&
           mutex->holder_generation == task->generation;
}

static int take(rouse_mutex *mutex, bool waits, const char *call) {
    if (!mutex) return rouse_fail_null(call, "mutex");
    rouse_task *task = rouse_current_task();
    if (!task) return rouse_fail_outside(call);
    if (is_held_by(mutex, task))
        return rouse_fail(ROUSE_EMISUSE, "%s: this task holds the mutex already", call);
    int status = waits ? rouse_exchange_wait(&mutex->exchange, EXCHANGE_RECEIVE, NULL, call)
                       : rouse_exchange_try(&mutex->exchange, EXCHANGE_RECEIVE, NULL, call);
    if (status) return status;
    mutex->holder_generation = task->generation;
    atomic_store_explicit(&mutex->holder, task, memory_order_relaxed);
    return 0;
}

int rouse_mutex_lock(rouse_mutex *mutex) {
    return take(mutex, true, __func__);
}

int rouse_mutex_try_lock(rouse_mutex *mutex) {
    return take(mutex, false, __func__);
}

int rouse_mutex_unlock(rouse_mutex *mutex) {
    if (!mutex) return rouse_fail_null(__func__, "mutex");
    if (!is_held_by(mutex, rouse_current_task()))
        return rouse_fail(ROUSE_EMISUSE, "%s: the caller does not hold the mutex", __func__);
    atomic_store_explicit(&mutex->holder, NULL, memory_order_relaxed);
    return rouse_exchange_attempt(&mutex->exchange, EXCHANGE_SEND, NULL);
}

void rouse_mutex_destroy(rouse_mutex *mutex) {
    if (mutex) rouse_exchange_destroy(&mutex->exchange);
}
