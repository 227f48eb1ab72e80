/* On IOCP an accept can still fail after the system has handed it a client. */
#include "faults.h"

enum { ACCEPT_STEPS = 3 };

TASK_CASE(a_client_that_cannot_be_set_up_is_reset_and_the_next_is_accepted) {
    test_server server = test_listen();
    for (int step = 1; step <= ACCEPT_STEPS; step++) {
        test_socket dropped = test_socket_connect(server.port);
        test_socket next = test_socket_connect(server.port);
        EXPECT(test_socket_send_text(&next, "next"));
        faults_fail_accept_step(step);
        rouse_stream *stream;
        REQUIRE_OK(rouse_accept(server.listener, &stream));
        EXPECT_READ(stream, "next");
        EXPECT_STATUS(test_socket_drain(&dropped, NULL), ROUSE_ECONNRESET);
        rouse_close(stream);
        test_socket_close(&next);
        test_socket_close(&dropped);
    }
    rouse_listener_close(server.listener);
}
