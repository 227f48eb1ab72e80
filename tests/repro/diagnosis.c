/* Evidence that one machine cannot be made to produce on demand. */
#include "harness.h"

#include "base/clock.h"
#include "run/conclusion.h"
#include "run/judge.h"

static struct evidence hang_after_half_close(enum socket_state state, int64_t unread) {
    return (struct evidence){
        .hung = true,
        .peer = {.connected_ms = 1, .sent = 96, .ending = ENDING_HALF_CLOSE, .ended_ms = 2},
        .program_socket = {state, unread, 0, 0},
        .peer_socket = {SOCKET_FIN_WAIT, 0, 0, 0}};
}

static const char *cause(const struct evidence *evidence) {
    const char *name = diagnosis_name(diagnose(evidence).diagnosis);
    return name ? name : "none";
}

PLAIN_CASE(a_fin_without_an_unread_count_stays_undetermined) {
    struct evidence evidence = hang_after_half_close(SOCKET_CLOSE_WAIT, -1);
    EXPECT_TEXT(cause(&evidence), "undetermined");
    EXPECT_EQ(diagnose(&evidence).possible,
              POSSIBLY(DIAGNOSIS_EOF_MISSED) | POSSIBLY(DIAGNOSIS_STUCK_AFTER_WAKE));
}

PLAIN_CASE(nothing_unread_proves_a_wake_only_if_the_fin_came_alone) {
    struct evidence evidence = hang_after_half_close(SOCKET_CLOSE_WAIT, 0);
    EXPECT_TEXT(cause(&evidence), "undetermined");
    evidence.peer.ended_alone = true;
    EXPECT_TEXT(cause(&evidence), "stuck-after-wake");
}

PLAIN_CASE(a_fin_queued_behind_data_is_not_the_peers_fault) {
    struct evidence evidence = hang_after_half_close(SOCKET_ESTABLISHED, -1);
    EXPECT_TEXT(cause(&evidence), "undetermined");
    evidence.peer_socket.state = SOCKET_ESTABLISHED;
    EXPECT_TEXT(cause(&evidence), "peer-open");
}

PLAIN_CASE(doubtful_cpu_time_keeps_spinning_possible) {
    struct evidence evidence = hang_after_half_close(SOCKET_CLOSE_WAIT, 1);
    evidence.load = LOAD_UNSURE;
    EXPECT_TEXT(cause(&evidence), "undetermined");
    EXPECT_EQ(diagnose(&evidence).possible,
              POSSIBLY(DIAGNOSIS_EOF_MISSED) | POSSIBLY(DIAGNOSIS_SPINNING));
}

/* Seen under Wine on a busy machine: a loop got 20 ms of CPU in 3.6 s. */
PLAIN_CASE(a_starved_loop_stays_possible_where_demand_is_unknown) {
    struct evidence evidence = hang_after_half_close(SOCKET_CLOSE_WAIT, -1);
    evidence.load = LOAD_LOW;
    EXPECT(diagnose(&evidence).possible & POSSIBLY(DIAGNOSIS_SPINNING));
    evidence.program_socket.state = evidence.peer_socket.state = SOCKET_ESTABLISHED;
    EXPECT_TEXT(cause(&evidence), "peer-open");
}

PLAIN_CASE(bytes_that_came_too_late_to_be_read_are_not_lost) {
    struct evidence evidence = {.want = WANT_TIMEOUT,
                                .timeout_ms = 1000,
                                .wanted_bytes = -1,
                                .peer = {.connected_ms = 1, .sent = 96, .last_send_ms = 990},
                                .exit = {.at_ms = 1010, .status = 1}};
    evidence.peer.other_ending = ENDING_HALF_CLOSE;
    EXPECT_TEXT(cause(&evidence), "none");
    evidence.peer.last_send_ms = 10;
    EXPECT_TEXT(cause(&evidence), "none"); /* a program that fails may print nothing */
    evidence.peer.sent_in_lines = 64;
    evidence.peer.copy.seen = evidence.peer.copy.matched = 64;
    EXPECT_TEXT(cause(&evidence), "none"); /* or keep an unfinished line to itself */
    evidence.peer.copy.seen = evidence.peer.copy.matched = 32;
    EXPECT_TEXT(cause(&evidence), "data-lost");
    evidence.peer.other_ending = ENDING_RESET;
    EXPECT_TEXT(cause(&evidence), "none");
}

