/* The few things that C11 compilers spell differently. */
#ifndef ROUSE_PLATFORM_COMPILER_H
#define ROUSE_PLATFORM_COMPILER_H

#include <stddef.h>

#if defined(_MSC_VER) && !defined(__clang__)
#define ROUSE_THREAD_LOCAL __declspec(thread)
#else
#define ROUSE_THREAD_LOCAL _Thread_local
#endif

/* The struct of which `pointer` is the field `member`. */
#define ROUSE_CONTAINER(pointer, type, member)                                                     \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
