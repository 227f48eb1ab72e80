#include "platform/thread.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "platform/clock.h"

_Static_assert(sizeof(pthread_mutex_t) <= sizeof(os_mutex), "os_mutex is too small");
_Static_assert(sizeof(pthread_cond_t) <= sizeof(os_condition), "os_condition is too small");
_Static_assert(sizeof(pthread_t) <= sizeof((os_thread){0}.opaque), "os_thread is too small");

void rouse_os_mutex_init(os_mutex *mutex) {
    pthread_mutex_init((void *)mutex, NULL);
}

void rouse_os_mutex_destroy(os_mutex *mutex) {
    pthread_mutex_destroy((void *)mutex);
}

void rouse_os_mutex_lock(os_mutex *mutex) {
    pthread_mutex_lock((void *)mutex);
}

void rouse_os_mutex_unlock(os_mutex *mutex) {
    pthread_mutex_unlock((void *)mutex);
}

os_mutex *rouse_os_process_mutex(void) {
    static union {
        pthread_mutex_t native;
        os_mutex mutex;
    } shared = {PTHREAD_MUTEX_INITIALIZER};
    return &shared.mutex;
}

void rouse_os_condition_init(os_condition *condition) {
    pthread_cond_init((void *)condition, NULL);
}

void rouse_os_condition_destroy(os_condition *condition) {
    pthread_cond_destroy((void *)condition);
}

void rouse_os_condition_wait(os_condition *condition, os_mutex *mutex) {
    pthread_cond_wait((void *)condition, (void *)mutex);
}

void rouse_os_condition_wait_for(os_condition *condition, os_mutex *mutex, uint32_t milliseconds) {
    int64_t until_ns = rouse_os_calendar_ns() + (int64_t)milliseconds * 1000000;
    struct timespec until = {(time_t)(until_ns / 1000000000), (long)(until_ns % 1000000000)};
    pthread_cond_timedwait((void *)condition, (void *)mutex, &until);
}

void rouse_os_condition_wake_one(os_condition *condition) {
    pthread_cond_signal((void *)condition);
}

void rouse_os_condition_wake_all(os_condition *condition) {
    pthread_cond_broadcast((void *)condition);
}

static void *thread_main(void *arg) {
    os_thread *thread = arg;
    thread->run(thread->arg);
    return NULL;
}

int rouse_os_thread_start(os_thread *thread) {
    int error = pthread_create((void *)thread->opaque, NULL, thread_main, thread);
    return error == EAGAIN ? ENOMEM : error;
}

void rouse_os_thread_join(os_thread *thread) {
    pthread_join(*(pthread_t *)(void *)thread->opaque, NULL);
}

void rouse_os_thread_detach(os_thread *thread) {
    pthread_detach(*(pthread_t *)(void *)thread->opaque);
}

int rouse_os_on_fork(void (*in_child)(void)) {
    return pthread_atfork(NULL, NULL, in_child);
}
