#include "platform/fence.h"

#include <stdlib.h>

#if defined(__GNUC__) && defined(__linux__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 232
#include <errno.h>
#include <linux/membarrier.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_bool is_registered;

/* In a process that has threads, registering would block for 10 ms and more. So it is done as the
   library is loaded, and not at all if that is too late. */
__attribute__((constructor)) static void register_while_alone(void) {
    if (__libc_single_threaded)
        is_registered = !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

bool rouse_os_can_fence_all(void) {
    return is_registered;
}

static void pause_for(long nanoseconds) {
    struct timespec left = {.tv_nsec = nanoseconds};
    while (nanosleep(&left, &left) && errno == EINTR) {
    }
}

void rouse_os_fence_all_and_await(const atomic_bool *flag) {
    /* A sandbox that the program has entered since may refuse the call. No processor keeps a store
       to itself for anything like the time that is then allowed. */
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0)) {
        is_registered = false;
        pause_for(20000000);
    }
    while (atomic_load(flag))
        pause_for(1000);
}
#else
bool rouse_os_can_fence_all(void) {
    return false;
}

void rouse_os_fence_all_and_await(const atomic_bool *flag) {
    (void)flag;
    abort();
}
#endif
