/* The simulated network: hosts, links, crashes, and the rules of the two systems. */
#include "sync.h"

/* A connection from the calling task to a listener on `host`. */
typedef struct {
    const char *address;
    rouse_tcp_options options;
    rouse_listener *listener;
    rouse_udp *udp;
} opening;

static int open_sockets(void *arg) {
    opening *self = arg;
    int status = rouse_tcp_listen_with(&self->listener, self->address, &self->options);
    return status ? status : rouse_udp_bind(&self->udp, self->address);
}

static opening open_on(const char *host, const char *address, size_t backlog) {
    opening self = {address, .options.backlog = backlog};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_scope_close(scope, rouse_sim_spawn(scope, host, open_sockets, &self)));
    return self;
}

static void close_sockets(opening *self) {
    rouse_listener_close(self->listener);
    rouse_udp_close(self->udp);
}

static test_pair connect_to(const opening *server, const char *address,
                            const rouse_tcp_options *options) {
    test_pair pair = {0};
    REQUIRE_OK(rouse_tcp_connect_with(&pair.client, address, options));
    REQUIRE_OK(rouse_accept(server->listener, &pair.server));
    return pair;
}

static int connect_status(const char *address) {
    rouse_stream *stream;
    int status = rouse_tcp_connect(&stream, address);
    rouse_close(stream);
    return status;
}

static int read_within(rouse_stream *stream, rouse_duration timeout) {
    rouse_scope *scope = test_scope_within(timeout);
    return rouse_scope_close(scope, test_read_status(stream));
}

TASK_CASE(each_host_has_a_name_an_address_a_loopback_and_ports_of_its_own) {
    opening db = open_on("DB.example", "0.0.0.0:5432", 0),
            cache = open_on("192.0.2.7", "[::]:5432", 0);
    test_pair pair = connect_to(&db, "db.example.:5432", NULL);
    rouse_address from, seen;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    EXPECT_OK(rouse_stream_local_address(pair.client, &from));
    EXPECT_OK(rouse_stream_peer_address(pair.server, &seen));
    EXPECT(memcmp(&from, &seen, sizeof from) == 0);
    EXPECT_CONTAINS(rouse_address_format(&seen, text), "10.0.0.1:");
    EXPECT_OK(connect_status("192.0.2.7:5432"));
    EXPECT_STATUS(connect_status("localhost:5432"), ROUSE_ECONNREFUSED);
    EXPECT_STATUS(connect_status("db.example:1"), ROUSE_ECONNREFUSED);
    EXPECT_STATUS(connect_status("nobody.example:1"), ROUSE_ENOTFOUND);
    EXPECT_STATUS(connect_status("192.0.2.8:1"), ROUSE_EUNREACHABLE);
    rouse_listener *listener;
    EXPECT_STATUS(rouse_tcp_listen(&listener, "db.example:80"), ROUSE_EADDRNOTAVAIL);
    opening again = {.address = "db.example:5432"};
    rouse_scope *scope = test_scope();
    EXPECT_STATUS(
        rouse_scope_close(scope, rouse_sim_spawn(scope, "db.example", open_sockets, &again)),
        ROUSE_EADDRINUSE);
    test_pair_close(&pair);
    close_sockets(&db);
    close_sockets(&cache);
}

TASK_CASE(a_link_delays_and_a_cut_holds_all_back_until_it_heals) {
    opening server = open_on("far", "0.0.0.0:1", 0);
    REQUIRE_OK(rouse_sim_link("main", "far", ROUSE_MS(40), 0));
    rouse_instant start = rouse_now();
    test_pair pair = connect_to(&server, "far:1", NULL);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_MS(80));
    EXPECT_OK(test_write_text(pair.client, "one"));
    EXPECT_READ(pair.server, "one");
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_MS(120));

    EXPECT_OK(test_write_text(pair.client, "two"));
    REQUIRE_OK(rouse_sim_link("far", "main", ROUSE_MS(40), 1));
    EXPECT_OK(test_write_text(pair.client, "three"));
    EXPECT_OK(rouse_shutdown(pair.client));
    EXPECT_STATUS(read_within(pair.server, TEST_LONG), ROUSE_EDEADLINE);
    REQUIRE_OK(rouse_sim_link("far", "main", ROUSE_MS(5), 0));
    start = rouse_now();
    EXPECT_READ(pair.server, "twothree");
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_MS(5));
    test_pair_close(&pair);
    close_sockets(&server);
}

