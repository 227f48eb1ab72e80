/* Host names, against a resolver of our own. */
#include "fake_system.h"

static int resolve_one(const char *address) {
    rouse_address first;
    size_t count;
    return rouse_resolve(address, &first, 1, &count);
}

TASK_CASE(a_name_works_for_listening_connecting_and_udp) {
    fake_reset("127.0.0.1");
    rouse_listener *listener;
    test_pair pair = {0};
    REQUIRE_OK(rouse_tcp_listen(&listener, "server.test:0"));
    int port = rouse_listener_port(listener);
    REQUIRE_OK(rouse_tcp_connect(&pair.client, at_port("_my-Server2.test.", port)));
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    EXPECT_OK(test_write_text(pair.client, "by name"));
    EXPECT_READ(pair.server, "by name");
    rouse_udp *bound, *connected;
    EXPECT_OK(rouse_udp_bind(&bound, "server.test:0"));
    EXPECT_OK(rouse_udp_connect(&connected, at_port("server.test", port)));
    EXPECT_EQ(fake.lookups, 4);
    rouse_udp_close(bound);
    rouse_udp_close(connected);
    test_pair_close(&pair);
    rouse_listener_close(listener);
}

TASK_CASE(listening_on_a_name_prefers_ipv4) {
    fake_reset("::1 127.0.0.2");
    rouse_listener *listener;
    rouse_address address;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    REQUIRE_OK(rouse_tcp_listen(&listener, "server.test:0"));
    EXPECT_OK(rouse_listener_local_address(listener, &address));
    EXPECT_TEXT(rouse_address_format(&address, text),
                at_port("127.0.0.2", rouse_listener_port(listener)));
    rouse_listener_close(listener);
}

static void greet(test_socket *connection, void *arg) {
    test_socket_send_text(connection, arg);
}

PLAIN_CASE(fetch_head_takes_a_name) {
    fake_reset("127.0.0.1");
    test_peer *peer = test_peer_start(greet, "hello");
    char address[64], head[16];
    size_t count;
    (void)snprintf(address, sizeof address, "a.test%s", strchr(test_peer_address(peer), ':'));
    EXPECT_OK(rouse_fetch_head(address, head, sizeof head, &count, TEST_LONG));
    EXPECT_BYTES(head, count, "hello");
    test_peer_join(peer);
}

TASK_CASE(an_unknown_name_is_not_found) {
    fake_reset(NULL);
    rouse_stream *stream;
    rouse_listener *listener;
    EXPECT_STATUS(rouse_tcp_connect(&stream, "nowhere.test:1"), ROUSE_ENOTFOUND);
    EXPECT_DETAIL("rouse_tcp_connect: cannot resolve nowhere.test: ");
    fake_reset("");
    EXPECT_STATUS(rouse_tcp_listen(&listener, "nowhere.test:0"), ROUSE_ENOTFOUND);
    EXPECT_DETAIL("no IP address");
    EXPECT(!stream && !listener);
}

static int resolve_and_heal(void *arg) {
    (void)arg;
    int status = resolve_one("flaky.test:1");
    fake.lookup_error = 0;
    return status;
}

TASK_CASE(a_resolver_that_cannot_answer_now_is_worth_another_try) {
    fake_reset("127.0.0.1");
    fake.lookup_error = EAI_AGAIN;
    rouse_stream *stream;
    rouse_listener *listener;
    rouse_udp *udp;
    EXPECT_STATUS(rouse_tcp_connect(&stream, "flaky.test:1"), ROUSE_ERESOLVER);
    EXPECT_DETAIL("cannot resolve flaky.test: ");
    EXPECT_STATUS(rouse_tcp_listen(&listener, "flaky.test:0"), ROUSE_ERESOLVER);
    EXPECT_STATUS(rouse_udp_connect(&udp, "flaky.test:1"), ROUSE_ERESOLVER);
    const rouse_retry_options at_once = {.first_delay = ROUSE_NO_DELAY};
    EXPECT_OK(rouse_retry(resolve_and_heal, NULL, 2, rouse_is_transient, &at_once));
    fake.lookup_error = EAI_FAIL;
    EXPECT_STATUS(rouse_retry(resolve_and_heal, NULL, 2, rouse_is_transient, &at_once),
                  ROUSE_ENOTFOUND);
}

