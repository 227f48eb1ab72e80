/* Ways to lose a connection that loopback never shows. When Linux gives up on a peer, it reports
   the last ICMP error that it got, to one call only. After that a recv gives 0. */
#include "fake_system.h"

#include <errno.h>

#ifndef _WIN32

static void lose_connection(int error, int status, bool met_by_a_write) {
    test_pair pair = test_tcp_pair();
    EXPECT_OK(rouse_shutdown(pair.server));
    fake.next_error = error;
    EXPECT_STATUS(
        met_by_a_write ? test_write_text(pair.client, "x") : test_read_status(pair.client), status);
    EXPECT_STATUS(test_read_status(pair.client), status);
    test_pair_close(&pair);
}

TASK_CASE(no_way_to_lose_a_connection_turns_into_the_end_of_the_stream) {
    for (int met_by_a_write = 0; met_by_a_write < 2; met_by_a_write++) {
        lose_connection(ETIMEDOUT, ROUSE_ETIMEDOUT, met_by_a_write);
        lose_connection(EHOSTUNREACH, ROUSE_EUNREACHABLE, met_by_a_write);
        lose_connection(EHOSTDOWN, ROUSE_EUNREACHABLE, met_by_a_write);
        lose_connection(ECONNREFUSED, ROUSE_ECONNREFUSED, met_by_a_write);
        lose_connection(EACCES, ROUSE_EACCES, met_by_a_write);
        lose_connection(EPROTO, ROUSE_EIO, met_by_a_write);
    }
}

TASK_CASE(a_lack_of_buffers_does_not_lose_the_connection) {
    test_pair pair = test_tcp_pair();
    size_t count;
    fake.next_error = ENOBUFS;
    EXPECT_STATUS(rouse_write_some(pair.client, "x", 1, &count), ROUSE_ENOMEM);
    EXPECT_OK(test_write_text(pair.client, "whole"));
    EXPECT_READ(pair.server, "whole");
    test_pair_close(&pair);
}

TASK_CASE(an_accept_goes_on_after_the_failure_of_one_client) {
    static const int errors[] = {EPERM, ETIMEDOUT, ECONNREFUSED, EPIPE, EPROTONOSUPPORT, EPROTO};
    test_server server = test_listen();
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        test_pair pair = {0};
        REQUIRE_OK(rouse_tcp_connect(&pair.client, server.address));
        fake.accept_error = errors[i];
        fake.failing_accepts = 2;
        EXPECT_OK(rouse_accept(server.listener, &pair.server));
        EXPECT_EQ(fake.failing_accepts, 0);
        test_pair_close(&pair);
    }
    rouse_listener_close(server.listener);
}

TASK_CASE(an_accept_that_is_always_forbidden_neither_spins_nor_outlasts_its_deadline) {
    test_server server = test_listen();
    rouse_stream *stream;
    fake.accept_error = EPERM;
    fake.failing_accepts = 50;
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_accept(server.listener, &stream)),
                  ROUSE_EDEADLINE);
    EXPECT_GE(fake.failing_accepts, 40);
    fake.accept_error = EINVAL; /* the listener itself is broken */
    EXPECT_STATUS(rouse_accept(server.listener, &stream), ROUSE_EINVAL);
    fake.failing_accepts = 0;
    rouse_listener_close(server.listener);
}

#endif
