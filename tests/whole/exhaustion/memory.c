/* Under a cap on memory: too many tasks, and input far past each stated limit. */
#include "caps.h"

#ifdef TEST_HAS_REPRO
#include "common/files.h"
#include "common/options.h"
#include "script/script.h"
#endif

enum { HUGE_SIZE = 32 * 1024 * 1024, ALLOWANCE = 8 * 1024 * 1024 };

/* CPU time for a few passes over HUGE_SIZE bytes, with plenty to spare. */
#define QUICKLY ROUSE_SEC(1)

static int sleep_long(void *ended) {
    int status = rouse_sleep(TEST_LONG);
    ++*(size_t *)ended;
    return status;
}

TASK_CASE(spawns_fail_when_memory_runs_out_and_work_again_when_it_is_back) {
    allow_memory(ALLOWANCE);
    for (int round = 0; round < 2; round++) {
        size_t spawned = 0, ended = 0;
        int status = 0;
        rouse_scope *scope = test_scope();
        while (spawned < 1000 && (status = rouse_spawn(scope, sleep_long, &ended)) == 0)
            spawned++;
        EXPECT_STATUS(status, ROUSE_ENOMEM);
        EXPECT_DETAIL("stack");
        EXPECT_GE(spawned, 10);
        test_settle();
        EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_ENOMEM);
        EXPECT_EQ(ended, spawned);
    }
    lift_caps();
}

static void fill(char *text, const char *start, char filler, const char *end) {
    memset(text, filler, HUGE_SIZE);
    memcpy(text, start, strlen(start)); /* NOLINT(bugprone-not-null-terminated-result) */
    memcpy(text + HUGE_SIZE - strlen(end), end, strlen(end) + 1);
}

PLAIN_CASE(a_huge_address_or_timeout_is_refused) {
    static const struct {
        const char *start;
        char filler;
        const char *end, *cause;
    } addresses[] = {
        {"", 'a', ":80", "longer than 253"},   {"[::1%", '1', "]:80", "longer than 253"},
        {"127.0.0.1:", '9', "", "past 65535"}, {"", ':', "", "needs brackets"},
        {"", '[', "", "has no ']'"},           {"", '.', "", "port is missing"}};
    static char text[HUGE_SIZE + 1];
    allow_memory(ALLOWANCE);
    rouse_duration start = test_cpu_time();
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        rouse_address address;
        size_t count;
        fill(text, addresses[i].start, addresses[i].filler, addresses[i].end);
        EXPECT_STATUS(rouse_resolve(text, &address, 1, &count), ROUSE_EINVAL);
        EXPECT_DETAIL(addresses[i].cause);
    }
    rouse_duration timeout;
    fill(text, "", '0', "1S");
    EXPECT_STATUS(rouse_grpc_timeout_parse(text, HUGE_SIZE, &timeout), ROUSE_EINVAL);
    EXPECT_DETAIL("more than 8 digits");
    EXPECT_LE(test_cpu_time() - start, QUICKLY);
    lift_caps();
}

static int read_endless_line(void *total, void *buffer, size_t capacity, size_t *count) {
    memset(buffer, 'a', capacity);
    *(size_t *)total += *count = capacity;
    return 0;
}

TASK_CASE(an_endless_line_is_refused_each_time_without_reading_on) {
    static char line[1024 * 1024];
    /* The worst for a search: all but its last byte match everywhere. */
    char delimiter[ROUSE_DELIMITER_LIMIT];
    memset(delimiter, 'a', sizeof delimiter);
    delimiter[sizeof delimiter - 1] = 'b';
    size_t total = 0, count;
    rouse_stream *stream;
    REQUIRE_OK(rouse_stream_create(&stream, &(rouse_stream_driver){.read = read_endless_line},
                                   &total, NULL));
    allow_memory(ALLOWANCE);
    rouse_duration start = test_cpu_time();
    for (int i = 0; i < 1000 && test_cpu_time() - start <= QUICKLY; i++)
        EXPECT_STATUS(
            rouse_read_until(stream, delimiter, sizeof delimiter, line, sizeof line, &count),
            ROUSE_ETOOBIG);
    EXPECT_LE(test_cpu_time() - start, QUICKLY);
    EXPECT_LE(total, 2 * sizeof line);
    lift_caps();
    rouse_close(stream);
}

#ifdef TEST_HAS_REPRO

PLAIN_CASE(a_huge_duration_saturates_or_is_refused) {
    static char text[HUGE_SIZE + 1];
    int64_t duration_ms = 0;
    allow_memory(ALLOWANCE);
    rouse_duration start = test_cpu_time();
    fill(text, "", '9', "ms");
    EXPECT(parse_duration_ms(text, &duration_ms));
    EXPECT_EQ(duration_ms, INT64_C(1000000000000000));
    fill(text, "1", 's', "");
    EXPECT(!parse_duration_ms(text, &duration_ms));
    EXPECT_LE(test_cpu_time() - start, QUICKLY);
    lift_caps();
}

PLAIN_CASE(an_endless_script_is_refused) {
    struct text source = {0};
    struct script script;
    struct script_error error;
    allow_memory(ALLOWANCE);
    EXPECT_EQ(file_read("/dev/zero", SCRIPT_SIZE_LIMIT, &source), 0);
    EXPECT(!script_parse(&script, source.data, source.size, &error));
    EXPECT_CONTAINS(error.cause, "at most 1 MB");
    lift_caps();
    text_free(&source);
}

PLAIN_CASE(the_longest_script_is_read_in_proportion_to_its_size) {
    static const char *const lines[] = {"echo\n", "send 1kb\n", "send \"a\"\n"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct text source = {0};
        struct script script;
        struct script_error error;
        while (source.size + strlen(lines[i]) <= SCRIPT_SIZE_LIMIT)
            text_add(&source, lines[i]);
        allow_memory((size_t)24 * SCRIPT_SIZE_LIMIT);
        rouse_duration start = test_cpu_time();
        EXPECT(script_parse(&script, source.data, source.size, &error));
        EXPECT_LE(test_cpu_time() - start, QUICKLY);
        EXPECT_EQ(script.step_count, source.size / strlen(lines[i]) + 1);
        lift_caps();
        script_free(&script);
        text_free(&source);
    }
}

#endif
