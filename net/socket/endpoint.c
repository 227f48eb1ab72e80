#include "net/socket/endpoint.h"

#include "core/sched/task.h"
#include "core/scope/wait.h"
#include "net/address/sim_hosts.h"
#include "platform/simulator.h"

typedef struct {
    rouse_waiter waiter;
    rouse_link link;
    io_operation *operation; /* NULL for a pause */
} endpoint_wait;

static int attach(rouse_endpoint *endpoint) {
    if (!endpoint->socket.simulated != !rouse_here->simulation) return ROUSE_ENOTSUP;
    io_backend *backend = rouse_here->backend;
    int error = rouse_io_type_for(backend, &endpoint->socket)->attach(backend, &endpoint->socket);
    if (!error) endpoint->scheduler = rouse_here;
    return error;
}

int rouse_endpoint_open_socket(os_socket *socket, os_socket_kind kind, os_family family) {
    return rouse_here->simulation ? rouse_sim_hosts_open_socket(socket, kind, family)
                                  : rouse_os_socket_open(socket, kind, family);
}

void rouse_endpoint_init(rouse_endpoint *endpoint, const os_socket *socket) {
    *endpoint = (rouse_endpoint){.socket = *socket};
    rouse_list_init(&endpoint->waits);
    /* Now, so that no read allocates. If it fails, the first operation tries again and says so. */
    if (rouse_here && socket->kind != OS_FILE) attach(endpoint);
}

static int park(rouse_endpoint *endpoint, endpoint_wait *wait) {
    rouse_list_append(&endpoint->waits, &wait->link);
    int status = rouse_park(&wait->waiter);
    rouse_list_remove(&wait->link);
    return status;
}

static bool withdraw_operation(rouse_waiter *waiter) {
    io_operation *operation = ROUSE_CONTAINER(waiter, endpoint_wait, waiter)->operation;
    rouse_scheduler *scheduler = waiter->task->scheduler;
    /* A task may wait again and again under a deadline that is already due. The loop would then
       never find it waiting, and so never ask the back end, and data that has arrived would not be
       seen. */
    scheduler->poll_due = true;
    io_backend *backend = scheduler->backend;
    return !operation->finished &&
           rouse_io_type_for(backend, operation->socket)->cancel(backend, operation);
}

static bool attempt(io_operation *operation) {
    return operation->socket->simulated ? rouse_simnet_attempt(operation)
                                        : rouse_socket_attempt(operation);
}

/* A back end learns of new input only between tasks, which is too late for a call that will not
   wait. So that call asks the system itself. */
static bool has_come_unnoticed(io_operation *operation) {
    bool wants_input = operation->kind == IO_RECEIVE || operation->kind == IO_AWAIT_INPUT;
    return rouse_here->current->gives_up_at_a_wait && wants_input && attempt(operation);
}

int rouse_endpoint_perform(rouse_endpoint *endpoint, io_operation *operation, const char *call) {
    operation->socket = &endpoint->socket;
    if (!endpoint->scheduler) {
        /* epoll refuses a file, which is always ready. Only a device that is not gets attached. */
        if (endpoint->socket.kind == OS_FILE && rouse_socket_attempt(operation))
            return operation->error;
        int error = attach(endpoint);
        if (error) return error;
    }
    io_backend *backend = endpoint->scheduler->backend;
    endpoint_wait wait;
    operation->owner = &wait.waiter;
    operation->finished = false;
    if (has_come_unnoticed(operation) ||
        rouse_io_type_for(backend, &endpoint->socket)->submit(backend, operation))
        return operation->error;

    rouse_waiter_init(&wait.waiter, call, withdraw_operation);
    wait.waiter.external = true;
    wait.operation = operation;
    int withdrawn = park(endpoint, &wait);
    if (withdrawn) return withdrawn;
    /* A cancel can surface as almost any error, so whatever comes after one stands for it. */
    if (!operation->error || !wait.waiter.interruption) return operation->error;
    if (wait.waiter.interruption == ROUSE_ECANCELED) return rouse_call_begin(call);
    return wait.waiter.interruption;
}

int rouse_endpoint_try(rouse_endpoint *endpoint, io_operation *operation) {
    operation->socket = &endpoint->socket;
    return attempt(operation) ? operation->error : ROUSE_EAGAIN;
}

typedef struct {
    endpoint_wait wait;
    rouse_timer timer;
} pause_wait;

static void end_pause(rouse_timer *timer) {
    rouse_wake(&ROUSE_CONTAINER(timer, pause_wait, timer)->wait.waiter, 0);
}

static bool withdraw_pause(rouse_waiter *waiter) {
    rouse_timer_disarm(&waiter->task->scheduler->timers,
                       &ROUSE_CONTAINER(waiter, pause_wait, wait.waiter)->timer);
    return true;
}

int rouse_endpoint_pause(rouse_endpoint *endpoint, rouse_duration duration, const char *call) {
    pause_wait pause = {.timer.fire = end_pause};
    rouse_waiter_init(&pause.wait.waiter, call, withdraw_pause);
    rouse_timer_arm(&rouse_here->timers, &pause.timer, rouse_after(duration).ns);
    return park(endpoint, &pause.wait);
}

void rouse_endpoint_interrupt(rouse_endpoint *endpoint) {
    for (rouse_link *link = endpoint->waits.next; link != &endpoint->waits; link = link->next)
        rouse_interrupt(&ROUSE_CONTAINER(link, endpoint_wait, link)->waiter, ROUSE_ECLOSED);
}

/* The back end may have something left to reap. */
static io_backend *leave_scheduler(rouse_endpoint *endpoint) {
    rouse_scheduler *scheduler = endpoint->scheduler;
    endpoint->scheduler = NULL;
    if (scheduler) scheduler->poll_due = true;
    return scheduler ? scheduler->backend : NULL;
}

void rouse_endpoint_detach(rouse_endpoint *endpoint) {
    io_backend *backend = leave_scheduler(endpoint);
    if (backend) rouse_io_type_for(backend, &endpoint->socket)->detach(backend, &endpoint->socket);
}

void rouse_endpoint_close(rouse_endpoint *endpoint, bool reset) {
    io_backend *backend = leave_scheduler(endpoint);
    if (backend)
        rouse_io_type_for(backend, &endpoint->socket)->close(backend, &endpoint->socket, reset);
    else
        rouse_os_socket_close(&endpoint->socket, reset);
}
