/* Servers that echo a pattern or pass it on to one that does, with or without TLS. */
#include "mixture.h"

bool is_loss(int status) {
    return status == ROUSE_ECONNRESET || status == ROUSE_ETRUNCATED;
}

int begin_connecting(world *self) {
    self->connecting++;
    if (!self->is_stopping) return 0;
    end_connecting(self);
    return rouse_fail(ROUSE_ECONNREFUSED, "the servers are stopping");
}

void end_connecting(world *self) {
    self->connecting--;
}

int connect_to_server(const mixed_server *server, rouse_stream **stream) {
    *stream = NULL;
    int status = begin_connecting(server->world);
    if (status) return status;
    status = (server->is_local ? rouse_local_connect : rouse_tcp_connect)(stream, server->address);
    end_connecting(server->world);
    if (status || !server->tls) return status;
    return rouse_tls_client(stream, *stream, "localhost", server->tls->client);
}

static int echo_and_check(rouse_stream *stream, header wanted, uint64_t *total) {
    for (size_t count;; *total += count) {
        char data[8192];
        int status = rouse_read(stream, data, sizeof data, &count);
        if (status) return status == ROUSE_EOF ? 0 : status;
        EXPECT(test_is_pattern(data, count, wanted.offset + (size_t)*total));
        if ((status = rouse_write(stream, data, count))) return status;
    }
}

/* No client ends in good order before it has sent everything, so no such end may show here,
   unless the stream has no reset. */
static int echo(const mixed_server *self, rouse_stream *stream) {
    header wanted;
    uint64_t total = 0;
    int status = rouse_read_exactly(stream, &wanted, sizeof wanted);
    if (status == ROUSE_EOF && EXPECT(!rouse_stream_can_reset(stream))) status = ROUSE_ETRUNCATED;
    if (status) return status;
    status = wanted.offset % 2 ? echo_and_check(stream, wanted, &total)
                               : rouse_copy_with(stream, stream, &self->copying, &total);
    EXPECT_LE(total, wanted.size);
    if (total < wanted.size && !rouse_stream_can_reset(stream)) return status;
    if (!status && EXPECT_EQ(total, wanted.size)) seen[SEEN_ECHO]++;
    return status;
}

static int pass_on(const mixed_server *self, rouse_stream *client) {
    rouse_stream *upstream;
    uint64_t sent = 0, echoed = 0;
    int status = connect_to_server(self->upstream, &upstream);
    if (!status)
        status = rouse_copy_both_ways_with(client, upstream, &self->copying, &sent, &echoed);
    if (!status) EXPECT_EQ(sent, sizeof(header) + echoed);
    EXPECT_LE(echoed, sent);
    rouse_close(upstream);
    return status;
}

/* It leaves the TLS stream open, for rouse_serve to end. */
int serve_client(rouse_stream *stream, void *server) {
    const mixed_server *self = server;
    int status = self->tls ? rouse_tls_server(&stream, stream, self->tls->server) : 0;
    if (status) return status;
    return self->upstream ? pass_on(self, stream) : echo(self, stream);
}

static void judge_failure(int status, void *server) {
    const world *self = ((const mixed_server *)server)->world;
    bool is_due_to_stop = status == ROUSE_EDEADLINE || status == ROUSE_ECONNREFUSED;
    if (!is_loss(status) && !(is_due_to_stop && self->is_stopping))
        FAIL("a connection failed with %s: %s", rouse_strerror(status), rouse_error_detail());
}

static int run_server(void *server) {
    mixed_server *self = server;
    int status = rouse_serve(self->listener, serve_client, self, &self->options);
    EXPECT(self->world->is_stopping);
    if (self->world->grace == TEST_LONG || !status)
        EXPECT_OK(status);
    else
        EXPECT_STATUS(status, self->world->stops_by_token ? ROUSE_EDEADLINE : ROUSE_ECANCELED);
    return 0;
}

/* Only under TLS can a local socket tell a part from the whole, as the proxies must. */
static void listen_somewhere(mixed_server *server, dice *from) {
    server->is_local = server->tls && !roll(from, 3) && LOCAL_SOCKETS_HALF_CLOSE;
    if (server->is_local) {
        (void)snprintf(server->address, sizeof server->address, "%s", test_local_path().text);
        REQUIRE_OK(rouse_local_listen(&server->listener, server->address));
        return;
    }
    const char *host = roll(from, 2) ? "localhost" : "127.0.0.1";
    (void)snprintf(server->address, sizeof server->address, "%s:0", host);
    REQUIRE_OK(rouse_tcp_listen(&server->listener, server->address));
    if (*host == 'l' && test_has_ipv6() && roll(from, 2)) host = "[::1]";
    (void)snprintf(server->address, sizeof server->address, "%s:%d", host,
                   rouse_listener_port(server->listener));
}

/* A proxy's upstream comes before it, so there is no loop. Only the last limits its connections, or
   two could each wait for a place in the other. */
static void start_server(world *self, size_t index) {
    dice *from = &self->dice;
    mixed_server *server = &self->servers[index];
    *server = (mixed_server){self, .options = {.on_failure = judge_failure,
                                               .grace = self->grace,
                                               .finish_timeout = TEST_LONG}};
    if (roll(from, 2)) server->tls = &self->tls[roll(from, 2)];
    if (index && roll(from, 2)) server->upstream = &self->servers[roll(from, index)];
    if (roll(from, 2)) server->copying.stopping_idle_timeout = 1 + roll_delay(from);
    if (roll(from, 2)) server->copying.delivery_timeout = 1 + roll_delay(from);
    if (roll(from, 3)) server->options.flags = ROUSE_SERVE_IN_PARALLEL;
    if (index == SERVERS - 1) server->options.max_connections = roll(from, 3);
    if (self->stops_by_token) server->options.stop = self->stop;

    listen_somewhere(server, from);
    REQUIRE_OK(rouse_spawn(self->serving, run_server, server));
}

void start_servers(world *self) {
    self->stops_by_token = roll(&self->dice, 2);
    self->grace = roll(&self->dice, 2) ? TEST_LONG : 1 + roll_delay(&self->dice);
    for (size_t index = 0; index < SERVERS; index++)
        start_server(self, index);
}

void stop_servers(world *self) {
    self->is_stopping = true;
    while (self->connecting)
        EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    if (self->stops_by_token)
        rouse_token_cancel(self->stop);
    else
        rouse_scope_stop(self->serving, self->grace);
}
