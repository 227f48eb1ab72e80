/* What the process uses. */
#ifndef TEST_MEASURE_H
#define TEST_MEASURE_H

#include <rouse.h>

/* Calls of malloc, calloc and realloc so far, by all the statically linked code. In a build that
   cannot count them, this and test_fail_allocation skip the case. */
size_t test_allocations(void);

/* Makes the `nth` allocation from now fail, counting from 1; 0 makes none fail. Gives whether the
   failure that was asked for last time did happen. */
bool test_fail_allocation(size_t nth);
/* The same for `count` allocations in a row. */
bool test_fail_allocations(size_t nth, size_t count);

/* Blocks allocated less blocks freed, or 0 in a build that cannot count. */
int64_t test_live_blocks(void);

/* User and system time of all threads. */
rouse_duration test_cpu_time(void);

/* Open descriptors or handles. */
size_t test_open_handles(void);

/* Address space in use, which shows stacks. Skips the case where the system does not tell. */
uint64_t test_mapped_bytes(void);

/* Real time from an arbitrary start, measured without rouse. */
rouse_duration test_real_time(void);

/* Blocks the thread, and so all of its tasks, for at least this long. */
void test_block_thread(rouse_duration duration);

/* Keeps the process from opening further descriptors, or lets it again. Skips the case on Windows,
   which has no such limit. */
void test_exhaust_descriptors(bool exhausted);

#endif
