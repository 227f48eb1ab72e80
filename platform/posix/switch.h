/* The bare context switch. A context is a pointer into the stack that it suspended. */
#ifndef ROUSE_PLATFORM_POSIX_SWITCH_H
#define ROUSE_PLATFORM_POSIX_SWITCH_H

#include <stddef.h>

/* A context that calls `start(arg)`, which must not return. The stack's end is 16-aligned. */
void *rouse_switch_prepare(char *stack, size_t size, void (*start)(void *arg), void *arg);

/* Suspends the caller into `*save` and resumes `context`. */
void rouse_switch(void **save, void *context);

#endif
