/* Win32 fibers. Windows owns their stacks, and guards and commits them as it does a thread's. */
#include "platform/fiber.h"

#include <stdlib.h>
#include <windows.h>

#define FIRST_COMMIT_SIZE 8192

/* Returning from here would end the thread. */
static void WINAPI fiber_main(void *arg) {
    os_fiber *self = arg;
    for (;;)
        SwitchToFiber(self->job(self)->context);
}

int rouse_os_fiber_create(os_fiber_kind *kind, os_fiber **fiber) {
    os_fiber *created = calloc(1, kind->record_size);
    if (!created) return ERROR_NOT_ENOUGH_MEMORY;
    created->job = kind->job;
    /* Windows takes its guard pages out of the reserve, which it rounds to 64 KiB anyway. */
    size_t reserve_size = kind->stack_size + (size_t)64 * 1024;
    created->context = CreateFiberEx(FIRST_COMMIT_SIZE, reserve_size, FIBER_FLAG_FLOAT_SWITCH,
                                     fiber_main, created);
    if (!created->context) {
        free(created);
        return ERROR_NOT_ENOUGH_MEMORY;
    }
    *fiber = created;
    return 0;
}

void rouse_os_fiber_destroy(os_fiber *fiber) {
    DeleteFiber(fiber->context);
    free(fiber);
}

/* GCC 12 takes the read of the thread's block, through the GS segment, for a null pointer. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif

int rouse_os_fiber_enter(os_fiber *self) {
    self->converted_thread = !IsThreadAFiber();
    self->context = self->converted_thread ? ConvertThreadToFiberEx(NULL, FIBER_FLAG_FLOAT_SWITCH)
                                           : GetCurrentFiber();
    return self->context ? 0 : (int)GetLastError();
}

void rouse_os_fiber_leave(os_fiber *self) {
    if (self->converted_thread) ConvertFiberToThread();
}

void rouse_os_fiber_switch(os_fiber *from, os_fiber *to) {
    (void)from;
    SwitchToFiber(to->context);
}