TASK_CASE(a_lossy_link_drops_datagrams_and_only_delays_a_stream) {
    enum { COUNT = 400 };
    opening server = open_on("far", "0.0.0.0:1", 0);
    test_pair pair = connect_to(&server, "far:1", NULL);
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 0.25));
    rouse_udp *udp;
    REQUIRE_OK(rouse_udp_connect(&udp, "far:1"));
    char sent[COUNT], got[COUNT];
    test_fill_pattern(sent, COUNT, 0);
    for (size_t index = 0; index < COUNT; index++) {
        EXPECT_OK(rouse_udp_send(udp, "x", 1, NULL));
        EXPECT_OK(rouse_write(pair.client, sent + index, 1));
    }
    rouse_instant start = rouse_now();
    EXPECT_OK(rouse_read_exactly(pair.server, got, COUNT));
    EXPECT(test_is_pattern(got, COUNT, 0));
    EXPECT_GE(rouse_now().ns - start.ns, ROUSE_MS(200));
    size_t received = 0, count;
    rouse_scope *scope = test_scope_within(TEST_SOON);
    while (!rouse_udp_recv(server.udp, got, COUNT, &count, NULL))
        received++;
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT(received > COUNT * 6 / 10 && received < COUNT * 9 / 10);
    rouse_udp_close(udp);
    test_pair_close(&pair);
    close_sockets(&server);
}

TASK_CASE(datagrams_keep_their_bounds_and_can_be_answered) {
    opening server = open_on("far", "[::]:53", 0);
    rouse_udp *udp;
    REQUIRE_OK(rouse_udp_connect(&udp, "far:53"));
    EXPECT_OK(rouse_udp_send(udp, "question", 8, NULL));
    EXPECT_OK(rouse_udp_send(udp, "", 0, NULL));
    char data[4];
    size_t count;
    rouse_address sender;
    EXPECT_STATUS(rouse_udp_recv(server.udp, data, sizeof data, &count, &sender), ROUSE_ETRUNCATED);
    EXPECT_BYTES(data, count, "ques");
    EXPECT_OK(rouse_udp_recv(server.udp, data, sizeof data, &count, &sender));
    EXPECT_EQ(count, 0);
    EXPECT_OK(rouse_udp_send(server.udp, "yes", 3, &sender));
    EXPECT_OK(rouse_udp_recv(udp, data, sizeof data, &count, NULL));
    EXPECT_BYTES(data, count, "yes");
    rouse_udp_close(udp);
    close_sockets(&server);
}

/* Even its clean-up in a shield must not be heard. */
static int say_goodbye_when_cancelled(rouse_stream *stream, void *was_cancelled) {
    *(bool *)was_cancelled = rouse_copy(stream, stream, NULL) == ROUSE_ECANCELED;
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(ROUSE_SEC(1))));
    return rouse_scope_close(shield, test_write_text(stream, "bye"));
}

static int serve_echo(void *arg) {
    rouse_listener *listener;
    REQUIRE_OK(rouse_tcp_listen(&listener, "0.0.0.0:7"));
    return rouse_serve(listener, say_goodbye_when_cancelled, arg, NULL);
}

