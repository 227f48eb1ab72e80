/* examples/line_client.c and udp_ping.c, as they are. Each may fail, but not hang or leak. */
#include "exchange.h"

/* They would print in each of some hundreds of runs. */
#define fwrite(data, size, count, file) ((count) * (size))
#define printf(...) ((void)0)

int line_client_main(int argc, char **argv), udp_ping_main(void);
#define main line_client_main
#include "examples/line_client.c" // NOLINT(bugprone-suspicious-include)
#undef main
#define main udp_ping_main
#include "examples/udp_ping.c" // NOLINT(bugprone-suspicious-include)
#undef main

static int answer_two_lines(rouse_stream *stream, void *arg) {
    (void)arg;
    char lines[sizeof "a\r\nb\r\n" - 1];
    int status = rouse_read_exactly(stream, lines, sizeof lines);
    return status ? status : rouse_write(stream, lines, sizeof lines);
}

static int run_line_client(void *successes) {
    conversation talk = {SERVER_ADDRESS, ROUSE_SEC(2), .lines = (char *[]){"a", "b", NULL}};
    *(size_t *)successes += !run_client(&talk);
    return 0;
}

static int line_client_test(void *arg) {
    return with_server(answer_two_lines, run_line_client, arg);
}

static int udp_ping_test(void *successes) {
    *(size_t *)successes += !start(NULL);
    return 0;
}

PLAIN_CASE(the_line_client_and_the_udp_ping_neither_hang_nor_leak) {
    const rouse_task_fn tests[] = {line_client_test, udp_ping_test};
    for (size_t index = 0; index < COUNT_OF(tests); index++) {
        size_t successes = 0;
        rouse_explore_summary summary;
        EXPECT_OK(
            rouse_explore(tests[index], &successes, &(rouse_explore_options){.summary = &summary}));
        EXPECT(successes > 2 && successes < summary.runs);
    }
}
