/* The seed, the lock and the report of a breach. */
#include "layer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_BREACH = 70 };

static SRWLOCK lock = SRWLOCK_INIT;
static unsigned long seed;
static uint64_t dice;
static const char *fault;

void strict_lock(void) {
    AcquireSRWLockExclusive(&lock);
}

int strict_unlock(int error) {
    ReleaseSRWLockExclusive(&lock);
    if (error) WSASetLastError(error);
    return error ? SOCKET_ERROR : 0;
}

uint32_t strict_draw(uint32_t bound) {
    dice = dice * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(((dice >> 32) * bound) >> 32);
}

int64_t strict_now_us(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (int64_t)((double)ticks.QuadPart * 1e6 / (double)per_second.QuadPart);
}

void *strict_allocate(size_t size) {
    void *block = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, size);
    if (!block) abort();
    return block;
}

void strict_release(void *block) {
    HeapFree(GetProcessHeap(), 0, block);
}

void strict_breach(const char *format, ...) {
    char text[300];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(text, sizeof text, format, values);
    va_end(values);
    (void)fflush(stdout);
    (void)fprintf(stderr, "BREACH: %s (ROUSE_STRICT_SEED=%lu)\n", text, seed);
    (void)fflush(stderr);
    TerminateProcess(GetCurrentProcess(), EXIT_BREACH);
    abort();
}

bool strict_fault(const char *name) {
    return fault && (!name || strcmp(fault, name) == 0);
}

/* A random seed goes into the environment, so that child processes share it. */
static bool choose_seed(void) {
    const char *text = getenv("ROUSE_STRICT_SEED");
    if (text && strcmp(text, "random") == 0) {
        char number[16];
        seed = (unsigned long)(strict_now_us() % 1000000000);
        (void)snprintf(number, sizeof number, "%lu", seed);
        return _putenv_s("ROUSE_STRICT_SEED", number) == 0;
    }
    char *end = "";
    seed = text && *text ? strtoul(text, &end, 10) : 1;
    return !*end;
}

static void CALLBACK never_called(void *arg, BOOLEAN timed_out) {
    (void)arg, (void)timed_out;
}

/* The thread pool's waiting thread comes and goes with the dice, which would look like a leak. */
static void keep_wait_thread(void) {
    HANDLE wait;
    if (!RegisterWaitForSingleObject(&wait, CreateEventW(NULL, TRUE, FALSE, NULL), never_called,
                                     NULL, INFINITE, WT_EXECUTEINWAITTHREAD))
        abort();
}

int __real_main(int count, char **arguments);
int __wrap_main(int count, char **arguments);

/* The arguments name the cases, so each process gets dice of its own from the one seed. */
int __wrap_main(int count, char **arguments) {
    if (!choose_seed()) {
        (void)fprintf(stderr, "ROUSE_STRICT_SEED must be a number or \"random\"\n");
        return EXIT_FAILURE;
    }
    dice = seed;
    for (int index = 1; index < count; index++)
        for (const char *letter = arguments[index]; *letter; letter++)
            dice += strict_draw(UINT32_MAX) + (uint64_t)(unsigned char)*letter;
    const char *chosen = getenv("ROUSE_STRICT_FAULT");
    fault = chosen ? _strdup(chosen) : NULL;
    /* Only the first process says so, since the output of the others may be under test. */
    if (!getenv("ROUSE_STRICT_STARTED")) {
        (void)fprintf(stderr, "ROUSE_STRICT_SEED=%lu\n", seed);
        (void)_putenv_s("ROUSE_STRICT_STARTED", "1");
    }
    keep_wait_thread();
    strict_kernel_start();
    return __real_main(count, arguments);
}
