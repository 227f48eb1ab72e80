/* Small programs, each with one fault that an undisturbed run hides, and a corrected twin. */
#include "exchange.h"

typedef struct {
    bool is_faulty;
    rouse_serve_fn handler;
    rouse_task_fn client;
    int charges;
} program;

static bool is_faulty(void *arg) {
    return ((program *)arg)->is_faulty;
}

static int run_program(void *arg) {
    program *self = arg;
    self->charges = 0;
    return with_server(self->handler, self->client, self);
}

/* The twin passes. The faulty one passes undisturbed, is found, and fails alike in its replay. */
static void expect_found(rouse_serve_fn handler, rouse_task_fn client, size_t disturbances,
                         int status, const char *story) {
    program twin = {.handler = handler, .client = client}, faulty = twin;
    faulty.is_faulty = true;
    rouse_explore_options options = {.disturbances = disturbances};
    EXPECT_OK(rouse_explore(run_program, &twin, &options));
    EXPECT_OK(rouse_explore(run_program, &faulty, &(rouse_explore_options){.max_runs = 2}));
    EXPECT_STATUS(rouse_explore(run_program, &faulty, &options), status);
    EXPECT_DETAIL(story);
    char replay[ROUSE_DETAIL_SIZE];
    copy_replay(replay);
    EXPECT_STATUS(rouse_explore(run_program, &faulty, &(rouse_explore_options){.replay = replay}),
                  status);
    EXPECT_DETAIL(story);
}

static int ask(rouse_stream **stream) {
    int status = rouse_tcp_connect(stream, SERVER_ADDRESS);
    return status ? status : test_write_text(*stream, "hello\n");
}

static int check_reply(int status, const char *reply) {
    return status || !strcmp(reply, REPLY)
               ? 0
               : rouse_fail(TEST_FAILURE, "it took \"%s\" for the reply", reply);
}

static int read_reply(rouse_stream *stream, char reply[sizeof REPLY]) {
    return rouse_read_exactly(stream, reply, strlen(REPLY));
}

static int trusts_one_read(void *arg) {
    rouse_stream *stream;
    char reply[sizeof REPLY] = "";
    size_t count;
    rouse_scope *scope = test_scope_within(ROUSE_SEC(5));
    int status = ask(&stream);
    if (!status)
        status = is_faulty(arg) ? rouse_read(stream, reply, strlen(REPLY), &count)
                                : read_reply(stream, reply);
    rouse_close(stream);
    return check_reply(rouse_scope_close(scope, status), reply);
}

PLAIN_CASE(one_read_is_taken_for_the_whole_reply) {
    expect_found(answer_lines, trusts_one_read, 0, TEST_FAILURE,
                 "after 1 of the 11 bytes that task \"connection\" wrote, the rest came later.\n"
                 "The test then gave 41: it took \"h\" for the reply. Replay: ROUSE_REPLAY=linux,");
}

static int times_only_the_first_read(void *arg) {
    rouse_stream *stream;
    char reply[sizeof REPLY] = "";
    rouse_scope *whole = is_faulty(arg) ? NULL : test_scope_within(ROUSE_SEC(10));
    rouse_scope *first = test_scope_within(ROUSE_SEC(5));
    int status = ask(&stream);
    if (!status) status = rouse_wait_readable(stream);
    status = rouse_scope_close(first, status);
    if (!status) status = read_reply(stream, reply);
    rouse_close(stream);
    return check_reply(rouse_scope_close(whole, status), reply);
}

PLAIN_CASE(the_second_read_has_no_deadline) {
    expect_found(
        answer_lines, times_only_the_first_read, 0, ROUSE_EDEADLOCK,
        "the connection went silent.\nTask \"client\" then waited in rouse_read with no deadline");
}

static int reads_to_the_end(void *arg) {
    rouse_stream *stream;
    char reply[sizeof REPLY + 1] = "";
    size_t size = 0, count = 0;
    rouse_scope *scope = test_scope_within(ROUSE_SEC(5));
    int status = ask(&stream);
    if (!status) status = rouse_shutdown(stream);
    while (!status && !(status = rouse_read(stream, reply + size, sizeof REPLY - size, &count)))
        size += count;
    if (status == ROUSE_EOF && (is_faulty(arg) || size == strlen(REPLY))) status = 0;
    rouse_close(stream);
    return check_reply(rouse_scope_close(scope, status), reply);
}

