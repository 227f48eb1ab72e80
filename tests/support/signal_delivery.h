/* Signals for the test's own process, and no other. */
#ifndef TEST_SIGNAL_DELIVERY_H
#define TEST_SIGNAL_DELIVERY_H

#include <signal.h>

#include "system.h"

#ifdef _WIN32
/* GenerateConsoleCtrlEvent would reach every process on the console. This is how the system
   delivers an event to one: CtrlRoutine, on a new thread. */
static inline HANDLE test_start_console_event(int number) {
    FARPROC routine = GetProcAddress(GetModuleHandleA("kernel32"), "CtrlRoutine");
    REQUIRE(routine);
    uintptr_t event = number == SIGINT ? CTRL_BREAK_EVENT : CTRL_CLOSE_EVENT;
    HANDLE thread = CreateThread(NULL, 0, (LPTHREAD_START_ROUTINE)(void (*)(void))routine,
                                 (void *)event, 0, NULL);
    REQUIRE(thread);
    return thread;
}
#endif

/* SIGINT or SIGTERM, or on Windows the console's event that stands for it. */
static inline void test_deliver_signal(int number) {
#ifdef _WIN32
    REQUIRE(CloseHandle(test_start_console_event(number)));
#else
    REQUIRE(kill(getpid(), number) == 0);
#endif
}

/* The same for SIGINT, but its handler has run when this returns. */
static inline void test_deliver_interrupt_now(void) {
#ifdef _WIN32
    HANDLE thread = test_start_console_event(SIGINT);
    REQUIRE(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread));
#else
    REQUIRE(raise(SIGINT) == 0);
#endif
}

#endif
