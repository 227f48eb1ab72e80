/* rouse_poll, on plain blocking sockets such as another library would own. */
#include "harness.h"

#include "system.h"

#ifndef _WIN32
#include <fcntl.h>
#endif

enum { BOTH = ROUSE_READABLE | ROUSE_WRITABLE };

typedef struct {
    test_socket ours, theirs;
} connection;

static connection connect_plainly(void) {
    test_socket listener = test_socket_listen();
    connection made = {.ours = test_socket_connect(listener.port)};
    made.theirs = test_socket_accept(&listener);
    test_socket_close(&listener);
    return made;
}

static void disconnect(connection *both) {
    test_socket_close(&both->ours);
    test_socket_close(&both->theirs);
}

static void make_nonblocking(const test_socket *socket) {
#ifdef _WIN32
    u_long on = 1;
    REQUIRE(!ioctlsocket((raw_socket)socket->handle, (long)FIONBIO, &on));
#else
    REQUIRE(!fcntl((raw_socket)socket->handle, F_SETFL, O_NONBLOCK));
#endif
}

static unsigned poll_one(const test_socket *socket, unsigned wanted) {
    rouse_poll_item item = {socket->handle, wanted, BOTH};
    EXPECT_OK(rouse_poll(&item, 1));
    return item.ready;
}

static bool stays_unready(const test_socket *socket, unsigned wanted) {
    rouse_poll_item item = {socket->handle, wanted, BOTH};
    rouse_scope *scope = test_scope_within(TEST_SOON);
    int status = rouse_scope_close(scope, rouse_poll(&item, 1));
    if (status) EXPECT_EQ(item.ready, 0);
    return status == ROUSE_EDEADLINE;
}

/* The system goes on making room for a while after a send has first found none. */
static void fill(const test_socket *socket) {
    static const char piece[16 * 1024];
    int size = sizeof piece;
    REQUIRE(!setsockopt((raw_socket)socket->handle, SOL_SOCKET, SO_SNDBUF,
                        (const option_value *)&size, sizeof size));
    make_nonblocking(socket);
    for (int quiet = 0; quiet < 3; quiet = stays_unready(socket, ROUSE_WRITABLE) ? quiet + 1 : 0)
        while (send((raw_socket)socket->handle, piece, sizeof piece, 0) > 0) {
        }
}

static void take_some(const test_socket *socket) {
    char data[16 * 1024];
    size_t count;
    EXPECT_OK(test_socket_receive(socket, data, sizeof data, &count));
}

typedef struct {
    rouse_poll_item items[2];
    int status;
    bool done;
} poller;

static int run_poller(void *arg) {
    poller *self = arg;
    self->status = rouse_poll(self->items, COUNT_OF(self->items));
    self->done = true;
    return 0;
}

static void start_poll(rouse_scope *scope, poller *self, intptr_t socket, unsigned wanted) {
    self->items[0] = (rouse_poll_item){socket, wanted, 0};
    self->done = false;
    REQUIRE_OK(rouse_spawn(scope, run_poller, self));
    test_settle();
}

static unsigned await_poll(const poller *self) {
    AWAIT(self->done);
    EXPECT_OK(self->status);
    return self->items[0].ready;
}

TASK_CASE(a_poll_reports_data_for_as_long_as_it_is_there_and_takes_none) {
    connection both = connect_plainly();
    EXPECT_EQ(poll_one(&both.ours, BOTH), ROUSE_WRITABLE);
    EXPECT(stays_unready(&both.ours, ROUSE_READABLE));
    rouse_scope *scope = test_scope();
    poller reader = {0};
    start_poll(scope, &reader, both.ours.handle, ROUSE_READABLE);
    EXPECT(!reader.done);
    test_socket_send_text(&both.theirs, "hello");
    EXPECT_EQ(await_poll(&reader), ROUSE_READABLE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(poll_one(&both.ours, BOTH), BOTH);
    EXPECT_EQ(poll_one(&both.ours, ROUSE_READABLE), ROUSE_READABLE);
    char data[16];
    size_t count;
    EXPECT_OK(test_socket_receive(&both.ours, data, sizeof data, &count));
    EXPECT_BYTES(data, count, "hello");
    EXPECT(stays_unready(&both.ours, ROUSE_READABLE));
    disconnect(&both);
}

static void greet_late(test_socket *peer, void *arg) {
    (void)arg;
    test_socket_is_ready(peer, 60000);
    test_block_thread(TEST_SOON);
    test_socket_send_text(peer, "late");
    test_socket_drain(peer, NULL);
}

TASK_CASE(a_polled_socket_stays_blocking_and_can_be_adopted_afterwards) {
    test_peer *peer = test_peer_start(greet_late, NULL);
    test_socket socket =
        test_socket_connect((int)strtol(strrchr(test_peer_address(peer), ':') + 1, NULL, 10));
    EXPECT(stays_unready(&socket, ROUSE_READABLE));
    test_socket_send_text(&socket, "?");
    char data[2];
    EXPECT_EQ(recv((raw_socket)socket.handle, data, sizeof data, 0), 2);
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_adopt(&stream, socket.handle));
    EXPECT_READ(stream, "te");
    EXPECT_OK(rouse_finish(stream));
    test_peer_join(peer);
}

