/* A handler may take no lock, so it passes the signal through a pipe to a thread that may. */
#include "platform/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>

#include "native.h"
#include "platform/thread.h"
#include "rouse/status.h"

/* Global, because a handler has no argument. */
static struct {
    atomic_bool claimed, installed;
    /* The pipe's write end. Whoever takes it writes the one byte that the thread waits for, so
       no late handler can write to a descriptor that has been closed. */
    atomic_int doorbell;
    _Atomic pid_t process;
    int ends[2];
    struct sigaction old_interrupt, old_terminate;
    os_thread thread;
    os_signal_fn fn;
} watch;

static void ring(char signal) {
    int doorbell = atomic_exchange(&watch.doorbell, -1);
    while (doorbell >= 0 && write(doorbell, &signal, 1) < 0 && errno == EINTR) {
    }
}

static void put_back(void) {
    sigaction(SIGINT, &watch.old_interrupt, NULL);
    sigaction(SIGTERM, &watch.old_terminate, NULL);
}

static void on_signal(int number) {
    int saved = errno;
    if (getpid() == watch.process) {
        ring(number == SIGINT ? ROUSE_SIGNAL_INTERRUPT : ROUSE_SIGNAL_TERMINATE);
    } else {
        /* A forked child shares the pipe, but its signals are not its parent's. */
        put_back();
        raise(number);
    }
    errno = saved;
}

static void uninstall(void) {
    if (atomic_exchange(&watch.installed, false)) put_back();
}

static char await_ring(void) {
    char signal = 0;
    while (read(watch.ends[0], &signal, 1) < 0 && errno == EINTR) {
    }
    return signal;
}

static void pass_signal_on(void *arg) {
    char signal = await_ring();
    if (!signal) return;
    uninstall();
    watch.fn(signal, arg);
}

/* A shell starts a background job with SIGINT ignored, so that a Ctrl-C meant for the foreground
   does not end it. Whoever ignores a signal means that, so it gets no handler. */
static void catch_unless_ignored(int number, struct sigaction *old) {
    sigaction(number, NULL, old);
    if (old->sa_handler == SIG_IGN) return;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

/* The thread comes last, so that it cannot put back what has not been installed yet. A signal that
   comes sooner waits in the pipe. */
static int install(void *arg) {
    fcntl(watch.ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(watch.ends[1], F_SETFD, FD_CLOEXEC);
    watch.process = getpid();
    watch.doorbell = watch.ends[1];
    catch_unless_ignored(SIGINT, &watch.old_interrupt);
    catch_unless_ignored(SIGTERM, &watch.old_terminate);
    watch.installed = true;
    watch.thread = (os_thread){.run = pass_signal_on, .arg = arg};
    return rouse_os_thread_start(&watch.thread);
}

static void end_watch(bool has_thread) {
    uninstall();
    ring(0);
    if (has_thread)
        rouse_os_thread_join(&watch.thread);
    else
        await_ring();
    close(watch.ends[0]);
    close(watch.ends[1]);
}

int rouse_os_signals_watch(os_signal_fn fn, void *arg) {
    if (atomic_exchange(&watch.claimed, true)) return ROUSE_EBUSY;
    watch.fn = fn;
    int error = native_result(pipe(watch.ends));
    if (!error && (error = install(arg))) end_watch(false);
    if (error) watch.claimed = false;
    return error;
}

void rouse_os_signals_stop(void) {
    end_watch(true);
    watch.claimed = false;
}
