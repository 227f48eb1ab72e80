/* The scenarios of streams and datagrams. Where the interface lets a call be tried again after a
   failure they do so, which shows that the failure lost and doubled nothing. */
#include "faults.h"

#include <stdatomic.h>

enum { PART_SIZE = 20000, BODY_SIZE = 2 * PART_SIZE, TRIES = 4 };

#define PERSIST(status, call)                                                                      \
    for (int tries = TRIES; !(status) && ((status) = (call)) == ROUSE_ENOMEM && --tries;)          \
    (status) = 0

static int send_message(void *stream) {
    char body[BODY_SIZE];
    test_fill_pattern(body, sizeof body, 0);
    int status = test_write_text(stream, "hello\n");
    if (!status) status = rouse_write(stream, body, PART_SIZE);
    EXPECT(status != ROUSE_EBROKEN);
    for (size_t sent = PART_SIZE, count = 0; !status && sent < BODY_SIZE; sent += count)
        PERSIST(status, rouse_write_some(stream, body + sent, BODY_SIZE - sent, &count));
    if (status == ROUSE_EBROKEN) return rouse_fail(ROUSE_ENOMEM, "a failed write broke the stream");
    PERSIST(status, rouse_shutdown(stream));
    return status;
}

static int receive_message(void *stream) {
    char body[BODY_SIZE + 1];
    size_t count = 0, received = PART_SIZE;
    int status = 0;
    PERSIST(status, rouse_select((rouse_arm[]){rouse_arm_readable(stream)}, 1, &count));
    PERSIST(status, rouse_read_until(stream, "\n", 1, body, sizeof body, &count));
    if (!status) EXPECT_BYTES(body, count, "hello\n");
    PERSIST(status, rouse_read_exactly(stream, body, PART_SIZE));
    if (status) {
        EXPECT(status != ROUSE_EOF);
        return status;
    }
    for (; !status && received <= BODY_SIZE; received += count)
        PERSIST(status, rouse_read(stream, body + received, sizeof body - received, &count));
    EXPECT(test_is_pattern(body, received, 0));
    if (status && status != ROUSE_EOF) return status;
    EXPECT_EQ(received, BODY_SIZE);
    return 0;
}

static int talk(rouse_scope *scope, void *stream) {
    int status = rouse_spawn(scope, send_message, stream);
    return status ? status : receive_message(stream);
}

int exchange_messages(int status, rouse_stream *client, rouse_stream *server) {
    rouse_scope *scope = NULL;
    if (!status) status = rouse_scope_open(&scope, rouse_never(), NULL);
    if (!status) status = rouse_spawn(scope, send_message, server);
    if (!status) status = rouse_spawn(scope, receive_message, server);
    if (!status) status = talk(scope, client);
    status = rouse_scope_close(scope, status);
    rouse_close(client);
    rouse_close(server);
    return status;
}

static int pass_read_on(void *transport, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(transport, buffer, capacity, count);
}

static int pass_write_on(void *transport, const void *data, size_t size, size_t *count) {
    return rouse_write_some(transport, data, size, count);
}

static int talk_in_memory(void *arg) {
    (void)arg;
    static const rouse_stream_driver driver = {.read = pass_read_on, .write_some = pass_write_on};
    rouse_stream *client, *server;
    int status = rouse_stream_pair(&client, &server, 4096);
    if (!status) status = rouse_stream_create(&client, &driver, client, client);
    return exchange_messages(status, client, server);
}

int scenario_in_memory(void) {
    return test_run_on(1, talk_in_memory, NULL);
}

static const rouse_tcp_options tcp_options = {.keep_alive = ROUSE_SEC(60)};

int listen_by_name(rouse_listener **listener, char address[32]) {
    int status = rouse_tcp_listen_with(listener, "127.0.0.1:0", &tcp_options);
    (void)snprintf(address, 32, "a.rouse.test:%d", rouse_listener_port(*listener));
    return status;
}

static int talk_over_tcp(void *arg) {
    (void)arg;
    rouse_listener *listener;
    rouse_stream *client = NULL, *server = NULL;
    rouse_address local, peer;
    char address[32];
    int status = listen_by_name(&listener, address);
    if (!status) status = rouse_tcp_connect_with(&client, address, &tcp_options);
    PERSIST(status, rouse_accept(listener, &server));
    rouse_listener_close(listener);
    if (!status) status = rouse_stream_local_address(client, &local);
    if (!status) status = rouse_stream_peer_address(server, &peer);
    if (!status) EXPECT(memcmp(&local, &peer, sizeof peer) == 0);
    return exchange_messages(status, client, server);
}

int scenario_of_tcp(void) {
    return test_run_on(1, talk_over_tcp, NULL);
}

