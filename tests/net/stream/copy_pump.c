/* Heavy flows from one TCP socket to another, which Linux passes through pipes. */
#include "system.h"

enum { FLOW_SIZE = 3 * 1024 * 1024 + 17, PIECE_SIZE = 50000 };

/* source.client -> source.server =copy= target.client -> target.server */
typedef struct {
    test_pair source, target;
    size_t received;
    uint64_t copied;
    int status;
} flow;

static flow flow_make(void) {
    return (flow){.source = test_tcp_pair(), .target = test_tcp_pair()};
}

static void flow_close(flow *self) {
    test_pair_close(&self->source);
    test_pair_close(&self->target);
}

static int copy_flow(void *arg) {
    flow *self = arg;
    self->status = rouse_copy_both_ways(self->source.server, self->target.client, TEST_LONG,
                                        &self->copied, NULL);
    return 0;
}

/* Pieces of every size, with pauses, so that the flow keeps turning from heavy to light. */
static int send_flow(void *arg) {
    const flow *self = arg;
    char *piece = malloc(PIECE_SIZE);
    int status = 0;
    for (size_t sent = 0, size, turn = 0; !status && sent < FLOW_SIZE; sent += size, turn++) {
        size = turn % 16 < 12 ? PIECE_SIZE : 1 + turn * 977 % 5000;
        if (size > FLOW_SIZE - sent) size = FLOW_SIZE - sent;
        test_fill_pattern(piece, size, sent);
        status = rouse_write(self->source.client, piece, size);
        if (!status && size < PIECE_SIZE) status = rouse_sleep(ROUSE_US(200));
    }
    free(piece);
    return status ? status : rouse_shutdown(self->source.client);
}

static int receive_flow(void *arg) {
    flow *self = arg;
    char *piece = malloc(PIECE_SIZE);
    size_t count;
    int status;
    for (; !(status = rouse_read(self->target.server, piece, PIECE_SIZE, &count));
         self->received += count)
        REQUIRE(test_is_pattern(piece, count, self->received));
    free(piece);
    EXPECT_STATUS(status, ROUSE_EOF);
    return rouse_shutdown(self->target.server);
}

static void run_flows(flow *flows, size_t count) {
    rouse_scope *scope = test_scope();
    for (size_t index = 0; index < count; index++) {
        REQUIRE_OK(rouse_spawn(scope, copy_flow, &flows[index]));
        REQUIRE_OK(rouse_spawn(scope, send_flow, &flows[index]));
        REQUIRE_OK(rouse_spawn(scope, receive_flow, &flows[index]));
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t index = 0; index < count; index++) {
        EXPECT_OK(flows[index].status);
        EXPECT_EQ(flows[index].received, FLOW_SIZE);
        EXPECT_EQ(flows[index].copied, FLOW_SIZE);
    }
}

TASK_CASE(heavy_flows_side_by_side_arrive_whole_and_unmixed) {
    flow flows[3] = {flow_make(), flow_make(), flow_make()};
    run_flows(flows, COUNT_OF(flows));
    for (size_t index = 0; index < COUNT_OF(flows); index++)
        flow_close(&flows[index]);
}

TASK_CASE(a_heavy_flow_needs_no_descriptor) {
    test_needs_the_system();
    flow only = flow_make();
    test_exhaust_descriptors(true);
    run_flows(&only, 1);
    test_exhaust_descriptors(false);
    flow_close(&only);
}

#ifdef __linux__
TASK_CASE(stalled_flows_share_a_few_pipes_and_a_cancel_closes_them) {
    enum { FLOWS = 18, MOST_PIPE_DESCRIPTORS = 32 };
    test_needs_the_system();
    if (test_threads() > 1) test_skip("the pipes of one thread are the same with any number");
    flow flows[FLOWS];
    test_call writers[FLOWS];
    size_t at_first = test_open_handles();
    for (size_t index = 0; index < FLOWS; index++)
        flows[index] = flow_make();
    size_t with_sockets = test_open_handles();
    rouse_scope *scope = test_scope();
    for (size_t index = 0; index < FLOWS; index++) {
        REQUIRE_OK(rouse_spawn(scope, copy_flow, &flows[index]));
        test_start_stalled_write(scope, &writers[index], flows[index].source.client);
    }
    AWAIT(test_open_handles() >= with_sockets + MOST_PIPE_DESCRIPTORS);
    EXPECT_EQ(test_open_handles(), with_sockets + MOST_PIPE_DESCRIPTORS);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t index = 0; index < FLOWS; index++)
        flow_close(&flows[index]);
    EXPECT_EQ(test_open_handles(), at_first);
}
#endif

TASK_CASE(a_heavy_flow_goes_on_past_an_urgent_byte) {
    static char heavy[20000];
    test_socket peer;
    flow self = {.source.server = test_stream_to_socket(&peer), .target = test_tcp_pair()};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, copy_flow, &self));
    EXPECT(test_socket_send(&peer, heavy, sizeof heavy));
    EXPECT_EQ(send((raw_socket)peer.handle, "!", 1, MSG_OOB), 1);
    EXPECT(test_socket_send(&peer, heavy, sizeof heavy));
    test_socket_half_close(&peer);
    EXPECT_STATUS(test_drain(self.target.server, &self.received), ROUSE_EOF);
    EXPECT_EQ(self.received, 2 * sizeof heavy);
    EXPECT_OK(rouse_shutdown(self.target.server));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(self.status);
    flow_close(&self);
    test_socket_close(&peer);
}

/* SIGPIPE has its default action here, so one that got through would end the case. */
TASK_CASE(a_reset_at_either_end_of_a_heavy_flow_reaches_the_other) {
    for (int round = 0; round < 2; round++) {
        flow self = flow_make();
        test_call writer;
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn(scope, copy_flow, &self));
        if (round) EXPECT_OK(rouse_shutdown(self.target.server));
        test_start_stalled_write(scope, &writer, self.source.client);
        rouse_abort(round ? self.target.server : self.source.client);
        if (!round) EXPECT_STATUS(test_drain(self.target.server, NULL), ROUSE_ECONNRESET);
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_STATUS(self.status, ROUSE_ECONNRESET);
        EXPECT_STATUS(writer.status, round ? ROUSE_ECONNRESET : ROUSE_ECLOSED);
        flow_close(&self);
    }
}