PLAIN_CASE(an_early_end_is_taken_for_a_whole_reply) {
    expect_found(answer_lines, reads_to_the_end, 0, TEST_FAILURE, "the stream ended");
}

static int returns_early_with_the_lock(void *arg) {
    rouse_mutex *mutex = test_mutex();
    rouse_scope *scope = test_scope_within(ROUSE_SEC(5));
    int status = rouse_mutex_lock(mutex);
    if (!status) {
        status = rouse_sleep(ROUSE_MS(1));
        if (!status || !is_faulty(arg)) EXPECT_OK(rouse_mutex_unlock(mutex));
    }
    status = rouse_scope_close(scope, status);
    EXPECT(!status || status == ROUSE_EDEADLINE);
    status = rouse_mutex_try_lock(mutex);
    rouse_mutex_destroy(mutex);
    return status ? rouse_fail(TEST_FAILURE, "the lock is still held") : 0;
}

PLAIN_CASE(a_lock_is_kept_after_a_cancel) {
    expect_found(
        answer_lines, returns_early_with_the_lock, 0, TEST_FAILURE,
        "a deadline that was 5000 ms away passed just as task \"client\" had its result from "
        "rouse_mutex_lock");
}

static int forgets_to_close_after_a_failure(void *arg) {
    rouse_stream *stream;
    char reply[sizeof REPLY] = "";
    rouse_scope *scope = test_scope_within(ROUSE_SEC(5));
    int status = ask(&stream);
    if (!status) status = read_reply(stream, reply);
    if (!status || !is_faulty(arg)) rouse_close(stream);
    return check_reply(rouse_scope_close(scope, status), reply);
}

PLAIN_CASE(a_stream_is_left_open_on_an_error_path) {
    expect_found(answer_lines, forgets_to_close_after_a_failure, 0, ROUSE_EMISUSE,
                 "left open a stream or socket that task \"client\" had made");
}

static int starts_the_clock_after_the_connect(void *arg) {
    rouse_stream *stream;
    char reply[sizeof REPLY] = "";
    rouse_scope *whole = is_faulty(arg) ? NULL : test_scope_within(ROUSE_SEC(10));
    int status = ask(&stream);
    rouse_scope *scope = test_scope_within(ROUSE_SEC(5));
    if (!status) status = read_reply(stream, reply);
    rouse_close(stream);
    return check_reply(rouse_scope_close(whole, rouse_scope_close(scope, status)), reply);
}

PLAIN_CASE(a_connect_has_no_deadline) {
    expect_found(answer_lines, starts_the_clock_after_the_connect, ROUSE_DISTURB_CONNECT,
                 ROUSE_EDEADLOCK, "a connect by task \"client\" was never answered");
}

static int thinks_that_udp_cannot_wait(void *arg) {
    rouse_udp *metrics;
    rouse_scope *scope = is_faulty(arg) ? NULL : test_scope_within(ROUSE_SEC(1));
    int status = rouse_udp_connect(&metrics, "server:8125");
    if (!status) status = rouse_udp_send(metrics, "hits:1", 6, NULL);
    rouse_udp_close(metrics);
    status = rouse_scope_close(scope, status);
    return status == ROUSE_EDEADLINE || status == ROUSE_ENOTFOUND ? 0 : status;
}

PLAIN_CASE(a_lookup_has_no_deadline) {
    expect_found(answer_lines, thinks_that_udp_cannot_wait, 0, ROUSE_EDEADLOCK,
                 "Task \"client\" then waited in a name lookup with no deadline");
}

static int echo_bytes(rouse_stream *stream, void *arg) {
    (void)arg;
    return rouse_copy(stream, stream, NULL);
}

