/* Preloaded into an echo server, this counts its I/O system calls and its allocations. A tracer
 * would slow the server down, which lets more events share each wait and flatters the count. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

static bench_counts before_start, *counts = &before_start;

__attribute__((constructor)) static void map_counts(void) {
    const char *path = getenv("BENCH_COUNTS");
    MUST(path);
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    MUST(counts != MAP_FAILED);
}

/* Every argument of these calls travels in a register, so one prototype serves them all. */
#define COUNT(name, number, fifth, sixth)                                                          \
    long counted_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);            \
    long counted_##name(long a, long b, long c, long d, long e, long f) {                          \
        (void)e, (void)f;                                                                          \
        counts->replies += (number) == SYS_sendto || (number) == SYS_write;                        \
        counts->system_calls++;                                                                    \
        return syscall(number, a, b, c, d, fifth, sixth);                                          \
    }

COUNT(read, SYS_read, 0L, 0L)
COUNT(write, SYS_write, 0L, 0L)
COUNT(writev, SYS_writev, 0L, 0L)
COUNT(recv, SYS_recvfrom, 0L, 0L)
COUNT(send, SYS_sendto, 0L, 0L)
COUNT(epoll_ctl, SYS_epoll_ctl, 0L, 0L)
COUNT(epoll_wait, SYS_epoll_pwait, 0L, 0L)
COUNT(epoll_pwait, SYS_epoll_pwait, e, 8L)
COUNT(timerfd_settime, SYS_timerfd_settime, 0L, 0L)

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *counted_malloc(size_t size) __asm__("malloc");
void *counted_malloc(size_t size) {
    counts->allocations++;
    return __libc_malloc(size);
}

void *counted_calloc(size_t count, size_t size) __asm__("calloc");
void *counted_calloc(size_t count, size_t size) {
    counts->allocations++;
    return __libc_calloc(count, size);
}

void *counted_realloc(void *block, size_t size) __asm__("realloc");
void *counted_realloc(void *block, size_t size) {
    counts->allocations++;
    return __libc_realloc(block, size);
}
