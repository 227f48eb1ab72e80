/* A memory fence that one thread runs on all the others, so that they need none of their own. Only
 * Linux has one here. Windows has FlushProcessWriteBuffers, but in Wine 8 that does nothing. */
#ifndef ROUSE_PLATFORM_FENCE_H
#define ROUSE_PLATFORM_FENCE_H

#include <stdatomic.h>
#include <stdbool.h>

bool rouse_os_can_fence_all(void);

/* Runs the fence, and then waits until `flag` is false. */
void rouse_os_fence_all_and_await(const atomic_bool *flag);

#endif
