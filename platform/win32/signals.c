/* Windows calls a console handler on a new, ordinary thread. */
#include "platform/signals.h"

#include <windows.h>

#include "rouse/status.h"

/* What Windows allows after a close. No longer, since meanwhile nobody can add a handler. */
enum { CLOSE_GRACE_MS = 5000 };

typedef struct {
    bool claimed;
    os_signal_fn fn; /* NULL while there is nothing to call */
    void *arg;
} signal_watch;

/* Global, because a handler has no argument. All zero is an unlocked SRWLOCK. */
static struct {
    SRWLOCK lock;
    signal_watch by_number[ROUSE_SIGNAL_TERMINATE + 1];
    volatile bool parked; /* a handler is keeping the process alive */
} watches;

static BOOL WINAPI on_event(DWORD event) {
    /* Only services get this one, whenever any user logs off. */
    if (event == CTRL_LOGOFF_EVENT) return FALSE;
    bool interrupt = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    int number = interrupt ? ROUSE_SIGNAL_INTERRUPT : ROUSE_SIGNAL_TERMINATE;
    AcquireSRWLockExclusive(&watches.lock);
    signal_watch *once = &watches.by_number[OS_FIRST_REQUEST_TO_END];
    signal_watch watch = once->claimed ? *once : watches.by_number[number];
    once->fn = NULL;
    if (watch.fn && !interrupt) watches.parked = true;
    if (watch.fn) watch.fn(number, watch.arg);
    ReleaseSRWLockExclusive(&watches.lock);
    /* After these events the process dies when the handler returns. Let main return instead. */
    if (watch.fn && !interrupt) Sleep(CLOSE_GRACE_MS);
    return watch.fn != NULL;
}

static bool is_taken(int number) {
    const signal_watch *all = watches.by_number;
    if (number == OS_FIRST_REQUEST_TO_END)
        return all[number].claimed || all[ROUSE_SIGNAL_INTERRUPT].claimed ||
               all[ROUSE_SIGNAL_TERMINATE].claimed;
    return all[number].claimed ||
           (number != ROUSE_SIGNAL_HANGUP && all[OS_FIRST_REQUEST_TO_END].claimed);
}

static void give_up_claim(int number) {
    AcquireSRWLockExclusive(&watches.lock);
    watches.by_number[number] = (signal_watch){0};
    ReleaseSRWLockExclusive(&watches.lock);
}

/* Each watch puts the handler on Windows's list once more, and takes it off once. */
int rouse_os_signals_watch(int number, os_signal_fn fn, void *arg) {
    if (number != OS_FIRST_REQUEST_TO_END && number != ROUSE_SIGNAL_HANGUP &&
        number != ROUSE_SIGNAL_INTERRUPT && number != ROUSE_SIGNAL_TERMINATE)
        return ROUSE_EINVAL;
    AcquireSRWLockExclusive(&watches.lock);
    bool taken = is_taken(number);
    if (!taken) watches.by_number[number] = (signal_watch){true, fn, arg};
    ReleaseSRWLockExclusive(&watches.lock);
    if (taken) return ROUSE_EBUSY;
    if (watches.parked || SetConsoleCtrlHandler(on_event, TRUE)) return 0;
    int error = (int)GetLastError();
    give_up_claim(number);
    return error;
}

/* Windows holds a lock on the list of handlers while one runs, so a parked one stays on it. */
void rouse_os_signals_stop(int number) {
    give_up_claim(number);
    if (!watches.parked) SetConsoleCtrlHandler(on_event, FALSE);
}
