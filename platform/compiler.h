/* The few things that C11 compilers spell differently. */
#ifndef ROUSE_PLATFORM_COMPILER_H
#define ROUSE_PLATFORM_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#if defined(_MSC_VER) && !defined(__clang__)
#define ROUSE_THREAD_LOCAL __declspec(thread)
#else
#define ROUSE_THREAD_LOCAL _Thread_local
#endif

/* For a small thread-local that every call reads. In position-independent code each read is
   otherwise a call. glibc keeps room for such variables even in a library that dlopen loads, but
   little, and all our other thread-locals then go there too. So none of them may be large. */
#if defined(__GNUC__) && defined(__GLIBC__)
#define ROUSE_HOT_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) ROUSE_THREAD_LOCAL
#else
#define ROUSE_HOT_THREAD_LOCAL ROUSE_THREAD_LOCAL
#endif

/* A hint that memory will be read soon. Any address will do, NULL too. Without the empty
   asm, gcc drops a call to a function that does nothing else. */
#ifdef __GNUC__
#define ROUSE_PREFETCH(address)                                                                    \
    do {                                                                                           \
        __builtin_prefetch(address);                                                               \
        __asm__ volatile("");                                                                      \
    } while (0)
#else
#define ROUSE_PREFETCH(address) ((void)(address))
#endif

/* As ROUSE_PREFETCH, for memory that another thread has written and this one is about to. */
#if defined(__GNUC__) && defined(__x86_64__)
#define ROUSE_PREFETCH_TO_WRITE(address) __asm__ volatile("prefetchw (%0)" : : "r"(address))
#elif defined(__GNUC__)
#define ROUSE_PREFETCH_TO_WRITE(address) __builtin_prefetch(address, 1)
#else
#define ROUSE_PREFETCH_TO_WRITE(address) ((void)(address))
#endif

/* Each cache line that another thread has written takes a tenth of a microsecond to come over.
   Asked for together, they come together. */
static inline void rouse_prefetch_range_to_write(const void *start, size_t size) {
    for (size_t offset = 0; offset < size; offset += 64)
        ROUSE_PREFETCH_TO_WRITE((const char *)start + offset);
    ROUSE_PREFETCH_TO_WRITE((const char *)start + size - 1);
}

/* For the few branches that every call or switch passes, so that their usual way is a straight
 * line. */
#ifdef __GNUC__
#define ROUSE_USUALLY(condition) __builtin_expect(!!(condition), 1)
#define ROUSE_NOT_INLINED __attribute__((noinline))
#define ROUSE_ALWAYS_INLINE inline __attribute__((always_inline))
#define ROUSE_RARELY(condition) __builtin_expect(!!(condition), 0)
#else
#define ROUSE_USUALLY(condition) (condition)
#define ROUSE_NOT_INLINED
#define ROUSE_ALWAYS_INLINE inline
#define ROUSE_RARELY(condition) (condition)
#endif

/* For a function that reads what another thread may be writing, and can bear a stale value. */
#ifdef __GNUC__
#define ROUSE_RACES_ON_PURPOSE __attribute__((no_sanitize("thread"), noinline))
#else
#define ROUSE_RACES_ON_PURPOSE
#endif

/* The struct of which `pointer` is the field `member`. */
#define ROUSE_CONTAINER(pointer, type, member)                                                     \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
