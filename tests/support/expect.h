/* Checks that are safe in any task or thread. Check's own ck_assert is not: it leaves by longjmp,
   which crashes a Windows fiber. An EXPECT records a failure, goes on, and gives whether it held.
   A REQUIRE ends the process, for when going on would only crash or hang. */
#ifndef TEST_EXPECT_H
#define TEST_EXPECT_H

#include <rouse.h>

typedef struct {
    const char *file;
    int line;
} test_place;

#define TEST_HERE ((test_place){__FILE__, __LINE__})

#define EXPECT(condition) test_expect(TEST_HERE, #condition, (condition))
#define EXPECT_STATUS(call, wanted) test_expect_status(TEST_HERE, #call, call, wanted)
#define EXPECT_OK(call) test_expect_status(TEST_HERE, #call, call, 0)
#define EXPECT_EQ(value, wanted) TEST_COMPARE(#value, value, '=', wanted)
#define EXPECT_GE(value, least) TEST_COMPARE(#value, value, '>', least)
#define EXPECT_LE(value, most) TEST_COMPARE(#value, value, '<', most)
#define EXPECT_TEXT(text, wanted) test_expect_text(TEST_HERE, #text, text, wanted)
#define EXPECT_CONTAINS(text, part) test_expect_contains(TEST_HERE, #text, text, part)
#define EXPECT_DETAIL(part) EXPECT_CONTAINS(rouse_error_detail(), part)
/* The `size` bytes at `data` are the string `wanted`, less its terminator. */
#define EXPECT_BYTES(data, size, wanted) test_expect_bytes(TEST_HERE, #data, data, size, wanted)
/* Reading from `stream`, as often as it takes, gives the string `wanted` next. */
#define EXPECT_READ(stream, wanted) test_expect_read(TEST_HERE, stream, wanted)
/* `call`, made on one end of `pair`, reports that the other end cut the stream off. */
#define EXPECT_CUT_OFF(pair, call)                                                                 \
    test_expect_either(TEST_HERE, #call, call, ROUSE_ECONNRESET, (pair)->reset_status)
#define FAIL(...) test_fail(TEST_HERE, __VA_ARGS__)

#define REQUIRE(condition) ((condition) ? (void)0 : (FAIL("not true: %s", #condition), test_stop()))
#define REQUIRE_OK(call) (test_expect_status(TEST_HERE, #call, call, 0) ? (void)0 : test_stop())

#define TEST_COMPARE(source, value, relation, bound)                                               \
    test_expect_number(TEST_HERE, source, (int64_t)(value), relation, (int64_t)(bound))

void test_fail(test_place place, const char *format, ...);
_Noreturn void test_stop(void);
/* Failures so far, so that a long loop can stop at its first. */
size_t test_failures(void);
/* Names the step that a long loop has come to, for the report of a failure, a crash or a hang. It
   starts the timeout afresh, and ends a case that has failed in the step before. */
void test_progress(const char *format, ...);

bool test_expect(test_place place, const char *source, bool holds);
bool test_expect_status(test_place place, const char *source, int status, int wanted);
bool test_expect_either(test_place place, const char *source, int status, int wanted, int other);
bool test_expect_number(test_place place, const char *source, int64_t value, char relation,
                        int64_t bound);
bool test_expect_text(test_place place, const char *source, const char *text, const char *wanted);
bool test_expect_contains(test_place place, const char *source, const char *text, const char *part);
bool test_expect_bytes(test_place place, const char *source, const void *data, size_t size,
                       const char *wanted);
bool test_expect_read(test_place place, rouse_stream *stream, const char *wanted);

#endif
