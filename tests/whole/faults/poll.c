/* The scenario of rouse_poll. A poll that has failed is made again, which shows that it has left no
   watch behind. */
#include "faults.h"

/* More than a poll keeps on its stack. */
enum { ITEM_COUNT = 12, TRIES = 4 };

static int poll_for_data(void *arg) {
    const test_socket *socket = arg;
    rouse_poll_item items[ITEM_COUNT];
    for (size_t index = 0; index < ITEM_COUNT; index++)
        items[index] = (rouse_poll_item){socket->handle, ROUSE_READABLE, 0};
    int status = rouse_poll(items, ITEM_COUNT);
    for (int tries = 1; status == ROUSE_ENOMEM && tries < TRIES; tries++)
        status = rouse_poll(items, ITEM_COUNT);
    for (size_t index = 0; index < ITEM_COUNT; index++)
        EXPECT_EQ(items[index].ready, status ? 0 : ROUSE_READABLE);
    return status;
}

static int poll_from_two_tasks(void *arg) {
    (void)arg;
    faults_pause();
    test_socket listener = test_socket_listen(), ours = test_socket_connect(listener.port);
    test_socket theirs = test_socket_accept(&listener);
    faults_resume();
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_never(), NULL);
    for (int pollers = 0; !status && pollers < 2; pollers++)
        status = rouse_spawn(scope, poll_for_data, &ours);
    if (!status) status = rouse_yield();
    faults_pause();
    test_socket_send_text(&theirs, "hello");
    faults_resume();
    status = rouse_scope_close(scope, status);
    faults_pause();
    test_socket_reset(&ours);
    test_socket_close(&theirs);
    test_socket_close(&listener);
    faults_resume();
    return status;
}

int scenario_of_polls(void) {
    return test_run_on(1, poll_from_two_tasks, NULL);
}
