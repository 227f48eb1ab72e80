/* A handler may take no lock, so it passes the signal through a pipe to a thread that may. */
#include "platform/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "native.h"
#include "platform/clock.h"
#include "platform/thread.h"
#include "rouse/status.h"

/* One request can arrive twice: `timeout` signals a process and then its group, and a wrapper may
   pass on a Ctrl-C that the terminal sent to both. No person repeats a key this soon, but a script
   may, and mean it. So such an echo is put off, which gives the program time to clean up. */
enum { ECHO_NS = 100 * 1000 * 1000, ECHO_DELAY_NS = 1000 * 1000 * 1000 };

typedef struct {
    /* Whoever takes this writes the one byte that the thread waits for. The pipe is closed only
       once that byte has been read, so no late handler can write to a descriptor that is gone. */
    atomic_bool may_ring;
    atomic_bool stopping;
    atomic_int first; /* the request to end that has been heard, or 0 */
    int64_t first_ns; /* when, which is written before that */
    atomic_bool has_echoed;
    _Atomic pid_t process;
    int ends[2];
    os_thread thread;
    os_signal_fn fn;
    void *arg;
} signal_watch;

/* Global, because a handler has no argument. Both are indexed by the signal's number. */
static signal_watch watches[NSIG];
static struct {
    _Atomic(signal_watch *) watch;
    atomic_bool installed;
    struct sigaction before;
} claims[NSIG];

static void ring(signal_watch *watch, int number) {
    unsigned char byte = (unsigned char)number;
    if (!atomic_exchange(&watch->may_ring, false)) return;
    while (write(watch->ends[1], &byte, 1) < 0 && errno == EINTR) {
    }
}

static int await_ring(signal_watch *watch) {
    unsigned char byte = 0;
    while (read(watch->ends[0], &byte, 1) < 0 && errno == EINTR) {
    }
    return byte;
}

static bool is_for_the_watch(signal_watch *watch, int number, pid_t sender) {
    /* A forked child shares the pipe, but its signals are not its parent's. */
    if (getpid() != watch->process) return false;
    /* After the first, only its echo is. A program that signals itself means it. */
    int first = watch->first;
    return !first || (number == first && sender != watch->process &&
                      rouse_os_now_ns() - watch->first_ns < ECHO_NS);
}

static void on_signal(int number, siginfo_t *origin, void *context) {
    (void)context;
    int saved = errno;
    signal_watch *watch = claims[number].watch;
    if (watch && is_for_the_watch(watch, number, origin->si_pid)) {
        if (watch->first) watch->has_echoed = true;
        ring(watch, number);
    } else if (watch && watch->process) {
        sigaction(number, &claims[number].before, NULL);
        raise(number);
    }
    errno = saved;
}

/* A shell starts a background job with SIGINT and SIGQUIT ignored, so that a key meant for the
   foreground does not end it. Whoever ignores a request to end means that, so it gets no handler.
   SIGHUP is another matter: a server that nohup has started still wants it, as a call to reload. */
static int install(int number) {
    struct sigaction *before = &claims[number].before;
    if (sigaction(number, NULL, before)) return errno;
    bool asks_to_end = number == SIGINT || number == SIGQUIT || number == SIGTERM;
    if (asks_to_end && before->sa_handler == SIG_IGN) return 0;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    sigemptyset(&action.sa_mask);
    if (sigaction(number, &action, NULL)) return errno;
    claims[number].installed = true;
    return 0;
}

static void uninstall(const signal_watch *watch) {
    for (int number = 1; number < NSIG; number++)
        if (claims[number].watch == watch && atomic_exchange(&claims[number].installed, false))
            sigaction(number, &claims[number].before, NULL);
}

/* The program may have answered the first request by setting a handler of its own. */
static void keep_newer_handler(int number) {
    struct sigaction present;
    if (!sigaction(number, NULL, &present) && present.sa_sigaction != on_signal)
        claims[number].installed = false;
}

static void pause_for(long nanoseconds) {
    struct timespec left = {.tv_nsec = nanoseconds};
    while (nanosleep(&left, &left) && errno == EINTR) {
    }
}

static void pass_first_signal_on(void *arg) {
    signal_watch *watch = arg;
    int number = await_ring(watch);
    if (!number) return;
    watch->first_ns = rouse_os_now_ns();
    watch->first = number;
    watch->fn(number, watch->arg);
    pause_for(ECHO_NS);
    keep_newer_handler(SIGINT);
    keep_newer_handler(SIGTERM);
    uninstall(watch);
    if (!watch->has_echoed) return;
    while (!watch->stopping && rouse_os_now_ns() - watch->first_ns < ECHO_DELAY_NS)
        pause_for(ECHO_NS / 10);
    if (!watch->stopping) kill(getpid(), number);
}

static void pass_every_signal_on(void *arg) {
    signal_watch *watch = arg;
    for (int number; (number = await_ring(watch));) {
        /* Signals that could not ring have come before this call, which stands for them too. */
        watch->may_ring = true;
        if (watch->stopping) ring(watch, 0); /* since the stop may have been unable to */
        watch->fn(number, watch->arg);
    }
}

static void end_watch(signal_watch *watch, bool has_thread) {
    if (!watch->first) uninstall(watch); /* else the thread does, once no echo can come */
    watch->stopping = true;
    ring(watch, 0);
    if (has_thread)
        rouse_os_thread_join(&watch->thread);
    else
        await_ring(watch);
    close(watch->ends[0]);
    close(watch->ends[1]);
}

/* The thread comes last, so that it cannot put back what has not been installed yet. A signal that
   comes sooner waits in the pipe. */
static int begin_watch(signal_watch *watch, int first, int second) {
    (void)rouse_native_fill_standard_descriptors();
    if (pipe(watch->ends)) return errno;
    fcntl(watch->ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(watch->ends[1], F_SETFD, FD_CLOEXEC);
    watch->process = getpid();
    watch->stopping = false;
    watch->first = 0;
    watch->has_echoed = false;
    watch->may_ring = true;
    watch->thread =
        (os_thread){.run = second ? pass_first_signal_on : pass_every_signal_on, .arg = watch};
    int error = install(first);
    if (!error && second) error = install(second);
    if (!error) error = rouse_os_thread_start(&watch->thread);
    if (error) end_watch(watch, false);
    return error;
}

static bool claim(int number, signal_watch *watch) {
    signal_watch *nobody = NULL;
    return atomic_compare_exchange_strong(&claims[number].watch, &nobody, watch);
}

/* In reverse, since a watch of two signals claims the lower first, and may start again at once. */
static void give_up_claims(const signal_watch *watch) {
    for (int number = NSIG - 1; number > 0; number--)
        if (claims[number].watch == watch) claims[number].watch = NULL;
}

/* If a handler returns from one of these, the instruction that raised it runs again. */
static bool is_fault(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;
}

int rouse_os_signals_watch(int number, os_signal_fn fn, void *arg) {
    if (number < 0 || number >= NSIG || is_fault(number)) return ROUSE_EINVAL;
    signal_watch *watch = &watches[number];
    int first = number ? number : SIGINT, second = number ? 0 : SIGTERM;
    if (!claim(first, watch)) return ROUSE_EBUSY;
    watch->fn = fn;
    watch->arg = arg;
    int error = second && !claim(second, watch) ? ROUSE_EBUSY : begin_watch(watch, first, second);
    if (error) give_up_claims(watch);
    return error == EINVAL ? ROUSE_EINVAL : error;
}

void rouse_os_signals_stop(int number) {
    end_watch(&watches[number], true);
    give_up_claims(&watches[number]);
}