TASK_CASE(numbers_and_localhost_never_reach_the_resolver) {
    static const char *const local[] = {"127.0.0.1:1", "[::1]:1", "localhost:1", "LOCALHOST.:1",
                                        "a.localhost:1"};
    fake_reset(NULL);
    size_t allocations = test_allocations();
    for (size_t i = 0; i < COUNT_OF(local); i++)
        EXPECT_OK(resolve_one(local[i]));
    EXPECT_EQ(test_allocations(), allocations);
    EXPECT_EQ(fake.lookups, 0);
    EXPECT_STATUS(resolve_one("notlocalhost:1"), ROUSE_ENOTFOUND);
    EXPECT_STATUS(resolve_one("localhost.test:1"), ROUSE_ENOTFOUND);
}

TASK_CASE(a_malformed_host_never_reaches_the_resolver) {
    static const char *const forms[][2] = {{"1.2.3:1", "IPv4"},
                                           {"256.1.1.1:1", "IPv4"},
                                           {"1.2.3.4.5:1", "IPv4"},
                                           {"127.1:1", "IPv4"},
                                           {"2130706433:1", "IPv4"},
                                           {"0x7f000001:1", "IPv4"},
                                           {"127.0.0.0x1:1", "IPv4"},
                                           {"127.0.0.01:1", "IPv4"},
                                           {"127.0.0.1.:1", "IPv4"},
                                           {"a..test:1", "empty"},
                                           {".test:1", "empty"},
                                           {":1", "host is missing"},
                                           {"a b.test:1", "letters"},
                                           {"a.test\n:1", "letters"},
                                           {"user@a.test:1", "letters"},
                                           {"\xc3\xa4.test:1", "xn--"},
                                           {"http://a.test:1", "URL"},
                                           {"http://a.test", "URL"},
                                           {"a.test:http", "port"},
                                           {"a.test:65536", "port"},
                                           {"[a.test]:1", "IPv6"},
                                           {"[127.0.0.1]:1", "IPv6"},
                                           {"[fe80::1%]:1", "zone"},
                                           {"[fe80::1%none0]:1", "zone"},
                                           {"[fe80::1%4294967296]:1", "zone"}};
    fake_reset(NULL);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!EXPECT_STATUS(resolve_one(forms[i][0]), ROUSE_EINVAL)) FAIL("for %s", forms[i][0]);
        EXPECT_DETAIL(forms[i][1]);
        EXPECT(!strchr(rouse_error_detail(), '\n'));
    }
    EXPECT_EQ(fake.lookups, 0);
}

static int resolve_long(size_t size, size_t label_size) {
    char name[280] = "";
    for (size_t i = 0; i < size; i++)
        name[i] = (i + 1) % (label_size + 1) ? 'a' : '.';
    return resolve_one(at_port(name, 1));
}

TASK_CASE(names_may_be_as_long_as_dns_allows) {
    fake_reset("127.0.0.1");
    EXPECT_OK(resolve_long(253, 63));
    EXPECT_OK(resolve_long(254, 1));
    EXPECT_STATUS(resolve_long(254, 63), ROUSE_EINVAL);
    EXPECT_DETAIL("253");
    EXPECT_STATUS(resolve_long(70, 64), ROUSE_EINVAL);
    EXPECT_DETAIL("63");
    EXPECT_OK(resolve_one("1.2.3.4.test:1"));
    EXPECT_OK(resolve_one("3com:1"));
}

TASK_CASE(families_take_turns_and_repeats_are_dropped) {
    static const char *const wanted[] = {"[::2]:7",     "127.0.0.1:7", "[::3]:7",
                                         "127.0.0.2:7", "[::4]:7",     "[::5]:7"};
    fake_reset("::2 ::3 ::2 ::4 ::5 127.0.0.1 ::ffff:127.0.0.1 127.0.0.2");
    rouse_address found[8];
    size_t count;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    REQUIRE_OK(rouse_resolve("many.test:7", found, COUNT_OF(found), &count));
    REQUIRE(count == COUNT_OF(wanted));
    for (size_t i = 0; i < count; i++)
        EXPECT_TEXT(rouse_address_format(&found[i], text), wanted[i]);
    EXPECT_OK(rouse_resolve("many.test:7", found, 2, &count));
    EXPECT_EQ(count, 2);
}