TASK_CASE(an_end_or_a_reset_shows_as_the_events_that_were_wanted) {
    connection both = connect_plainly();
    fill(&both.ours);
    rouse_scope *scope = test_scope();
    poller reader = {0}, writer = {0};
    start_poll(scope, &reader, both.ours.handle, ROUSE_READABLE);
    start_poll(scope, &writer, both.ours.handle, ROUSE_WRITABLE);
    test_socket_half_close(&both.theirs);
    EXPECT_EQ(await_poll(&reader), ROUSE_READABLE);
    test_socket_reset(&both.theirs);
    EXPECT_EQ(await_poll(&writer), ROUSE_WRITABLE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(poll_one(&both.ours, BOTH), BOTH);
    disconnect(&both);
}

TASK_CASE(a_listener_is_readable_with_a_client_and_a_refused_connect_is_writable) {
    test_socket listener = test_socket_listen(), refusing = test_socket_refuse();
    rouse_scope *scope = test_scope();
    poller acceptor = {0};
    start_poll(scope, &acceptor, listener.handle, ROUSE_READABLE);
    test_socket client = test_socket_connect(listener.port);
    EXPECT_EQ(await_poll(&acceptor), ROUSE_READABLE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_socket_close(&client);

    client = test_socket_bind();
    make_nonblocking(&client);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)refusing.port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    EXPECT(connect((raw_socket)client.handle, (struct sockaddr *)&address, sizeof address));
    EXPECT_EQ(poll_one(&client, ROUSE_WRITABLE), ROUSE_WRITABLE);
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt((raw_socket)client.handle, SOL_SOCKET, SO_ERROR, (option_value *)&error, &size);
    EXPECT(error != 0); /* the poll has left it for the owner */
    test_socket_close(&client);
    test_socket_close(&listener);
    test_socket_close(&refusing);
}

TASK_CASE(tasks_that_poll_one_socket_each_wake_for_their_own_event) {
    connection both = connect_plainly();
    fill(&both.ours);
    rouse_scope *scope = test_scope();
    poller readers[3] = {0}, writer = {0};
    for (size_t index = 0; index < COUNT_OF(readers); index++)
        start_poll(scope, &readers[index], both.ours.handle, ROUSE_READABLE);
    start_poll(scope, &writer, both.ours.handle, ROUSE_WRITABLE);
    EXPECT(stays_unready(&both.ours, ROUSE_READABLE)); /* one that leaves takes nobody's watch */
    while (!writer.done) {
        if (test_socket_is_ready(&both.theirs, 0)) take_some(&both.theirs);
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    }
    EXPECT_EQ(await_poll(&writer), ROUSE_WRITABLE);
    EXPECT(!readers[0].done);
    test_socket_send_text(&both.theirs, "x");
    for (size_t index = 0; index < COUNT_OF(readers); index++)
        EXPECT_EQ(await_poll(&readers[index]), ROUSE_READABLE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    disconnect(&both);
}

TASK_CASE(two_items_may_name_one_socket) {
    connection both = connect_plainly();
    rouse_scope *scope = test_scope();
    poller twice = {.items[1] = {both.ours.handle, ROUSE_READABLE, 0}};
    start_poll(scope, &twice, both.ours.handle, ROUSE_READABLE);
    test_socket_send_text(&both.theirs, "x");
    EXPECT_EQ(await_poll(&twice), ROUSE_READABLE);
    EXPECT_EQ(twice.items[1].ready, ROUSE_READABLE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    disconnect(&both);
}

typedef struct {
    test_socket *socket;
    int taken;
} taker;

/* If the poll were out of date, this read would block the thread for good. */
static int poll_and_take(void *arg) {
    taker *self = arg;
    poll_one(self->socket, ROUSE_READABLE);
    take_some(self->socket);
    self->taken++;
    return 0;
}

TASK_CASE(data_that_another_task_has_taken_is_not_reported) {
    connection both = connect_plainly();
    rouse_scope *scope = test_scope();
    taker takers = {.socket = &both.ours};
    for (int index = 0; index < 3; index++)
        REQUIRE_OK(rouse_spawn(scope, poll_and_take, &takers));
    test_settle();
    for (int sent = 1; sent <= 3; sent++) {
        test_socket_send_text(&both.theirs, "x");
        AWAIT(takers.taken == sent);
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    disconnect(&both);
}

typedef struct {
    connection *both;
    rouse_scope *scope;
} owner;

static int poll_then_cancel_and_close(void *arg) {
    owner *self = arg;
    poll_one(&self->both->ours, ROUSE_READABLE);
    rouse_scope_cancel(self->scope);
    disconnect(self->both);
    return 0;
}

/* One event wakes both tasks, and the first closes the socket before the second has run. */
TASK_CASE(a_socket_may_be_closed_as_soon_as_its_poll_is_cancelled) {
    connection both = connect_plainly();
    owner first = {&both, test_scope()};
    poller second = {0};
    REQUIRE_OK(rouse_spawn(first.scope, poll_then_cancel_and_close, &first));
    test_settle();
    start_poll(first.scope, &second, both.ours.handle, ROUSE_READABLE);
    test_socket_send_text(&both.theirs, "x");
    EXPECT_OK(rouse_scope_close(first.scope, 0));
    EXPECT_STATUS(second.status, ROUSE_ECANCELED);
}

/* A library's callback may record what it wants next, and only then have the poll started again. */
TASK_CASE(an_item_may_be_changed_before_its_poll_is_cancelled) {
    connection both = connect_plainly();
    fill(&both.ours);
    poller self = {0};
    rouse_scope *scope = test_scope();
    start_poll(scope, &self, both.ours.handle, ROUSE_WRITABLE);
    self.items[0].wanted = ROUSE_READABLE;
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));

    scope = test_scope();
    start_poll(scope, &self, both.ours.handle, ROUSE_READABLE);
    test_socket_send_text(&both.theirs, "hello");
    EXPECT_EQ(await_poll(&self), ROUSE_READABLE);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    disconnect(&both);
}

TASK_CASE(a_new_socket_may_get_the_number_of_one_that_was_polled) {
    test_socket listener = test_socket_listen();
    intptr_t previous = -1;
    int reuses = 0;
    for (int round = 0; round < 30; round++) {
        test_socket ours = test_socket_connect(listener.port),
                    theirs = test_socket_accept(&listener);
        reuses += ours.handle == previous;
        previous = ours.handle;
        rouse_scope *scope = test_scope();
        poller reader = {0};
        start_poll(scope, &reader, ours.handle, ROUSE_READABLE);
        EXPECT(!reader.done);
        if (round % 2) {
            test_socket_send_text(&theirs, "x");
            EXPECT_EQ(await_poll(&reader), ROUSE_READABLE);
            take_some(&ours);
        }
        rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        /* Nothing of the poll is left on the socket that would turn this close into a reset. */
        test_socket_close(&ours);
        EXPECT_STATUS(test_socket_drain(&theirs, NULL), ROUSE_EOF);
        test_socket_close(&theirs);
    }
    EXPECT_GE(reuses, 1);
    test_socket_close(&listener);
}

#ifndef _WIN32
/* The kernel keeps an entry for as long as any copy of its socket is open, as in a forked child. */
TASK_CASE(a_copy_of_a_closed_socket_does_not_speak_for_the_new_one_with_its_number) {
    connection old = connect_plainly(), fresh = connect_plainly();
    EXPECT(stays_unready(&old.ours, ROUSE_READABLE));
    int number = (int)old.ours.handle, copy = dup(number);
    REQUIRE(dup2((int)fresh.ours.handle, number) == number);
    rouse_scope *scope = test_scope();
    poller reader = {0};
    start_poll(scope, &reader, number, ROUSE_READABLE);
    test_socket_send_text(&old.theirs, "x");
    REQUIRE_OK(rouse_sleep(TEST_SOON));
    EXPECT(!reader.done);
    test_socket_send_text(&fresh.theirs, "x");
    EXPECT_EQ(await_poll(&reader), ROUSE_READABLE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    close(copy);
    disconnect(&old);
    disconnect(&fresh);
}

TASK_CASE(tasks_of_several_threads_may_poll_one_socket) {
    connection both = connect_plainly();
    rouse_scope *scope = test_scope();
    poller *readers = calloc(rouse_thread_count(), sizeof *readers);
    REQUIRE(readers);
    for (size_t thread = 0; thread < rouse_thread_count(); thread++) {
        readers[thread].items[0] = (rouse_poll_item){both.ours.handle, ROUSE_READABLE, 0};
        REQUIRE_OK(rouse_spawn_on(scope, thread, run_poller, &readers[thread]));
    }
    REQUIRE_OK(rouse_sleep(TEST_SOON));
    test_socket_send_text(&both.theirs, "x");
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t thread = 0; thread < rouse_thread_count(); thread++)
        EXPECT_EQ(await_poll(&readers[thread]), ROUSE_READABLE);
    free(readers);
    disconnect(&both);
}
#endif

static int send_x(void *socket) {
    test_socket_send_text(socket, "x");
    return 0;
}

TASK_CASE(of_hundreds_of_items_only_the_ready_one_is_marked) {
    enum { CONNECTIONS = 10, ITEMS = 300 };
    connection all[CONNECTIONS];
    for (size_t index = 0; index < CONNECTIONS; index++)
        all[index] = connect_plainly();
    rouse_poll_item items[ITEMS];
    for (size_t index = 0; index < ITEMS; index++)
        items[index] = index % 3 ? (rouse_poll_item){all[1 + index % 9].ours.handle, 1, BOTH}
                                 : (rouse_poll_item){-1, 0, BOTH};
    items[ITEMS - 2].socket = all[0].ours.handle;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, send_x, &all[0].theirs));
    EXPECT_OK(rouse_scope_close(scope, rouse_poll(items, ITEMS)));
    for (size_t index = 0; index < ITEMS; index++)
        EXPECT_EQ(items[index].ready, index == ITEMS - 2 ? ROUSE_READABLE : 0);
    for (size_t index = 0; index < CONNECTIONS; index++)
        disconnect(&all[index]);
}

