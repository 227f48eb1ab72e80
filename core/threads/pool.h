/* Threads for work that blocks. A job may be abandoned, so a pool can outlive its run: the last
 * thread to leave frees it. Threads start as they are needed, and all but one end again once the
 * pool has had some to spare for a second. */
#ifndef ROUSE_CORE_THREADS_POOL_H
#define ROUSE_CORE_THREADS_POOL_H

#include "core/sched/service.h"
#include "platform/list.h"

typedef struct rouse_pool_job rouse_pool_job;

struct rouse_pool_job {
    rouse_link link; /* in the queue */
    /* Both are called on a thread of the pool, `run` without the lock and then `finish` with it. */
    void (*run)(rouse_pool_job *job);
    void (*finish)(rouse_pool_job *job);
};

typedef struct {
    rouse_service service;
    os_mutex lock; /* its owner keeps its own state under it too */
    os_condition has_work;
    rouse_link queue, workers;
    size_t most_threads, threads, idle, queued;
    int64_t all_busy_ns; /* when it last had no thread to spare */
    os_thread *retired;  /* the last thread to end for lack of work, which is yet to be joined */
    size_t holders;      /* the run, and each thread that it left behind */
    bool ended;
} rouse_pool;

/* For a service type. The pool is the start of a zeroed block of `size` bytes. */
rouse_pool *rouse_pool_create(size_t size, size_t most_threads);
/* Joins the idle threads, and leaves the others to finish their abandoned jobs. */
void rouse_pool_end(rouse_service *service);

/* Hold the lock for these two. Submit gives a platform error if no thread can be started. */
int rouse_pool_submit(rouse_pool *pool, rouse_pool_job *job);
/* False if a thread has taken the job. */
bool rouse_pool_withdraw(rouse_pool *pool, rouse_pool_job *job);

#endif