TASK_CASE(a_crashed_host_says_nothing_and_resets_old_connections_once_it_is_back) {
    bool was_cancelled = false;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_sim_spawn(scope, "echo", serve_echo, &was_cancelled));
    test_settle();
    rouse_stream *plain, *probing, *impatient;
    REQUIRE_OK(rouse_tcp_connect(&plain, "echo:7"));
    REQUIRE_OK(rouse_tcp_connect_with(&probing, "echo:7",
                                      &(rouse_tcp_options){.keep_alive = ROUSE_SEC(10)}));
    EXPECT_OK(test_write_text(plain, "x"));
    EXPECT_READ(plain, "x");
    EXPECT_OK(rouse_sim_crash("echo"));
    rouse_instant crash = rouse_now();
    EXPECT_STATUS(test_read_status(probing), ROUSE_ETIMEDOUT);
    EXPECT_EQ(rouse_now().ns - crash.ns, ROUSE_SEC(10 + 9 * 15));
    EXPECT(was_cancelled);
    EXPECT_OK(test_write_text(plain, "y"));
    EXPECT_STATUS(read_within(plain, TEST_LONG), ROUSE_EDEADLINE);
    rouse_scope *brief = test_scope_within(ROUSE_SEC(60));
    EXPECT_STATUS(rouse_scope_close(brief, rouse_tcp_connect(&impatient, "echo:7")),
                  ROUSE_EDEADLINE);

    REQUIRE_OK(rouse_sim_spawn(scope, "echo", serve_echo, &was_cancelled));
    EXPECT_STATUS(test_read_status(plain), ROUSE_ECONNRESET);
    test_settle();
    EXPECT_OK(connect_status("echo:7"));
    rouse_close(plain);
    rouse_close(probing);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

/* Giving up on a peer. */

TASK_CASE(what_was_written_before_a_connection_gave_up_does_not_arrive_after_the_heal) {
    opening server = open_on("far", "0.0.0.0:1", 0);
    test_pair pair =
        connect_to(&server, "far:1", &(rouse_tcp_options){.acknowledge_timeout = ROUSE_SEC(5)});
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 1));
    EXPECT_OK(test_write_text(pair.client, "too late"));
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ETIMEDOUT);
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 0));
    EXPECT_STATUS(read_within(pair.server, TEST_LONG), ROUSE_EDEADLINE);
    EXPECT_OK(test_write_text(pair.server, "anyone?"));
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_ECONNRESET);
    test_pair_close(&pair);
    close_sockets(&server);
}

TASK_CASE(keep_alive_finds_a_peer_that_gave_up_while_the_link_was_cut) {
    opening server = {"0.0.0.0:1", .options.keep_alive = ROUSE_SEC(600)};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_scope_close(scope, rouse_sim_spawn(scope, "far", open_sockets, &server)));
    test_pair pair =
        connect_to(&server, "far:1", &(rouse_tcp_options){.keep_alive = ROUSE_SEC(10)});
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 1));
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ETIMEDOUT);
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 0));
    EXPECT_STATUS(read_within(pair.server, ROUSE_SEC(1000)), ROUSE_ECONNRESET);
    test_pair_close(&pair);
    close_sockets(&server);
}

static int write_more_than_fits(void *stream) {
    static char block[1024 * 1024];
    EXPECT_STATUS(rouse_write(stream, block, sizeof block), ROUSE_ECONNRESET);
    return 0;
}

TASK_CASE(a_blocked_write_finds_a_peer_that_gave_up_while_the_link_was_cut) {
    opening server = open_on("far", "0.0.0.0:1", 0);
    test_pair pair =
        connect_to(&server, "far:1", &(rouse_tcp_options){.keep_alive = ROUSE_SEC(10)});
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1000));
    REQUIRE_OK(rouse_spawn(scope, write_more_than_fits, pair.server));
    test_settle();
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 1));
    EXPECT_OK(rouse_sleep(ROUSE_SEC(200)));
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 0));
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_pair_close(&pair);
    close_sockets(&server);
}

TASK_CASE(keep_alive_finds_a_client_that_was_lost_before_the_accept) {
    opening server = {"0.0.0.0:1", .options.keep_alive = ROUSE_SEC(10)};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_scope_close(scope, rouse_sim_spawn(scope, "far", open_sockets, &server)));
    test_pair pair = {0};
    REQUIRE_OK(rouse_tcp_connect(&pair.client, "far:1"));
    REQUIRE_OK(rouse_sim_link("main", "far", 0, 1));
    REQUIRE_OK(rouse_accept(server.listener, &pair.server));
    EXPECT_STATUS(read_within(pair.server, ROUSE_SEC(1000)), ROUSE_ETIMEDOUT);
    test_pair_close(&pair);
    close_sockets(&server);
}

