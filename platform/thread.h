/* Threads and locks. The storage is opaque so that callers see no OS header. */
#ifndef ROUSE_PLATFORM_THREAD_H
#define ROUSE_PLATFORM_THREAD_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t opaque[8];
} os_mutex;

void rouse_os_mutex_init(os_mutex *mutex);
void rouse_os_mutex_destroy(os_mutex *mutex);
void rouse_os_mutex_lock(os_mutex *mutex);
void rouse_os_mutex_unlock(os_mutex *mutex);
/* The one mutex that needs no init, for what the whole process shares. */
os_mutex *rouse_os_process_mutex(void);

typedef struct {
    int64_t opaque[8];
} os_condition;

void rouse_os_condition_init(os_condition *condition);
void rouse_os_condition_destroy(os_condition *condition);
/* It may return without a wake. */
void rouse_os_condition_wait(os_condition *condition, os_mutex *mutex);
/* The same, for at most about this long. */
void rouse_os_condition_wait_for(os_condition *condition, os_mutex *mutex, uint32_t milliseconds);
void rouse_os_condition_wake_one(os_condition *condition);
void rouse_os_condition_wake_all(os_condition *condition);

typedef struct {
    void (*run)(void *arg);
    void *arg;
    int64_t opaque[1];
} os_thread;

/* Calls thread->run(thread->arg) on a new thread. `thread` must last until the join. */
int rouse_os_thread_start(os_thread *thread);
void rouse_os_thread_join(os_thread *thread);
/* In place of the join, once `run` has begun. */
void rouse_os_thread_detach(os_thread *thread);

/* The calling thread's own buffer of ROUSE_DETAIL_SIZE bytes, which starts as "" and lasts until
   the thread ends. NULL if the thread has none yet and `create` is false, or if memory is short. */
char *rouse_os_thread_text(bool create);

/* Has the child of every later fork call `in_child` first, where there are forks. */
int rouse_os_on_fork(void (*in_child)(void));

#endif
