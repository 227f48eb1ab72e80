/* For writes that have no MSG_NOSIGNAL. How the process treats SIGPIPE is not ours to change, so
 * the signal is blocked in this thread during the write, and taken away if the write raised it. */
#ifndef ROUSE_PLATFORM_POSIX_SIGPIPE_H
#define ROUSE_PLATFORM_POSIX_SIGPIPE_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* macOS sends SIGPIPE to the whole process, so one thread's mask would not keep it away. */
#ifndef __APPLE__
typedef struct {
    sigset_t only_sigpipe, mask_before;
    bool was_pending; /* then it is the program's, and has to stay */
} sigpipe_guard;

static inline void rouse_sigpipe_block(sigpipe_guard *guard) {
    sigset_t pending;
    sigemptyset(&guard->only_sigpipe);
    sigaddset(&guard->only_sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &guard->only_sigpipe, &guard->mask_before);
    guard->was_pending = sigismember(&guard->mask_before, SIGPIPE) && !sigpending(&pending) &&
                         sigismember(&pending, SIGPIPE);
}

/* It leaves errno as it was. */
static inline void rouse_sigpipe_unblock(const sigpipe_guard *guard, bool may_have_raised) {
    int error = errno;
    while (may_have_raised && !guard->was_pending &&
           sigtimedwait(&guard->only_sigpipe, NULL, &(struct timespec){0}) < 0 && errno == EINTR) {
    }
    pthread_sigmask(SIG_SETMASK, &guard->mask_before, NULL);
    errno = error;
}
#endif

#endif
