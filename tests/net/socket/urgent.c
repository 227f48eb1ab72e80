/* A peer's urgent byte is no part of the stream. On Linux it cuts a read short, though more is
   queued, and no further event announces the rest. */
#include "system.h"

TASK_CASE(the_bytes_after_an_urgent_one_are_read) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    EXPECT_EQ(send((raw_socket)peer.handle, "one!", 4, MSG_OOB), 4);
    EXPECT(test_socket_send_text(&peer, "two"));
    test_block_thread(TEST_SOON);
    EXPECT_OK(rouse_scope_close(scope, 0));
    REQUIRE_OK(reader.status);
    REQUIRE(reader.count <= 6 && memcmp(reader.data, "onetwo", reader.count) == 0);
    EXPECT_READ(stream, &"onetwo"[reader.count]);
    rouse_close(stream);
    test_socket_close(&peer);
}
