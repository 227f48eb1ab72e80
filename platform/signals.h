/* Ctrl-C and SIGTERM. The OS has one setting for the whole process, and so has this. */
#ifndef ROUSE_PLATFORM_SIGNALS_H
#define ROUSE_PLATFORM_SIGNALS_H

#include "rouse/signals.h"

typedef void (*os_signal_fn)(int signal, void *arg);

/* On the first signal, puts back what the process did before and calls `fn` with a ROUSE_SIGNAL_
   value, on an ordinary thread. ROUSE_EBUSY until an earlier watch has been stopped. */
int rouse_os_signals_watch(os_signal_fn fn, void *arg);

/* Once this returns, `fn` is not running and never will. */
void rouse_os_signals_stop(void);

#endif
