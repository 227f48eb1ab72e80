#include "platform/signals.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "core/scope/token.h"

struct rouse_signal_watch {
    rouse_token *token;
    atomic_int received;
};

static void on_signal(int signal, void *arg) {
    rouse_signal_watch *watch = arg;
    watch->received = signal;
    rouse_token_cancel(watch->token);
}

int rouse_signal_watch_start(rouse_signal_watch **watch, rouse_token *token) {
    const char *call = "rouse_signal_watch_start";
    if (!watch) return rouse_fail_null(call, "watch");
    *watch = NULL;
    if (!token) return rouse_fail_null(call, "token");
    rouse_signal_watch *started = calloc(1, sizeof *started);
    if (!started) return rouse_fail_os(ROUSE_ENOMEM, "%s", call);
    started->token = token;
    int error = rouse_os_signals_watch(OS_FIRST_REQUEST_TO_END, on_signal, started);
    if (error) free(started);
    if (error == ROUSE_EBUSY)
        return rouse_fail(
            error, "%s: the process has a watch already, or catches one of its signals", call);
    if (error) return rouse_fail_os(error, "%s", call);
    rouse_token_retain(token);
    *watch = started;
    return 0;
}

int rouse_signal_received(const rouse_signal_watch *watch) {
    return watch ? watch->received : 0;
}

void rouse_signal_watch_stop(rouse_signal_watch *watch) {
    if (!watch) return;
    rouse_os_signals_stop(OS_FIRST_REQUEST_TO_END);
    rouse_token_destroy(watch->token);
    free(watch);
}
