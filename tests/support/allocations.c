#include "internal.h"

#ifdef TEST_WRAPS_ALLOCATOR

#include <errno.h>
#include <stdatomic.h>

/* Relaxed, so that counting never orders two threads and hides a race from ThreadSanitizer. */
#define ADD(counter, amount) atomic_fetch_add_explicit(&(counter), amount, memory_order_relaxed)

static atomic_llong allocations;
static atomic_llong live_blocks;
static atomic_llong failing_allocation; /* its number, or 0 */
static atomic_llong failures_in_a_row;

static bool allocation_fails(void) {
    long long number = ADD(allocations, 1) + 1, first = ADD(failing_allocation, 0);
    if (!first || number < first || number >= first + ADD(failures_in_a_row, 0)) return false;
    errno = ENOMEM;
    return true;
}

static void *count_block(void *block) {
    if (block) ADD(live_blocks, 1);
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
void __wrap_free(void *block);

void *__wrap_malloc(size_t size) {
    return allocation_fails() ? NULL : count_block(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return allocation_fails() ? NULL : count_block(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (!block) return __wrap_malloc(size);
    return allocation_fails() ? NULL : __real_realloc(block, size);
}

void __wrap_free(void *block) {
    if (block) ADD(live_blocks, -1);
    __real_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

size_t test_allocations(void) {
    return (size_t)ADD(allocations, 0);
}

bool test_fail_allocations(size_t nth, size_t count) {
    failures_in_a_row = (long long)count;
    long long so_far = ADD(allocations, 0);
    long long previous = atomic_exchange(&failing_allocation, nth ? so_far + (long long)nth : 0);
    return previous != 0 && previous <= so_far;
}

int64_t test_live_blocks(void) {
    return ADD(live_blocks, 0);
}

#else

size_t test_allocations(void) {
    test_skip("counting allocations needs a static library and a linker with --wrap");
}

bool test_fail_allocations(size_t nth, size_t count) {
    (void)nth, (void)count;
    test_skip("failing allocations needs a static library and a linker with --wrap");
}

int64_t test_live_blocks(void) {
    return 0;
}

#endif

bool test_fail_allocation(size_t nth) {
    return test_fail_allocations(nth, 1);
}
