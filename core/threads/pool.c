#include "core/threads/pool.h"

#include <stdlib.h>

#include "platform/clock.h"
#include "rouse/clock.h"
#include "rouse/status.h"

enum { SPARE_SECONDS = 1 };

typedef struct {
    os_thread thread;
    rouse_link link;
    rouse_pool *pool;
    bool busy;
    bool left_behind; /* nobody will join it */
} worker;

rouse_pool *rouse_pool_create(size_t size, size_t most_threads) {
    rouse_pool *pool = calloc(1, size);
    if (!pool) return NULL;
    rouse_os_mutex_init(&pool->lock);
    rouse_os_condition_init(&pool->has_work);
    rouse_list_init(&pool->queue);
    rouse_list_init(&pool->workers);
    pool->most_threads = most_threads;
    pool->holders = 1;
    return pool;
}

static void let_go(rouse_pool *pool) {
    rouse_os_mutex_lock(&pool->lock);
    bool last = --pool->holders == 0;
    rouse_os_mutex_unlock(&pool->lock);
    if (!last) return;
    rouse_os_condition_destroy(&pool->has_work);
    rouse_os_mutex_destroy(&pool->lock);
    free(pool);
}

static void run_first_job(worker *self) {
    rouse_pool *pool = self->pool;
    rouse_pool_job *job = ROUSE_CONTAINER(rouse_list_take(&pool->queue), rouse_pool_job, link);
    pool->queued--;
    pool->idle--;
    self->busy = true;
    rouse_os_mutex_unlock(&pool->lock);
    job->run(job);
    rouse_os_mutex_lock(&pool->lock);
    self->busy = false;
    if (!pool->idle++) pool->all_busy_ns = rouse_os_now_ns();
    job->finish(job);
}

static void join_and_free(os_thread *thread) {
    if (!thread) return;
    rouse_os_thread_join(thread);
    free(ROUSE_CONTAINER(thread, worker, thread));
}

/* A trickle of jobs goes to each idle thread in turn, so a thread's own idle time would not tell.
 */
static bool has_thread_to_spare(const rouse_pool *pool) {
    return pool->idle > 1 && rouse_os_now_ns() - pool->all_busy_ns >= ROUSE_SEC(SPARE_SECONDS);
}

/* A thread cannot join itself, so the next to retire does that, or else the end of the run. */
static void retire_and_unlock(worker *self) {
    rouse_pool *pool = self->pool;
    rouse_list_remove(&self->link);
    pool->threads--;
    pool->idle--;
    os_thread *earlier = pool->retired;
    pool->retired = &self->thread;
    rouse_os_mutex_unlock(&pool->lock);
    join_and_free(earlier);
}

static void work(void *arg) {
    worker *self = arg;
    rouse_pool *pool = self->pool;
    rouse_os_mutex_lock(&pool->lock);
    while (!pool->ended) {
        if (pool->queued) {
            run_first_job(self);
        } else if (has_thread_to_spare(pool)) {
            retire_and_unlock(self);
            return;
        } else if (pool->idle > 1) {
            rouse_os_condition_wait_for(&pool->has_work, &pool->lock, SPARE_SECONDS * 1000);
        } else {
            rouse_os_condition_wait(&pool->has_work, &pool->lock);
        }
    }
    rouse_os_mutex_unlock(&pool->lock);
    if (!self->left_behind) return;
    free(self);
    let_go(pool);
}

static int add_worker(rouse_pool *pool) {
    worker *added = malloc(sizeof *added);
    if (!added) return ROUSE_ENOMEM;
    *added = (worker){.thread = {.run = work, .arg = added}, .pool = pool};
    int error = rouse_os_thread_start(&added->thread);
    if (error) {
        free(added);
        return error;
    }
    rouse_list_append(&pool->workers, &added->link);
    pool->all_busy_ns = rouse_os_now_ns();
    pool->threads++;
    pool->idle++;
    return 0;
}

int rouse_pool_submit(rouse_pool *pool, rouse_pool_job *job) {
    if (pool->queued >= pool->idle && pool->threads < pool->most_threads) {
        /* If the OS has no more threads to give, those that the pool has will do. */
        int error = add_worker(pool);
        if (error && !pool->threads) return error;
    }
    rouse_list_append(&pool->queue, &job->link);
    pool->queued++;
    rouse_os_condition_wake_one(&pool->has_work);
    return 0;
}

bool rouse_pool_withdraw(rouse_pool *pool, rouse_pool_job *job) {
    if (rouse_list_is_empty(&job->link)) return false;
    rouse_list_remove(&job->link);
    pool->queued--;
    return true;
}

static void leave_busy_workers_behind(rouse_pool *pool) {
    for (rouse_link *link = pool->workers.next, *next; link != &pool->workers; link = next) {
        worker *each = ROUSE_CONTAINER(link, worker, link);
        next = link->next;
        if (!each->busy) continue;
        rouse_list_remove(link);
        rouse_os_thread_detach(&each->thread);
        each->left_behind = true;
        pool->holders++;
    }
}

void rouse_pool_end(rouse_service *service) {
    rouse_pool *pool = ROUSE_CONTAINER(service, rouse_pool, service);
    rouse_os_mutex_lock(&pool->lock);
    pool->ended = true;
    leave_busy_workers_behind(pool);
    rouse_os_condition_wake_all(&pool->has_work);
    rouse_os_mutex_unlock(&pool->lock);
    for (rouse_link *link; (link = rouse_list_take(&pool->workers));)
        join_and_free(&ROUSE_CONTAINER(link, worker, link)->thread);
    join_and_free(pool->retired);
    let_go(pool);
}
