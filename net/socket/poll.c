/* Waiting for sockets that another library owns: look, and if none is ready, watch them all until
 * it is worth looking again. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/sched/simulation.h"
#include "core/sched/task.h"
#include "core/scope/wait.h"
#include "platform/watch.h"

enum { WATCHES_ON_THE_STACK = 8 };

static const char call[] = "rouse_poll";

typedef struct {
    rouse_waiter waiter;
    io_operation operation;
} poll_wait;

static bool withdraw_watches(rouse_waiter *waiter) {
    io_operation *operation = &ROUSE_CONTAINER(waiter, poll_wait, waiter)->operation;
    if (operation->finished) return false;
    rouse_io_unwatch(operation);
    waiter->task->scheduler->poll_due = true; /* the back end may have cancelled requests to reap */
    return true;
}

static int watch_once(io_watch *watches, size_t count) {
    poll_wait wait = {.operation = {.watches = watches, .size = count, .owner = &wait.waiter}};
    int error = count ? rouse_io_watch(rouse_here->backend, &wait.operation) : 0;
    if (error) return rouse_fail_os(error, "%s", call);
    rouse_waiter_init(&wait.waiter, call, withdraw_watches);
    wait.waiter.external = count > 0;
    return rouse_park(&wait.waiter);
}

static int look(rouse_poll_item *items, size_t count) {
    size_t invalid = count;
    int error = rouse_os_look(items, count, &invalid);
    if (invalid >= count) return rouse_fail_os(error, "%s", call);
    /* An owner may cancel this task and close the socket after the task was woken for an event. */
    int cancelled = rouse_call_begin(call);
    if (cancelled) return cancelled;
    return rouse_fail(ROUSE_EINVAL, "%s: handle %lld, of item %zu, is not an open socket", call,
                      (long long)items[invalid].socket, invalid);
}

static bool any_is_ready(const rouse_poll_item *items, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (items[index].ready) return true;
    return false;
}

/* Another task may have taken the data between the event and this task's turn. So what the watches
   heard is never the answer, and they are started again if a look finds nothing. */
static int watch_until_ready(rouse_poll_item *items, size_t count, io_watch *watches) {
    for (;;) {
        size_t watch_count = 0;
        for (size_t index = 0; index < count; index++)
            if (items[index].wanted) watches[watch_count++] = (io_watch){.item = &items[index]};
        int status = watch_once(watches, watch_count);
        if (!status) status = look(items, count);
        if (status) return status;
        for (const io_watch *watch = watches; watch < watches + watch_count; watch++)
            if (watch->failed) items[watch->item - items].ready = watch->item->wanted;
        if (any_is_ready(items, count)) return 0;
    }
}

static int wait_until_ready(rouse_poll_item *items, size_t count) {
    io_watch few[WATCHES_ON_THE_STACK];
    io_watch *watches = count <= WATCHES_ON_THE_STACK ? few : calloc(count, sizeof *watches);
    if (!watches) return rouse_fail_os(ROUSE_ENOMEM, "%s", call);
    int status = watch_until_ready(items, count, watches);
    if (watches != few) free(watches);
    return status;
}

static int check_items(const rouse_poll_item *items, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (items[index].wanted & ~(unsigned)(ROUSE_READABLE | ROUSE_WRITABLE))
            return rouse_fail(ROUSE_EINVAL,
                              "%s: item %zu wants %#x, which is more than ROUSE_READABLE and "
                              "ROUSE_WRITABLE",
                              call, index, items[index].wanted);
    return 0;
}

int rouse_poll(rouse_poll_item *items, size_t count) {
    if (!items && count) return rouse_fail_null(call, "items");
    /* Other tasks get their turn first, and not last as in other calls. One of them might read the
       socket that this call has just found readable, and the owner's read of it might then block.
     */
    int status = rouse_call_end(check_items(items, count));
    if (!status) status = rouse_refuse_if_simulated(call);
    if (!status) status = rouse_call_begin(call);
    if (!status) status = look(items, count);
    if (!status && !any_is_ready(items, count)) status = wait_until_ready(items, count);
    for (size_t index = 0; status && index < count; index++)
        items[index].ready = 0;
    return status;
}
