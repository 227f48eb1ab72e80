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

#endif
