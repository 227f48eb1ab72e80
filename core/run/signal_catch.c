/* Signals that repeat. The platform tells of each on a thread of its own, which wakes the task that
 * waits for it, or else leaves word for the next. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "platform/signals.h"
#include "platform/thread.h"

struct rouse_signal {
    int number;
    /* The user has one, and so has each wait. A wait that a release has woken from another thread
       may still be cancelled before it hears of that, and its hook then needs the lock. */
    atomic_int references;
    os_mutex lock; /* for the rest */
    bool has_come;
    rouse_waiter *waiter;
};

typedef struct {
    rouse_waiter waiter;
    rouse_signal *signal;
} signal_wait;

static void drop_reference(rouse_signal *signal) {
    if (--signal->references) return;
    rouse_os_mutex_destroy(&signal->lock);
    free(signal);
}

static void wake_or_leave_word(rouse_signal *signal, int status) {
    rouse_os_mutex_lock(&signal->lock);
    rouse_waiter *waiter = signal->waiter;
    signal->waiter = NULL;
    signal->has_come = !waiter;
    if (waiter) rouse_wake(waiter, status);
    rouse_os_mutex_unlock(&signal->lock);
}

static void on_signal(int number, void *signal) {
    (void)number;
    wake_or_leave_word(signal, 0);
}

int rouse_signal_catch(rouse_signal **signal, int number) {
    static const char call[] = "rouse_signal_catch";
    if (!signal) return rouse_fail_null(call, "signal");
    *signal = NULL;
    rouse_signal *caught = calloc(1, sizeof *caught);
    if (!caught) return rouse_fail_os(ROUSE_ENOMEM, "%s", call);
    caught->number = number;
    caught->references = 1;
    rouse_os_mutex_init(&caught->lock);
    int error = number > 0 ? rouse_os_signals_watch(number, on_signal, caught) : ROUSE_EINVAL;
    if (error) drop_reference(caught);
    if (error == ROUSE_EINVAL)
        return rouse_fail(error, "%s: signal %d cannot be caught on this system", call, number);
    if (error == ROUSE_EBUSY)
        return rouse_fail(error, "%s: signal %d is caught or watched already", call, number);
    if (error) return rouse_fail_os(error, "%s", call);
    *signal = caught;
    return 0;
}

static bool withdraw(rouse_waiter *waiter) {
    rouse_signal *signal = ROUSE_CONTAINER(waiter, signal_wait, waiter)->signal;
    rouse_os_mutex_lock(&signal->lock);
    bool withdrawn = signal->waiter == waiter;
    if (withdrawn) signal->waiter = NULL;
    rouse_os_mutex_unlock(&signal->lock);
    return withdrawn;
}

static int take_or_wait(rouse_signal *signal, const char *call) {
    signal_wait wait = {.signal = signal};
    rouse_waiter_init(&wait.waiter, call, withdraw);
    wait.waiter.external = true;
    signal->references++;
    rouse_os_mutex_lock(&signal->lock);
    int status = signal->waiter ? ROUSE_EBUSY : 0;
    bool waits = !status && !signal->has_come;
    if (waits) signal->waiter = &wait.waiter;
    signal->has_come = false;
    rouse_os_mutex_unlock(&signal->lock);
    if (waits) status = rouse_park(&wait.waiter);
    rouse_fail_os(status, "%s: signal %d", call, signal->number);
    drop_reference(signal);
    return status;
}

int rouse_signal_wait(rouse_signal *signal) {
    static const char call[] = "rouse_signal_wait";
    if (!signal) return rouse_fail_null(call, "signal");
    int status = rouse_call_begin(call);
    return rouse_call_end(status ? status : take_or_wait(signal, call));
}

void rouse_signal_release(rouse_signal *signal) {
    if (!signal) return;
    rouse_os_signals_stop(signal->number);
    wake_or_leave_word(signal, ROUSE_ECLOSED);
    drop_reference(signal);
}
