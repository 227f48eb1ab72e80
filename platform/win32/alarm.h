/* A precise timer that posts a packet to a port, whose own timeouts keep to a 15.6 ms tick. */
#ifndef ROUSE_PLATFORM_WIN32_ALARM_H
#define ROUSE_PLATFORM_WIN32_ALARM_H

#include <stdbool.h>
#include <stdint.h>

#include "native.h"

/* The completion key of its packets. They have no OVERLAPPED. */
enum { ALARM_KEY = 1 };

typedef LONG(NTAPI *alarm_associate_call)(HANDLE packet, HANDLE port, HANDLE timer, void *key,
                                          void *overlapped, LONG status, ULONG_PTR count,
                                          BOOLEAN *already_signalled);
typedef LONG(NTAPI *alarm_cancel_call)(HANDLE packet, BOOLEAN remove_queued);

typedef struct {
    HANDLE timer, packet; /* NULL before Windows 10 1803, and under Wine */
    int64_t set_for_ns;   /* 0 once its packet has been dequeued */
    alarm_associate_call associate;
    alarm_cancel_call cancel;
} iocp_alarm;

/* Cannot fail: an alarm that Windows will not give does nothing. */
void rouse_iocp_alarm_open(iocp_alarm *alarm);
void rouse_iocp_alarm_close(iocp_alarm *alarm);

/* Has a packet posted at `until_ns` or before, if it can. False if the caller must not block. */
bool rouse_iocp_alarm_set(iocp_alarm *alarm, HANDLE port, int64_t until_ns);

#endif
