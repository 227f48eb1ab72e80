#include "platform/win32/alarm.h"

#include "platform/clock.h"

/* MinGW's headers lack this. */
#ifndef CREATE_WAITABLE_TIMER_HIGH_RESOLUTION
#define CREATE_WAITABLE_TIMER_HIGH_RESOLUTION 2
#endif

typedef void (*any_call)(void);

/* No import library has these calls. */
static any_call find_call(const char *name) {
    return (any_call)GetProcAddress(GetModuleHandleW(L"ntdll.dll"), name);
}

void rouse_iocp_alarm_open(iocp_alarm *alarm) {
    typedef LONG(NTAPI * create_call)(HANDLE *, ACCESS_MASK, void *);
    create_call create = (create_call)find_call("NtCreateWaitCompletionPacket");
    *alarm = (iocp_alarm){.associate =
                              (alarm_associate_call)find_call("NtAssociateWaitCompletionPacket"),
                          .cancel = (alarm_cancel_call)find_call("NtCancelWaitCompletionPacket")};
    if (!create || !alarm->associate || !alarm->cancel) return;
    alarm->timer = CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION,
                                          SYNCHRONIZE | TIMER_QUERY_STATE | TIMER_MODIFY_STATE);
    if (alarm->timer && create(&alarm->packet, GENERIC_ALL, NULL) != 0) alarm->packet = NULL;
}

void rouse_iocp_alarm_close(iocp_alarm *alarm) {
    if (alarm->packet) CloseHandle(alarm->packet);
    if (alarm->timer) CloseHandle(alarm->timer);
}

bool rouse_iocp_alarm_set(iocp_alarm *alarm, HANDLE port, int64_t until_ns) {
    /* Setting takes three system calls and deadlines mostly move away, so let it ring early. */
    if (!alarm->packet || (alarm->set_for_ns && alarm->set_for_ns <= until_ns)) return true;
    int64_t delay_ns = until_ns - rouse_os_now_ns();
    if (delay_ns <= 0) return false;
    alarm->set_for_ns = 0;
    /* The last packet is being delivered. It ends this wait, and the next one sets the alarm. */
    if (alarm->cancel(alarm->packet, TRUE) == (LONG)STATUS_PENDING) return true;
    LARGE_INTEGER due = {.QuadPart = -(delay_ns / 100 + 1)}; /* negative: from now */
    BOOLEAN has_rung = FALSE;
    if (!SetWaitableTimer(alarm->timer, &due, 0, NULL, NULL, FALSE) ||
        alarm->associate(alarm->packet, port, alarm->timer, (void *)ALARM_KEY, NULL, 0, 0,
                         &has_rung) != 0)
        return true;
    if (!has_rung) alarm->set_for_ns = until_ns;
    return !has_rung;
}
