#include "core/base/detail.h"
#include "core/sync/channel.h"
#include "core/sync/inner_waits.h"

int rouse_event_create(rouse_event **event) {
    if (!event) return rouse_fail_null(__func__, "event");
    *event = rouse_exchange_create(__func__, sizeof **event, 0, 0);
    return *event ? 0 : ROUSE_ENOMEM;
}

int rouse_event_wait_in(rouse_event *event, const char *call) {
    return rouse_exchange_wait(&event->exchange, EXCHANGE_RECEIVE, NULL, call);
}

int rouse_event_wait(rouse_event *event) {
    if (!event) return rouse_fail_null(__func__, "event");
    return rouse_event_wait_in(event, __func__);
}

void rouse_event_set(rouse_event *event) {
    if (event) rouse_exchange_close(&event->exchange, 0);
}

bool rouse_event_is_set(const rouse_event *event) {
    return event &&
           rouse_exchange_attempt((rouse_exchange *)&event->exchange, EXCHANGE_RECEIVE, NULL) == 0;
}

void rouse_event_destroy(rouse_event *event) {
    if (event) rouse_exchange_destroy(&event->exchange);
}