TASK_CASE(addresses_past_the_limit_are_dropped) {
    char hosts[2000] = "";
    for (int i = 1; i <= 100; i++)
        (void)snprintf(hosts + strlen(hosts), 24, "127.0.0.%d ", i);
    fake_reset(hosts);
    rouse_address found[100];
    size_t count;
    EXPECT_OK(rouse_resolve("many.test:7", found, COUNT_OF(found), &count));
    EXPECT_EQ(count, ROUSE_RESOLVE_LIMIT);
}

static int resolve_task(void *address) {
    return resolve_one(address);
}

/* Ends a lookup by its deadline, once `lookups` have reached the resolver. */
static void give_up_on(char *address, int lookups) {
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, resolve_task, address));
    test_settle();
    AWAIT(fake.lookups >= lookups);
    rouse_scope_set_deadline(scope, rouse_now());
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

static int give_up_task(void *address) {
    give_up_on(address, 1);
    return 0;
}

PLAIN_CASE(a_stalled_lookup_ends_at_the_deadline_and_the_run_does_not_wait) {
    fake_reset("127.0.0.1");
    EXPECT_OK(test_run(give_up_task, "stuck.test:1"));
    EXPECT_EQ(fake.running, 1);
    fake_release();
}

PLAIN_CASE(a_stalled_lookup_times_fetch_head_out) {
    fake_reset(NULL);
    char head[8];
    size_t count;
    rouse_duration start = test_real_time();
    EXPECT_STATUS(rouse_fetch_head("stuck.test:1", head, sizeof head, &count, ROUSE_MS(100)),
                  ROUSE_EDEADLINE);
    EXPECT_GE(test_real_time() - start, ROUSE_MS(100));
    fake_release();
}

TASK_CASE(a_cancelled_scope_starts_no_lookup) {
    fake_reset(NULL);
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(resolve_one("a.test:1"), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(fake.lookups, 0);
}

TASK_CASE(stuck_lookups_starve_neither_new_ones_nor_blocking_calls) {
    enum { STUCK = 2 * ROUSE_BLOCKING_THREADS };
    fake_reset("127.0.0.1");
    char names[STUCK][24];
    rouse_scope *scope = test_scope();
    for (int i = 0; i < STUCK; i++) {
        (void)snprintf(names[i], sizeof names[i], "stuck%d.test:1", i);
        REQUIRE_OK(rouse_spawn(scope, resolve_task, names[i]));
    }
    AWAIT(fake.running == STUCK);
    EXPECT_OK(resolve_one("while-awaited.test:1"));
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(resolve_one("once-abandoned.test:1"));
    EXPECT_OK(rouse_call_blocking(resolve_task, "localhost:1"));
    EXPECT_EQ(fake.running, STUCK);
    fake_release();
}

TASK_CASE(a_retry_does_not_wait_for_the_stuck_lookup_of_the_same_name) {
    fake_reset("127.0.0.1");
    fake.healed_after = 1;
    give_up_on("stuck.test:1", 1);
    EXPECT_OK(resolve_one("stuck.test:1"));
    fake_release();
}

TASK_CASE(retries_of_one_dead_name_hold_few_threads) {
    fake_reset("127.0.0.1");
    for (int i = 1; i <= 30; i++)
        give_up_on("stuck.test:1", i < 8 ? i : 8);
    EXPECT_OK(resolve_one("alive.test:1"));
    EXPECT_EQ(fake.lookups, 9);
    fake_release();
}

TASK_CASE(tasks_share_a_lookup_and_one_may_leave_it) {
    fake_reset("127.0.0.1");
    rouse_scope *scope = test_scope();
    for (int i = 0; i < 100; i++)
        REQUIRE_OK(rouse_spawn(scope, resolve_task, "stuck.test:1"));
    give_up_on("stuck.test:2", 1);
    fake_release();
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(fake.lookups, 1);
}

static int race_cancels_with_answers(void *arg) {
    (void)arg;
    fake_reset("127.0.0.1");
    for (size_t i = 0; i < test_scaled(300); i++) {
        rouse_scope *scope = test_scope_within(ROUSE_US((int64_t)(i % 30) * 5));
        int status = rouse_scope_close(scope, resolve_one("quick.test:1"));
        if (status) EXPECT_STATUS(status, ROUSE_EDEADLINE);
    }
    fake_release();
    return 0;
}

/* In a process of its own, since a lookup that it abandons may start late and be counted by the
   next case. */
PLAIN_CASE(a_cancel_may_race_with_the_answer) {
    EXPECT_OK(test_run(race_cancels_with_answers, NULL));
}
