/* Clients that are wrong on purpose, each in one way that real programs have been. */
#include "base/clock.h"
#include "subjects/subjects.h"
#include "system/sockets.h"
#include "system/system.h"

#include <string.h>

/* Has no fault: it is the client of the controls whose fault lies in the peer. */
static int sound(uv_os_sock_t socket, int timeout_ms) {
    while (socket_wait(socket, true, false, timeout_ms)) {
        int count = subject_copy_once(socket);
        if (count <= 0) return subject_status_after(count);
    }
    return SUBJECT_CUT_OFF;
}

/* The deadline wakes the read, and its handler sends on a channel of one slot. That slot holds the
   first message, and the receiver will only look once this function has returned. */
static int full_channel(uv_os_sock_t socket, int timeout_ms) {
    uv_sem_t free_slots;
    if (uv_sem_init(&free_slots, 1) != 0) return SUBJECT_SURPRISED;
    uv_sem_wait(&free_slots); /* sends "connected" */
    int count = subject_copy_once(socket);
    int status = count > 0 ? sound(socket, timeout_ms) : subject_status_after(count);
    if (status == SUBJECT_CUT_OFF) uv_sem_wait(&free_slots); /* sends "timed out" */
    uv_sem_destroy(&free_slots);
    return status;
}

/* Each read has a short deadline and is retried. The deadline is looked at before the result, so
   a read that finished all the same is taken for cancelled. */
static int dropped_read(uv_os_sock_t socket, int timeout_ms) {
    enum { RETRY_MS = 10 };
    (void)timeout_ms;
    for (;;) {
        char buffer[4096];
        int64_t deadline_ms = now_ms() + RETRY_MS;
        int count = socket_receive(socket, buffer, sizeof buffer);
        if (now_ms() > deadline_ms) continue;
        if (count <= 0) return subject_status_after(count);
        subject_emit(buffer, (size_t)count);
    }
}

static int copy_to_the_end(uv_os_sock_t socket) {
    int count = 1;
    while (count > 0)
        count = subject_copy_once(socket);
    return count;
}

static int first_read_only(uv_os_sock_t socket, int timeout_ms) {
    /* Long enough that a busy machine cannot make the first read time out. */
    if (!socket_wait(socket, true, false, 20 * timeout_ms)) return SUBJECT_CUT_OFF;
    return subject_status_after(copy_to_the_end(socket));
}

static int reset_as_end(uv_os_sock_t socket, int timeout_ms) {
    (void)timeout_ms;
    (void)copy_to_the_end(socket);
    return SUBJECT_CLEAN_END;
}

static int zero_as_again(uv_os_sock_t socket, int timeout_ms) {
    (void)timeout_ms;
    while (subject_copy_once(socket) >= 0) {
    }
    return SUBJECT_CUT_OFF;
}

/* Asserts that a read never gives 0. */
static int fatal_end(uv_os_sock_t socket, int timeout_ms) {
    (void)timeout_ms;
    if (copy_to_the_end(socket) == 0) system_crash();
    return SUBJECT_CUT_OFF;
}

static const struct control_subject portable_control_subjects[] = {
    {"sound", sound},
    {"full-channel", full_channel},
    {"dropped-read", dropped_read},
    {"first-read-only", first_read_only},
    {"reset-as-end", reset_as_end},
    {"zero-as-again", zero_as_again},
    {"fatal-end", fatal_end},
    {NULL, NULL}};

const struct control_subject *find_control_subject(const char *name) {
    const struct control_subject *lists[] = {portable_control_subjects, native_control_subjects};
    for (size_t index = 0; index < COUNT_OF(lists); index++)
        for (const struct control_subject *control = lists[index]; control->name; control++)
            if (strcmp(control->name, name) == 0) return control;
    return NULL;
}
