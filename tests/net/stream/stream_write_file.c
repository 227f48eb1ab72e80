/* Writes from a file, on any kind of stream. */
#include <signal.h>
#include <uv.h>

#include "pattern_file.h"
#include "pipes.h"
#include "system.h"

/* More than one system call moves, and more than any connection holds. */
enum { LARGE_BYTES = 1100 * 1024, ENDLESS_BYTES = 1 << 30 };

typedef struct {
    rouse_stream *stream;
    int file;
    uint64_t offset, size;
    int status;
    char detail[ROUSE_DETAIL_SIZE];
} file_call;

static int write_from_file(void *arg) {
    file_call *call = arg;
    call->status = rouse_write_file(call->stream, call->file, call->offset, call->size);
    (void)snprintf(call->detail, sizeof call->detail, "%s", rouse_error_detail());
    return 0;
}

static void expect_pattern(rouse_stream *stream, size_t offset, size_t end) {
    char data[10007];
    for (size_t count; offset < end; offset += count) {
        REQUIRE_OK(rouse_read(stream, data, sizeof data, &count));
        REQUIRE(test_is_pattern(data, count, offset));
    }
    EXPECT_EQ(offset, end);
}

STREAM_CASE(two_writes_may_send_different_ranges_of_one_file_at_once) {
    int file = test_pattern_file(LARGE_BYTES);
    file_call one = {pair->client, file, .offset = 7, .size = LARGE_BYTES - 7};
    file_call other = {pair->server, file, .offset = 100001, .size = 200000};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, write_from_file, &one));
    EXPECT_OK(rouse_spawn(scope, write_from_file, &other));
    expect_pattern(pair->server, 7, LARGE_BYTES);
    expect_pattern(pair->client, 100001, 300001);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(rouse_write_file(pair->client, file, LARGE_BYTES, 0));
    EXPECT_OK(rouse_shutdown(pair->client));
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
    EXPECT_OK(one.status);
    EXPECT_OK(other.status);
    test_file_close(file);
}

STREAM_CASE(a_file_that_is_too_short_cuts_the_stream_off) {
    int file = test_pattern_file(100);
    EXPECT_STATUS(rouse_write_file(pair->client, file, 1, 100), ROUSE_ETRUNCATED);
    EXPECT_DETAIL("100 bytes were to be sent from offset 1, but the file ends by 100");
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);
    EXPECT_STATUS(rouse_write_file(pair->server, file, UINT64_MAX, 2), ROUSE_ETRUNCATED);
    test_file_close(file);
}

/* Starts a write that the peer's first byte shows to be under way, and that cannot finish. */
static rouse_scope *start_endless_write(test_pair *pair, file_call *call) {
    *call = (file_call){pair->client, test_pattern_file(0), .size = ENDLESS_BYTES};
    test_file_resize(call->file, ENDLESS_BYTES);
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, write_from_file, call));
    EXPECT_OK(test_read_status(pair->server));
    return scope;
}

static int drain(void *stream) {
    return test_drain(stream, NULL);
}

STREAM_CASE(a_file_that_shrinks_during_its_write_cuts_the_stream_off) {
    file_call call;
    rouse_scope *scope = start_endless_write(pair, &call);
    test_file_resize(call.file, 0);
    EXPECT_OK(rouse_spawn(scope, drain, pair->server));
    AWAIT(call.status);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(call.status, ROUSE_ETRUNCATED);
    EXPECT_CONTAINS(call.detail, "the file ends by");
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);
    test_file_close(call.file);
}

STREAM_CASE(an_interrupted_write_of_a_file_breaks_the_stream) {
    file_call call;
    rouse_scope *scope = start_endless_write(pair, &call);
    EXPECT_STATUS(test_write_text(pair->client, "more"), ROUSE_EBUSY);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(call.status, ROUSE_ECANCELED);
    EXPECT_STATUS(test_write_text(pair->client, "more"), ROUSE_EBROKEN);
    test_close(&pair->client);
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
    test_file_close(call.file);
}

STREAM_CASE(a_peer_that_leaves_fails_the_write_of_a_file) {
    file_call call;
    rouse_scope *scope = start_endless_write(pair, &call);
    test_close(&pair->server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_CUT_OFF(pair, call.status);
    test_file_close(call.file);
}

TASK_CASE(only_a_regular_file_that_can_be_read_is_sent) {
    test_pair pair = test_tcp_pair();
    uv_file ends[2];
    REQUIRE(!uv_pipe(ends, 0, 0));
    EXPECT_STATUS(rouse_write_file(pair.client, ends[0], 0, 1), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_write_file(pair.client, -1, 0, 1), ROUSE_EINVAL);
    EXPECT_DETAIL("descriptor -1 is not a regular file");
    test_file_close(ends[0]);
    test_file_close(ends[1]);

    test_path path = test_temporary_path();
    uv_fs_t request;
    int write_only =
        uv_fs_open(NULL, &request, path.text, UV_FS_O_CREAT | UV_FS_O_WRONLY, 0600, NULL);
    uv_fs_req_cleanup(&request);
    test_file_write_at(write_only, 0, "x", 1);
    EXPECT_STATUS(rouse_write_file(pair.client, write_only, 0, 1), ROUSE_EINVAL);
    test_file_close(write_only);
    EXPECT(!uv_fs_unlink(NULL, &request, path.text, NULL));
    uv_fs_req_cleanup(&request);
    EXPECT_OK(rouse_shutdown(pair.client));
    test_pair_close(&pair);
}

/* NTFS would fill the gap with real zeros. */
#ifndef _WIN32
TASK_CASE(a_range_may_lie_beyond_four_gibibytes) {
    const uint64_t offset = (UINT64_C(1) << 32) + 3;
    int file = test_pattern_file(16);
    test_file_write_at(file, offset, "far away", 8);
    test_pair pairs[2] = {test_tcp_pair()};
    REQUIRE_OK(rouse_stream_pair(&pairs[1].client, &pairs[1].server, 0));
    for (size_t index = 0; index < COUNT_OF(pairs); index++) {
        EXPECT_OK(rouse_write_file(pairs[index].client, file, offset, 8));
        EXPECT_READ(pairs[index].server, "far away");
        test_pair_close(&pairs[index]);
    }
    EXPECT_EQ(lseek(file, 0, SEEK_CUR), 0);
    test_file_close(file);
}

/* After the peer's close the first bytes are answered by a reset, and the next send meets EPIPE. */
static int write_to_a_closed_peer(void *arg) {
    (void)arg;
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    test_socket_close(&peer);
    int file = test_pattern_file(LARGE_BYTES), status;
    while (!(status = rouse_write_file(stream, file, 0, LARGE_BYTES))) {
    }
    EXPECT_STATUS(status, ROUSE_ECONNRESET);
    test_file_close(file);
    rouse_close(stream);
    return 0;
}

CHILD_PROCESS(writes_a_file_to_a_closed_peer) {
    (void)signal(SIGPIPE, SIG_DFL);
    EXPECT_OK(rouse_run(write_to_a_closed_peer, NULL, NULL));
    sigset_t blocked;
    REQUIRE(!pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    EXPECT(!sigismember(&blocked, SIGPIPE));
    EXPECT(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

PLAIN_CASE(the_write_of_a_file_raises_no_sigpipe) {
    test_child child;
    test_run_child("writes_a_file_to_a_closed_peer", &child);
    EXPECT_TEXT(child.output, "");
    EXPECT(child.exit_status == 0 && child.signal == 0);
}
#endif
