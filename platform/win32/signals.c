/* Windows calls a console handler on a new, ordinary thread. */
#include "platform/signals.h"

#include <windows.h>

#include "rouse/status.h"

/* What Windows allows after a close. No longer, since meanwhile nobody can add a handler. */
enum { CLOSE_GRACE_MS = 5000 };

/* Global, because a handler has no argument. All zero is an unlocked SRWLOCK. */
static struct {
    SRWLOCK lock;
    volatile LONG claimed;
    os_signal_fn fn; /* NULL once it has been called */
    void *arg;
    bool parked; /* a handler is keeping the process alive */
} watch;

static BOOL WINAPI on_event(DWORD event) {
    /* Only services get this one, whenever any user logs off. */
    if (event == CTRL_LOGOFF_EVENT) return FALSE;
    bool interrupt = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    AcquireSRWLockExclusive(&watch.lock);
    os_signal_fn fn = watch.fn;
    watch.fn = NULL;
    if (fn && !interrupt) watch.parked = true;
    if (fn) fn(interrupt ? ROUSE_SIGNAL_INTERRUPT : ROUSE_SIGNAL_TERMINATE, watch.arg);
    ReleaseSRWLockExclusive(&watch.lock);
    /* After these events the process dies when the handler returns. Let main return instead. */
    if (fn && !interrupt) Sleep(CLOSE_GRACE_MS);
    return fn != NULL;
}

static void set_callback(os_signal_fn fn, void *arg) {
    AcquireSRWLockExclusive(&watch.lock);
    watch.fn = fn;
    watch.arg = arg;
    ReleaseSRWLockExclusive(&watch.lock);
}

int rouse_os_signals_watch(os_signal_fn fn, void *arg) {
    if (InterlockedExchange(&watch.claimed, 1)) return ROUSE_EBUSY;
    set_callback(fn, arg);
    if (watch.parked || SetConsoleCtrlHandler(on_event, TRUE)) return 0;
    int error = (int)GetLastError();
    InterlockedExchange(&watch.claimed, 0);
    return error;
}

/* Windows holds a lock on the list of handlers while one runs, so a parked one stays on it. */
void rouse_os_signals_stop(void) {
    set_callback(NULL, NULL);
    if (!watch.parked) SetConsoleCtrlHandler(on_event, FALSE);
    InterlockedExchange(&watch.claimed, 0);
}