static int reuses_a_connection_after_a_timeout(void *arg) {
    rouse_stream *stream = NULL;
    int wrong = 0;
    for (char question = 'a'; question <= 'b' && !wrong; question++) {
        char answer = 0;
        rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
        int status = stream ? 0 : rouse_tcp_connect(&stream, SERVER_ADDRESS);
        if (!status) status = rouse_write(stream, &question, 1);
        if (!status) status = rouse_read_exactly(stream, &answer, 1);
        status = rouse_scope_close(scope, status);
        if (status && (status != ROUSE_EDEADLINE || !is_faulty(arg))) test_close(&stream);
        if (!status && answer != question)
            wrong = rouse_fail(TEST_FAILURE, "'%c' was answered by '%c'", question, answer);
    }
    rouse_close(stream);
    return wrong;
}

PLAIN_CASE(a_late_reply_is_taken_for_the_next_answer) {
    expect_found(echo_bytes, reuses_a_connection_after_a_timeout, 0, TEST_FAILURE,
                 "'b' was answered by 'a'");
}

static int answers_at_the_first_byte(rouse_stream *stream, void *arg) {
    char request[64];
    size_t count;
    int status = rouse_read(stream, request, sizeof request, &count);
    if (!status) status = test_write_text(stream, REPLY);
    if (is_faulty(arg)) rouse_close(stream); /* else the server finishes it */
    return status;
}

static int reads_the_reply_later(void *arg) {
    (void)arg;
    rouse_stream *stream;
    char reply[sizeof REPLY] = "";
    int status = ask(&stream);
    if (!status) status = rouse_sleep(ROUSE_MS(100));
    if (!status) status = read_reply(stream, reply);
    rouse_close(stream);
    return status;
}

PLAIN_CASE(a_close_with_input_on_its_way_loses_the_reply_only_on_windows) {
    expect_found(answers_at_the_first_byte, reads_the_reply_later, ROUSE_DISTURB_DELAY,
                 ROUSE_ECONNRESET, "under Windows's rules");
    program faulty = {true, answers_at_the_first_byte, .client = reads_the_reply_later};
    const rouse_explore_options options = {.disturbances = ROUSE_DISTURB_DELAY,
                                           .rules = ROUSE_EXPLORE_LINUX};
    EXPECT_OK(rouse_explore(run_program, &faulty, &options));
}

static int checks_for_a_cancel_before_the_item(void *arg) {
    rouse_channel *jobs = test_channel(1);
    rouse_token *stop;
    REQUIRE_OK(rouse_token_create(&stop));
    REQUIRE_OK(test_put(jobs, 7));
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), stop));
    int job = 0;
    int status = rouse_channel_recv(jobs, &job);
    bool was_done = !status && !(is_faulty(arg) && rouse_is_cancelled());
    EXPECT_OK(rouse_scope_close(scope, status));
    bool is_lost = !was_done && test_take(jobs) != 7;
    rouse_token_destroy(stop);
    rouse_channel_destroy(jobs);
    return is_lost ? rouse_fail(TEST_FAILURE, "the job is lost") : 0;
}

PLAIN_CASE(a_result_that_came_with_the_cancel_is_dropped) {
    expect_found(
        answer_lines, checks_for_a_cancel_before_the_item, 0, TEST_FAILURE,
        "a token was cancelled just as task \"client\" had its result from rouse_channel_recv");
}

static int charge(rouse_stream *stream, void *arg) {
    program *self = arg;
    char order[6];
    int status = rouse_read_exactly(stream, order, sizeof order);
    if (!status && (self->is_faulty || !self->charges)) self->charges++;
    return status ? status : test_write_text(stream, REPLY);
}

static int order_once(void *arg) {
    (void)arg;
    rouse_stream *stream;
    char reply[sizeof REPLY];
    int status = ask(&stream);
    if (!status) status = read_reply(stream, reply);
    rouse_close(stream);
    return status;
}

static int retries_an_order(void *arg) {
    const rouse_retry_options options = {.attempt_timeout = ROUSE_SEC(1)};
    int status = rouse_retry(order_once, NULL, 2, rouse_is_transient, &options);
    int charges = ((program *)arg)->charges;
    return charges > 1 || (!status && !charges) ? rouse_fail(TEST_FAILURE, "%d charges", charges)
                                                : 0;
}

PLAIN_CASE(a_retry_charges_twice) {
    expect_found(charge, retries_an_order, 0, TEST_FAILURE, "2 charges");
}
