/* Tells ASan, TSan and Valgrind about fibers. In a plain build a switch pays nothing for it. */
#ifndef ROUSE_PLATFORM_POSIX_ANNOTATE_H
#define ROUSE_PLATFORM_POSIX_ANNOTATE_H

#include "platform/fiber.h"

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#define WITH_ASAN
#include <sanitizer/asan_interface.h>
#endif
#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#define WITH_TSAN
#include <sanitizer/tsan_interface.h>
#endif
#if __has_include(<valgrind/valgrind.h>)
#define WITH_VALGRIND
#include <valgrind/valgrind.h>
#endif

/* For frames that span a switch: a sanitizer would book their start and end to different fibers. */
#define SPANS_SWITCH __attribute__((no_sanitize("address", "thread")))
#define INSIDE_SWITCH static inline __attribute__((always_inline)) SPANS_SWITCH

static inline void annotate_created(os_fiber *fiber) {
    (void)fiber;
#ifdef WITH_TSAN
    fiber->tsan_fiber = __tsan_create_fiber(0);
#endif
#ifdef WITH_VALGRIND
    fiber->valgrind_id = VALGRIND_STACK_REGISTER(fiber->stack, fiber->stack + fiber->stack_size);
#endif
}

static inline void annotate_destroyed(os_fiber *fiber) {
    (void)fiber;
#ifdef WITH_TSAN
    __tsan_destroy_fiber(fiber->tsan_fiber);
#endif
#ifdef WITH_VALGRIND
    VALGRIND_STACK_DEREGISTER(fiber->valgrind_id);
#endif
}

static inline void annotate_entered(os_fiber *self) {
    (void)self;
#ifdef WITH_TSAN
    self->tsan_fiber = __tsan_get_current_fiber();
#endif
}

/* `fake_stack` is NULL when no frame of `from` needs keeping. TSan takes a switch to order the
   two fibers, which is true: only tasks on different threads can race. */
INSIDE_SWITCH void annotate_leaving(os_fiber *from, os_fiber *to, void **fake_stack) {
    (void)from, (void)to, (void)fake_stack;
#ifdef WITH_ASAN
    to->resumed_by = from;
    __sanitizer_start_switch_fiber(fake_stack, to->stack, to->stack_size);
#endif
#ifdef WITH_TSAN
    __tsan_switch_to_fiber(to->tsan_fiber, 0);
#endif
}

/* This is also how the bounds of a thread's own stack are learnt, before the switch back. */
INSIDE_SWITCH void annotate_arrived(os_fiber *self, void *fake_stack) {
    (void)self, (void)fake_stack;
#ifdef WITH_ASAN
    os_fiber *from = self->resumed_by;
    __sanitizer_finish_switch_fiber(fake_stack, (const void **)(void *)&from->stack,
                                    &from->stack_size);
#endif
}

#endif