/* As on Windows, where no case can see whether the FIN was read. */
PLAIN_CASE(a_timeout_that_passes_decides_between_a_missed_end_and_a_stuck_program) {
    const struct settings settings = {.command = COMMAND_CLIENT, .repeat = 1};
    const struct script ends = {.want = WANT_SUCCESS};
    const struct script stalls = {.want = WANT_TIMEOUT};
    struct test_case cases[] = {{.script = &ends}, {.script = &stalls}};
    const struct plan plan = {.settings = &settings, .cases = cases, .case_count = 2};
    struct evidence evidence = hang_after_half_close(SOCKET_CLOSE_WAIT, -1);
    struct details details = {.finding = diagnose(&evidence)};
    struct result items[] = {{.name = "ends", .verdict = VERDICT_FAIL, .details = &details},
                             {.name = "stalls", .verdict = VERDICT_SKIP}};
    struct results results = {.items = items, .count = 2};
    conclude(&plan, (struct health){0}, &results);
    EXPECT_EQ(results.likely_cause.diagnosis, DIAGNOSIS_UNDETERMINED);
    items[1].verdict = VERDICT_PASS;
    conclude(&plan, (struct health){0}, &results);
    EXPECT_EQ(results.likely_cause.diagnosis, DIAGNOSIS_EOF_MISSED);
    text_free(&results.notes);
}

PLAIN_CASE(a_missed_or_misdiagnosed_control_fails) {
    const struct finding missed = {0};
    const struct finding wrong = {.diagnosis = DIAGNOSIS_PEER_OPEN};
    const struct finding unsure = {.diagnosis = DIAGNOSIS_UNDETERMINED,
                                   .possible = POSSIBLY(DIAGNOSIS_EOF_MISSED)};
    EXPECT_EQ(verdict_of(&missed, DIAGNOSIS_EOF_MISSED, false), VERDICT_FAIL);
    EXPECT_EQ(verdict_of(&wrong, DIAGNOSIS_EOF_MISSED, false), VERDICT_FAIL);
    EXPECT_EQ(verdict_of(&unsure, DIAGNOSIS_EOF_MISSED, true), VERDICT_FAIL);
    EXPECT_EQ(verdict_of(&unsure, DIAGNOSIS_EOF_MISSED, false), VERDICT_PASS);
    EXPECT_EQ(verdict_of(&unsure, DIAGNOSIS_CRASHED, false), VERDICT_FAIL);
    EXPECT_EQ(verdict_of(&unsure, DIAGNOSIS_NONE, false), VERDICT_FAIL);
}

static enum wire_status send_slowly(struct wire *wire, const char *data, size_t size, bool last,
                                    size_t *count) {
    uv_sem_wait(wire->layer);
    return plain_wire_operations.send(wire, data, size, last, count);
}

static enum wire_status note_size(struct wire *wire, const char *data, size_t size, bool last,
                                  size_t *count) {
    (void)data;
    (void)last;
    text_format(wire->layer, "%zu ", size);
    *count = size;
    return WIRE_OK;
}

static void note_sizes_sent(uint64_t seed, struct text *sizes) {
    static const char source[] = "repeat 4\nsend 1000\nend";
    struct script script;
    struct script_error error;
    struct wire wire;
    test_socket listener = test_socket_listen();
    REQUIRE(script_parse(&script, source, strlen(source), &error));
    REQUIRE(wire_connect(&wire, listener.port));
    wire.layer = sizes;
    wire.operations.send = note_size;
    struct peer *peer = peer_start(&(struct peer_setup){.script = &script, .seed = seed}, &wire);
    while (!peer_facts(peer).finished)
        test_block_thread(TEST_SOON);
    peer_destroy(peer);
    script_free(&script);
    test_socket_close(&listener);
}

PLAIN_CASE(a_seed_splits_the_sends_and_replays_them) {
    static const uint64_t seeds[] = {0, 1, 1, 2};
    struct text sizes[COUNT_OF(seeds)] = {0};
    for (size_t index = 0; index < COUNT_OF(seeds); index++)
        note_sizes_sent(seeds[index], &sizes[index]);
    EXPECT_TEXT(text_string(&sizes[0]), "1000 1000 1000 1000 ");
    EXPECT_TEXT(text_string(&sizes[1]), text_string(&sizes[2]));
    EXPECT(strcmp(text_string(&sizes[1]), text_string(&sizes[3])) != 0);
    for (size_t index = 0; index < COUNT_OF(seeds); index++)
        text_free(&sizes[index]);
}

PLAIN_CASE(time_that_the_peer_loses_is_not_held_against_the_program) {
    struct script script;
    struct script_error error;
    struct wire wire;
    uv_sem_t gate;
    test_socket listener = test_socket_listen();
    REQUIRE(script_parse(&script, "send 1", strlen("send 1"), &error));
    REQUIRE(uv_sem_init(&gate, 0) == 0 && wire_connect(&wire, listener.port));
    wire.layer = &gate;
    wire.operations.send = send_slowly;
    struct peer *peer = peer_start(&(struct peer_setup){.script = &script}, &wire);
    test_block_thread(TEST_SOON);
    int64_t later_ms = now_ms();
    EXPECT_GE(peer_facts(peer).progress_ms, later_ms);
    uv_sem_post(&gate);
    peer_destroy(peer);
    uv_sem_destroy(&gate);
    script_free(&script);
    test_socket_close(&listener);
}