/* 32768 is the first port that the simulator chooses. */
TASK_CASE(a_client_is_never_given_the_port_of_a_listener) {
    opening server = open_on("main", "127.0.0.1:32768", 0);
    EXPECT_OK(connect_status("127.0.0.1:32768"));
    close_sockets(&server);
}

/* What differs between the two sets of rules. */

typedef struct {
    int read_after_reset, connect_to_full_backlog;
    size_t read_after_cancelled_write;
    rouse_duration far_refusal, near_refusal;
} findings;

static int try_the_rules(void *arg) {
    findings *found = arg;
    opening server = open_on("far", "0.0.0.0:1", 1);
    test_pair pair = connect_to(&server, "far:1", NULL);
    EXPECT_OK(test_write_text(pair.server, "last words"));
    rouse_abort(pair.server);
    found->read_after_reset = test_read_status(pair.client);
    test_pair_close(&pair);

    static char block[300 * 1024];
    pair = connect_to(&server, "far:1", NULL);
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_write(pair.client, block, sizeof block)),
                  ROUSE_EDEADLINE);
    scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(
        rouse_scope_close(scope, test_drain(pair.server, &found->read_after_cancelled_write)),
        ROUSE_EDEADLINE);
    test_pair_close(&pair);

    rouse_instant start = rouse_now();
    EXPECT_STATUS(connect_status("127.0.0.1:2"), ROUSE_ECONNREFUSED);
    found->near_refusal = rouse_now().ns - start.ns;
    EXPECT_STATUS(connect_status("far:2"), ROUSE_ECONNREFUSED);
    found->far_refusal = rouse_now().ns - start.ns;

    EXPECT_OK(connect_status("far:1"));
    scope = test_scope_within(ROUSE_SEC(60));
    found->connect_to_full_backlog = rouse_scope_close(scope, connect_status("far:1"));
    close_sockets(&server);
    return 0;
}

PLAIN_CASE(windows_differs_from_linux_in_four_rules) {
    findings on_linux, on_windows;
    REQUIRE_OK(rouse_run(try_the_rules, &on_linux, &(rouse_options){.backend = "sim"}));
    REQUIRE_OK(rouse_run(try_the_rules, &on_windows,
                         &(rouse_options){.backend = "sim", .flags = ROUSE_WINDOWS_RULES}));
    EXPECT_OK(on_linux.read_after_reset);
    EXPECT_STATUS(on_windows.read_after_reset, ROUSE_ECONNRESET);
    EXPECT_EQ(on_linux.read_after_cancelled_write, 256 * 1024);
    EXPECT_GE(on_windows.read_after_cancelled_write, 256 * 1024 + 1);
    EXPECT_EQ(on_linux.far_refusal + on_windows.near_refusal, 0);
    EXPECT_EQ(on_windows.far_refusal, ROUSE_SEC(2));
    EXPECT_STATUS(on_linux.connect_to_full_backlog, ROUSE_EDEADLINE);
    EXPECT_STATUS(on_windows.connect_to_full_backlog, ROUSE_ECONNREFUSED);
}

/* Where the simulation ends. */

static int do_nothing(void *arg) {
    (void)arg;
    return 0;
}