TASK_CASE(a_poll_names_the_item_that_is_wrong) {
    connection both = connect_plainly();
    rouse_poll_item items[] = {{both.ours.handle, ROUSE_WRITABLE, 0}, {both.theirs.handle, 4, 0}};
    EXPECT_STATUS(rouse_poll(items, 2), ROUSE_EINVAL);
    EXPECT_DETAIL("item 1 wants 0x4");
    items[1].wanted = ROUSE_READABLE;
    test_socket_close(&both.theirs);
    EXPECT_STATUS(rouse_poll(items, 2), ROUSE_EINVAL);
    EXPECT_DETAIL("of item 1, is not an open socket");
    EXPECT_EQ(items[0].ready, 0);
    EXPECT_STATUS(rouse_poll(items + 1, 1), ROUSE_EINVAL);
    items[1].socket = -1;
    EXPECT_STATUS(rouse_poll(items, 2), ROUSE_EINVAL);
    EXPECT_DETAIL("handle -1, of item 1");
    EXPECT_STATUS(rouse_poll(NULL, 1), ROUSE_EINVAL);
    disconnect(&both);
}

static int poll_nothing(void *arg) {
    (void)arg;
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_poll(NULL, 0)), ROUSE_EDEADLINE);
    return rouse_poll(&(rouse_poll_item){.socket = -1}, 1);
}

PLAIN_CASE(a_poll_of_nothing_waits_for_a_cancel) {
    EXPECT_STATUS(rouse_poll(NULL, 0), ROUSE_EMISUSE);
    EXPECT_STATUS(test_run(poll_nothing, NULL), ROUSE_EDEADLOCK);
    EXPECT_DETAIL("rouse_poll");
}
