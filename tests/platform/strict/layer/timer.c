/* Precise timers that post to a port. Wine has none, so the layer plays them, and plays the
 * versions of Windows that lack them too. Events stand in for the handles. */
#include "layer.h"

#include <string.h>

#define STATUS_ALREADY_FIRED ((LONG)0xC0000120)
enum { HIGH_RESOLUTION = 2 };

typedef struct {
    rouse_link link;
    HANDLE handle;
    int64_t due_us; /* a timer's, or that of the timer which a wait packet is tied to */
    HANDLE port;    /* a wait packet's, while it is tied */
    ULONG_PTR key;
    bool has_fired;
} timer_object;

static rouse_link objects = {&objects, &objects};

static HANDLE create_object(void) {
    timer_object *object = strict_allocate(sizeof *object);
    object->handle = CreateEventW(NULL, TRUE, FALSE, NULL);
    rouse_list_append(&objects, &object->link);
    return object->handle;
}

static timer_object *find(HANDLE handle) {
    for (rouse_link *link = objects.next; link != &objects; link = link->next) {
        timer_object *object = ROUSE_CONTAINER(link, timer_object, link);
        if (object->handle == handle) return object;
    }
    return NULL;
}

static timer_object *require(HANDLE handle) {
    timer_object *object = find(handle);
    if (!object) strict_breach("a call on a timer or wait packet that is not open");
    return object;
}

int64_t strict_timers_fire(int64_t now_us) {
    int64_t next_us = INT64_MAX;
    for (rouse_link *link = objects.next; link != &objects; link = link->next) {
        timer_object *packet = ROUSE_CONTAINER(link, timer_object, link);
        if (!packet->port) continue;
        if (packet->due_us > now_us) {
            if (packet->due_us < next_us) next_us = packet->due_us;
            continue;
        }
        PostQueuedCompletionStatus(packet->port, 0, packet->key, NULL);
        packet->port = NULL;
        packet->has_fired = true;
    }
    return next_us;
}

void strict_timers_close(HANDLE handle) {
    timer_object *object = find(handle);
    if (!object) return;
    rouse_list_remove(&object->link);
    strict_release(object);
}

static HANDLE WINAPI strict_CreateWaitableTimerExW(SECURITY_ATTRIBUTES *security, LPCWSTR name,
                                                   DWORD flags, DWORD access) {
    (void)security, (void)name, (void)access;
    strict_lock();
    if (!(flags & HIGH_RESOLUTION)) strict_breach("a plain waitable timer keeps to the tick");
    HANDLE timer = strict_fixed_tick_ms() || !strict_one_in(3) ? create_object() : NULL;
    strict_unlock(timer ? 0 : ERROR_INVALID_PARAMETER);
    return timer;
}
REPLACE_IMPORT(CreateWaitableTimerExW);

/* The timer's clock is not the performance counter, so by that it may be a little early. */
static BOOL WINAPI strict_SetWaitableTimer(HANDLE timer, const LARGE_INTEGER *due, LONG period_ms,
                                           PTIMERAPCROUTINE routine, void *arg, BOOL resumes) {
    (void)routine, (void)arg, (void)resumes;
    strict_lock();
    if (due->QuadPart >= 0 || period_ms) strict_breach("a timer must be relative and one-shot");
    int64_t early_us = strict_one_in(4) ? strict_draw(2000) : 0;
    require(timer)->due_us = strict_now_us() - due->QuadPart / 10 - early_us;
    return !strict_unlock(0);
}
REPLACE_IMPORT(SetWaitableTimer);

static LONG NTAPI create_packet(HANDLE *handle, ACCESS_MASK access, void *attributes) {
    (void)access, (void)attributes;
    strict_lock();
    *handle = create_object();
    return strict_unlock(0);
}

static LONG NTAPI associate_packet(HANDLE handle, HANDLE port, HANDLE timer, void *key,
                                   void *overlapped, LONG status, ULONG_PTR count,
                                   BOOLEAN *already_signalled) {
    (void)overlapped, (void)status, (void)count;
    strict_lock();
    timer_object *packet = require(handle);
    if (packet->port) strict_breach("a wait packet was tied again without a cancel");
    packet->port = port;
    packet->key = (ULONG_PTR)key;
    packet->due_us = require(timer)->due_us;
    packet->has_fired = false;
    if (already_signalled) *already_signalled = packet->due_us <= strict_now_us();
    strict_kernel_wake();
    return strict_unlock(0);
}

/* A packet that is just being delivered cannot be cancelled, and stays tied until it has been. */
static LONG NTAPI cancel_packet(HANDLE handle, BOOLEAN removes_queued) {
    (void)removes_queued;
    strict_lock();
    timer_object *packet = require(handle);
    LONG status = packet->has_fired ? STATUS_ALREADY_FIRED : 0;
    if (packet->port && strict_one_in(4)) {
        status = STATUS_PENDING;
        packet->due_us = 0;
        strict_kernel_wake();
    } else {
        packet->port = NULL;
    }
    strict_unlock(0);
    return status;
}

static FARPROC WINAPI strict_GetProcAddress(HMODULE module, const char *name) {
    void (*call)(void) = NULL;
    if (!strcmp(name, "NtCreateWaitCompletionPacket")) call = (void (*)(void))create_packet;
    if (!strcmp(name, "NtAssociateWaitCompletionPacket")) call = (void (*)(void))associate_packet;
    if (!strcmp(name, "NtCancelWaitCompletionPacket")) call = (void (*)(void))cancel_packet;
    return call ? (FARPROC)call : GetProcAddress(module, name);
}
REPLACE_IMPORT(GetProcAddress);