/* A socket that was not adopted is still the caller's, and closing it twice would fail. */
static int talk_over_adopted_sockets(void *arg) {
    (void)arg;
    faults_pause();
    test_socket listening = test_socket_listen(), connected = test_socket_connect(listening.port);
    faults_resume();
    rouse_listener *listener = NULL;
    rouse_stream *client = NULL, *server = NULL;
    int status = 0;
    PERSIST(status, rouse_listener_adopt(&listener, listening.handle));
    PERSIST(status, rouse_tcp_adopt(&client, connected.handle));
    if (!listener) test_socket_close(&listening);
    if (!client) test_socket_close(&connected);
    PERSIST(status, rouse_accept(listener, &server));
    rouse_listener_close(listener);
    return exchange_messages(status, client, server);
}

int scenario_of_adoption(void) {
    return test_run_on(1, talk_over_adopted_sockets, NULL);
}

typedef struct {
    rouse_listener *listener;
    char address[32];
    rouse_serve_fn handler;
    const char *upstream;
    atomic_int *cause; /* of the reset that the client sees */
} service;

static int echo(rouse_stream *stream, void *arg) {
    (void)arg;
    return rouse_copy(stream, stream, NULL);
}

static void note_failure(int status, void *arg) {
    if (status == ROUSE_ECONNRESET) return;
    EXPECT(*rouse_error_detail());
    *((service *)arg)->cause = status;
}

static int relay(rouse_stream *stream, void *arg) {
    rouse_stream *upstream;
    int status = rouse_tcp_connect(&upstream, ((service *)arg)->upstream);
    if (!status) status = rouse_copy_both_ways(stream, upstream, TEST_LONG, NULL, NULL);
    rouse_close(upstream);
    return status;
}

static int serve(void *arg) {
    service *self = arg;
    rouse_listener *listener = self->listener;
    self->listener = NULL;
    return rouse_serve(listener, self->handler, self,
                       &(rouse_serve_options){.on_failure = note_failure});
}

static int start_service(rouse_scope *scope, service *self) {
    int status = listen_by_name(&self->listener, self->address);
    return status ? status : rouse_spawn(scope, serve, self);
}

static int be_a_client(const char *address) {
    rouse_stream *stream;
    int status = rouse_tcp_connect(&stream, address);
    if (!status) status = rouse_scope_run(talk, stream, rouse_never(), NULL);
    if (status) {
        rouse_abort(stream);
        rouse_close(stream);
        return status;
    }
    char reply[8];
    size_t count;
    status = rouse_finish(stream);
    if (!status)
        status = rouse_fetch_reply(address, "?", 1, reply, sizeof reply, &count, TEST_LONG);
    if (!status) EXPECT_BYTES(reply, count, "?");
    return status;
}

static int talk_through_a_proxy(void *arg) {
    (void)arg;
    atomic_int cause = 0;
    service origin = {.handler = echo, .cause = &cause};
    service proxy = {.handler = relay, .upstream = origin.address, .cause = &cause};
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_never(), NULL);
    if (!status) status = start_service(scope, &origin);
    if (!status) status = start_service(scope, &proxy);
    if (!status) status = be_a_client(proxy.address);
    /* A handler's failure reaches the client before it is reported. */
    while (status == ROUSE_ECONNRESET && !cause && !rouse_sleep(ROUSE_MS(1))) {
    }
    if (status == ROUSE_ECONNRESET) status = rouse_fail(cause, "a handler failed");
    rouse_scope_cancel(scope);
    status = rouse_scope_close(scope, status);
    rouse_listener_close(origin.listener);
    rouse_listener_close(proxy.listener);
    return status;
}

int scenario_of_a_proxy(void) {
    return test_run_on(1, talk_through_a_proxy, NULL);
}

static int pass_datagram(rouse_udp *from, rouse_udp *to, const char *text, rouse_address *peer,
                         rouse_address *sender) {
    char buffer[16];
    size_t count;
    int status = 0;
    PERSIST(status, rouse_udp_send(from, text, strlen(text), peer));
    PERSIST(status, rouse_udp_recv(to, buffer, sizeof buffer, &count, sender));
    if (!status) EXPECT_BYTES(buffer, count, text);
    return status;
}

static int exchange_datagrams(void *arg) {
    (void)arg;
    rouse_udp *server, *client = NULL;
    rouse_address address;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    int status = rouse_udp_bind(&server, "a.rouse.test:0");
    if (!status) status = rouse_udp_local_address(server, &address);
    if (!status) status = rouse_udp_connect(&client, rouse_address_format(&address, text));
    if (!status) status = pass_datagram(client, server, "first", NULL, &address);
    if (!status) status = pass_datagram(server, client, "answer", &address, NULL);
    if (!status) status = pass_datagram(client, server, "second", NULL, NULL);
    rouse_udp_close(client);
    rouse_udp_close(server);
    return status;
}

int scenario_of_udp(void) {
    return test_run_on(1, exchange_datagrams, NULL);
}
