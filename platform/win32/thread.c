#include "platform/thread.h"

#include <process.h>
#include <windows.h>

#include "platform/compiler.h"
#include "rouse/status.h"

_Static_assert(sizeof(SRWLOCK) <= sizeof(os_mutex), "os_mutex is too small");

void rouse_os_mutex_init(os_mutex *mutex) {
    InitializeSRWLock((void *)mutex);
}

void rouse_os_mutex_destroy(os_mutex *mutex) {
    (void)mutex;
}

void rouse_os_mutex_lock(os_mutex *mutex) {
    AcquireSRWLockExclusive((void *)mutex);
}

void rouse_os_mutex_unlock(os_mutex *mutex) {
    ReleaseSRWLockExclusive((void *)mutex);
}

os_mutex *rouse_os_process_mutex(void) {
    static os_mutex mutex; /* SRWLOCK_INIT is all zero */
    return &mutex;
}

void rouse_os_condition_init(os_condition *condition) {
    InitializeConditionVariable((void *)condition);
}

void rouse_os_condition_destroy(os_condition *condition) {
    (void)condition;
}

void rouse_os_condition_wait(os_condition *condition, os_mutex *mutex) {
    SleepConditionVariableSRW((void *)condition, (void *)mutex, INFINITE, 0);
}

void rouse_os_condition_wait_for(os_condition *condition, os_mutex *mutex, uint32_t milliseconds) {
    SleepConditionVariableSRW((void *)condition, (void *)mutex, milliseconds, 0);
}

void rouse_os_condition_wake_one(os_condition *condition) {
    WakeConditionVariable((void *)condition);
}

void rouse_os_condition_wake_all(os_condition *condition) {
    WakeAllConditionVariable((void *)condition);
}

static unsigned __stdcall thread_main(void *arg) {
    os_thread *thread = arg;
    thread->run(thread->arg);
    return 0;
}

int rouse_os_thread_start(os_thread *thread) {
    uintptr_t handle = _beginthreadex(NULL, 0, thread_main, thread, 0, NULL);
    thread->opaque[0] = (int64_t)handle;
    return handle ? 0 : ERROR_NOT_ENOUGH_MEMORY;
}

void rouse_os_thread_join(os_thread *thread) {
    HANDLE handle = (HANDLE)(uintptr_t)thread->opaque[0];
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
}

void rouse_os_thread_detach(os_thread *thread) {
    CloseHandle((HANDLE)(uintptr_t)thread->opaque[0]);
}

int rouse_os_on_fork(void (*in_child)(void)) {
    (void)in_child;
    return 0;
}

char *rouse_os_thread_text(bool create) {
    static ROUSE_THREAD_LOCAL char text[ROUSE_DETAIL_SIZE];
    (void)create;
    return text;
}
