/* Signals. The OS has one setting for each in the whole process, and so has this. */
#ifndef ROUSE_PLATFORM_SIGNALS_H
#define ROUSE_PLATFORM_SIGNALS_H

#include "rouse/signals.h"

typedef void (*os_signal_fn)(int signal, void *arg);

/* In place of a number: whichever of Ctrl-C and SIGTERM comes first, and only that once. From the
   call on, signals do what they did before, but for an echo of the first: see rouse/signals.h. */
enum { OS_FIRST_REQUEST_TO_END = 0 };

/* Calls `fn` on an ordinary thread after each signal with this number. Signals that come in quick
   succession may share a call. It gives ROUSE_EBUSY until an earlier watch of the same signal has
   been stopped, and ROUSE_EINVAL for a number that cannot be watched. */
int rouse_os_signals_watch(int number, os_signal_fn fn, void *arg);

/* Once this returns, `fn` is not running and never will. */
void rouse_os_signals_stop(int number);

#endif
