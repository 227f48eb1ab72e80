/* Clients that misuse epoll on purpose. */
#include "subjects/subjects.h"
#include "system/sockets.h"

#include <sys/epoll.h>

static int watch(uv_os_sock_t socket, uint32_t events) {
    int poller = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event interest = {.events = events};
    socket_set_blocking(socket, false);
    return epoll_ctl(poller, EPOLL_CTL_ADD, socket, &interest) == 0 ? poller : -1;
}

/* Takes a short read for "drained". A FIN that shared the data's edge brings no edge of its own. */
static int edge_triggered(uv_os_sock_t socket, int timeout_ms) {
    int poller = watch(socket, EPOLLIN | EPOLLET);
    struct epoll_event event;
    while (epoll_wait(poller, &event, 1, timeout_ms) == 1) {
        char buffer[4096];
        int count = 0;
        do {
            count = socket_receive(socket, buffer, sizeof buffer);
            if (count > 0) subject_emit(buffer, (size_t)count);
        } while (count == (int)sizeof buffer);
        if (count <= 0 && count != UV_EAGAIN) return subject_status_after(count);
    }
    return SUBJECT_CUT_OFF;
}

/* A reader and a writer share one registration. Any event disarms it for both, but each re-arms it
   only for its own sake, and the writer, being done, does not. */
static int shared_one_shot(uv_os_sock_t socket, int timeout_ms) {
    int poller = watch(socket, EPOLLIN | EPOLLOUT | EPOLLONESHOT);
    struct epoll_event event;
    while (epoll_wait(poller, &event, 1, timeout_ms) == 1) {
        if (event.events & EPOLLOUT) (void)socket_send(socket, "request\n", 8, false);
        if (!(event.events & EPOLLIN)) continue;
        int count = subject_copy_once(socket);
        if (count <= 0) return subject_status_after(count);
        event.events = EPOLLIN | EPOLLONESHOT;
        (void)epoll_ctl(poller, EPOLL_CTL_MOD, socket, &event);
    }
    return SUBJECT_CUT_OFF;
}

const struct control_subject native_control_subjects[] = {
    {"edge-triggered", edge_triggered}, {"shared-one-shot", shared_one_shot}, {NULL, NULL}};
