/* The present state of other people's sockets, by poll or WSAPoll. */
#include "platform/common/sockets.h"
#include "platform/watch.h"

/* So many fit on a task's stack, so that a look never allocates. */
enum { LOOK_BATCH = 128 };

static unsigned events_of(const native_poll_state *state) {
    unsigned events = 0;
    if (state->revents & (NATIVE_POLL_IN | POLLHUP | POLLERR)) events |= ROUSE_READABLE;
    if (state->revents & (POLLOUT | NATIVE_POLL_ENDED | POLLERR)) events |= ROUSE_WRITABLE;
    return events;
}

static native_poll_state question_for(const rouse_poll_item *item) {
    int events = (item->wanted & ROUSE_READABLE ? NATIVE_POLL_IN : 0) |
                 (item->wanted & ROUSE_WRITABLE ? POLLOUT : 0);
    return (native_poll_state){.fd = (native_socket)item->socket, .events = (short)events};
}

static int look_at_batch(rouse_poll_item *items, size_t first, size_t end, size_t *invalid) {
    native_poll_state states[LOOK_BATCH];
    size_t asked = 0;
    for (size_t index = first; index < end; index++)
        if (items[index].wanted) states[asked++] = question_for(&items[index]);
    int error = 0;
    while (asked && (error = native_poll_now(states, asked)) == NATIVE_INTERRUPTED) {
    }
    if (error) return error;
    const native_poll_state *state = states;
    for (size_t index = first; index < end; index++) {
        rouse_poll_item *item = &items[index];
        item->ready = 0;
        if (!item->wanted) continue;
        /* poll passes over a negative descriptor in silence, and a wait for it would never end. */
        if (item->socket < 0 || (intptr_t)state->fd != item->socket || state->revents & POLLNVAL) {
            *invalid = index;
            return ROUSE_EINVAL;
        }
        item->ready = item->wanted & events_of(state++);
    }
    return 0;
}

int rouse_os_look(rouse_poll_item *items, size_t count, size_t *invalid) {
    int error = 0;
    for (size_t first = 0; !error && first < count; first += LOOK_BATCH) {
        size_t end = count - first < LOOK_BATCH ? count : first + LOOK_BATCH;
        error = look_at_batch(items, first, end, invalid);
    }
    return error;
}