TASK_CASE(what_needs_the_system_is_refused) {
    rouse_stream *stream;
    test_pair pair = test_tcp_pair();
    intptr_t handle;
    EXPECT_STATUS(rouse_call_blocking(do_nothing, NULL), ROUSE_ENOTSUP);
    EXPECT_STATUS(rouse_tcp_adopt(&stream, 0), ROUSE_ENOTSUP);
    EXPECT_STATUS(rouse_stdio_open(&stream), ROUSE_ENOTSUP);
#ifndef _WIN32
    EXPECT_STATUS(rouse_local_connect(&stream, "no.socket"), ROUSE_ENOTSUP);
    rouse_listener *listener;
    EXPECT_STATUS(rouse_local_listen(&listener, "no.socket"), ROUSE_ENOTSUP);
#endif
    rouse_process *process;
    rouse_scope *scope = test_scope();
    int status = rouse_process_start(&process, scope, (const char *[]){"true", NULL}, NULL);
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_ENOTSUP);
    rouse_poll_item item = {.ready = ROUSE_READABLE};
    EXPECT_STATUS(rouse_poll(&item, 1), ROUSE_ENOTSUP);
    EXPECT_EQ(item.ready, 0);
    EXPECT_STATUS(rouse_stream_native_handle(pair.client, ROUSE_READABLE, &handle), ROUSE_ENOTSUP);
    test_pair_close(&pair);
}

TASK_CASE(bad_hosts_and_links_are_named) {
    EXPECT_STATUS(rouse_sim_crash("MAIN"), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_sim_crash(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_sim_crash("two words"), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_sim_crash("db:7"), ROUSE_EINVAL);
    EXPECT_DETAIL("\"db:7\" is not a host");
    EXPECT_OK(rouse_sim_link("main", "db", 0, 0));
    EXPECT_STATUS(rouse_sim_crash("dbb"), ROUSE_EINVAL);
    EXPECT_DETAIL("has named the host \"dbb\"");
    EXPECT_OK(rouse_sim_crash("DB"));
    EXPECT_STATUS(rouse_sim_link("main", "localhost", 0, 0), ROUSE_EINVAL);
    EXPECT_DETAIL("every host has localhost");
    EXPECT_STATUS(rouse_sim_link("a", "b", -1, 0), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_sim_link("a", "b", 0, 1.5), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_sim_spawn(NULL, "a", do_nothing, NULL), ROUSE_EINVAL);
    int status = 0;
    for (int number = 0; !status; number++) {
        char name[16];
        (void)snprintf(name, sizeof name, "host%d", number);
        status = rouse_sim_link("main", name, 0, 0);
    }
    EXPECT_STATUS(status, ROUSE_ETOOBIG);
}

static int make_pair(void *pair) {
    *(test_pair *)pair = test_tcp_pair();
    return 0;
}

static int read_pair(void *pair) {
    return test_read_status(((test_pair *)pair)->client);
}

static int crash_a_host(void *arg) {
    (void)arg;
    return rouse_sim_crash("any");
}

PLAIN_CASE(real_and_simulated_runs_do_not_mix) {
    const rouse_options real = {.backend = rouse_backend_name(0)}, simulated = {.backend = "sim"};
    for (size_t index = 0; rouse_backend_name(index); index++)
        EXPECT(strcmp(rouse_backend_name(index), "sim") != 0);
    test_pair pair;
    REQUIRE_OK(rouse_run(make_pair, &pair, &simulated));
    EXPECT_STATUS(rouse_run(read_pair, &pair, &real), ROUSE_ENOTSUP);
    EXPECT_STATUS(rouse_run(read_pair, &pair, &simulated), ROUSE_ENOTSUP);
    test_pair_close(&pair);
    REQUIRE_OK(rouse_run(make_pair, &pair, &real));
    EXPECT_STATUS(rouse_run(read_pair, &pair, &simulated), ROUSE_ENOTSUP);
    test_pair_close(&pair);
    EXPECT_STATUS(rouse_run(crash_a_host, NULL, &real), ROUSE_ENOTSUP);
    EXPECT_STATUS(rouse_run(do_nothing, NULL, &(rouse_options){.backend = "sim", .threads = 2}),
                  ROUSE_EINVAL);
    EXPECT_STATUS(
        rouse_run(do_nothing, NULL, &(rouse_options){real.backend, .flags = ROUSE_WINDOWS_RULES}),
        ROUSE_EINVAL);
}
