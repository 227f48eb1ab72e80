#include "internal.h"

#include <stdarg.h>
#include <stdatomic.h>

enum { FAILURES_SHOWN_MAX = 30 };

static atomic_size_t failures;

/* Relaxed, so that a check never orders two threads and hides a race from ThreadSanitizer. */
size_t test_failures(void) {
    return atomic_load_explicit(&failures, memory_order_relaxed);
}

void test_fail(test_place place, const char *format, ...) {
    if (atomic_fetch_add_explicit(&failures, 1, memory_order_relaxed) >= FAILURES_SHOWN_MAX) return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    /* At once, since a hang or a crash often follows. */
    printf("%s:%d: %s\n", place.file, place.line, message);
    (void)fflush(stdout);
}

void test_progress(const char *format, ...) {
    if (test_failures()) test_stop();
    char step[150];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(step, sizeof step, format, arguments);
    va_end(arguments);
    printf(TEST_PROGRESS_MARK "%s\n", step);
    (void)fflush(stdout);
}

void test_stop(void) {
    _Exit(EXIT_FAILURE);
}

void test_skip(const char *reason) {
    printf(TEST_SKIP_MARK "%s\n", reason);
    (void)fflush(stdout);
    _Exit(test_failures() ? EXIT_FAILURE : TEST_EXIT_SKIPPED);
}

static const char *status_name(int status) {
#define NAMED(constant)                                                                            \
    { constant, #constant }
    static const struct {
        int status;
        const char *name;
    } names[] = {{0, "success"},          NAMED(ROUSE_ECANCELED),  NAMED(ROUSE_EDEADLINE),
                 NAMED(ROUSE_ECLOSED),    NAMED(ROUSE_EOF),        NAMED(ROUSE_EBUSY),
                 NAMED(ROUSE_EBROKEN),    NAMED(ROUSE_EAGAIN),     NAMED(ROUSE_EMISUSE),
                 NAMED(ROUSE_EDEADLOCK),  NAMED(ROUSE_EINVAL),     NAMED(ROUSE_ENOMEM),
                 NAMED(ROUSE_ECONNRESET), NAMED(ROUSE_ETRUNCATED), NAMED(ROUSE_ECONNREFUSED),
                 NAMED(ROUSE_ECERT)};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].status == status) return names[i].name;
    return rouse_strerror(status);
}

bool test_expect(test_place place, const char *source, bool holds) {
    if (!holds) test_fail(place, "not true: %s", source);
    return holds;
}

bool test_expect_status(test_place place, const char *source, int status, int wanted) {
    if (status == wanted) return true;
    if (status == ROUSE_ENOTSUP && test_pair_lacks_half_close && strstr(source, "rouse_shutdown"))
        test_needs_half_close();
    test_fail(place, "%s gave %s (%d), wanted %s (%d); last detail: \"%s\"", source,
              status_name(status), status, status_name(wanted), wanted, rouse_error_detail());
    return false;
}

bool test_expect_either(test_place place, const char *source, int status, int wanted, int other) {
    return status == other || test_expect_status(place, source, status, wanted);
}

bool test_expect_number(test_place place, const char *source, int64_t value, char relation,
                        int64_t bound) {
    if (value == bound || (relation == '<' && value < bound) || (relation == '>' && value > bound))
        return true;
    const char *words = relation == '<' ? "at most " : "at least ";
    test_fail(place, "%s is %lld, wanted %s%lld", source, (long long)value,
              relation == '=' ? "" : words, (long long)bound);
    return false;
}

bool test_expect_text(test_place place, const char *source, const char *text, const char *wanted) {
    if (text) return test_expect_bytes(place, source, text, strlen(text), wanted);
    test_fail(place, "%s is NULL, wanted \"%s\"", source, wanted);
    return false;
}

bool test_expect_contains(test_place place, const char *source, const char *text,
                          const char *part) {
    if (text && strstr(text, part)) return true;
    test_fail(place, "%s lacks \"%s\": \"%s\"", source, part, text ? text : "(NULL)");
    return false;
}

bool test_expect_bytes(test_place place, const char *source, const void *data, size_t size,
                       const char *wanted) {
    if (size == strlen(wanted) && memcmp(data, wanted, size) == 0) return true;
    test_fail(place, "%s is \"%.*s\" (%zu bytes), wanted \"%s\"", source, (int)size,
              (const char *)data, size, wanted);
    return false;
}

bool test_expect_read(test_place place, rouse_stream *stream, const char *wanted) {
    char data[512];
    size_t size = strlen(wanted);
    REQUIRE(size <= sizeof data);
    for (size_t filled = 0, count = 0; filled < size; filled += count) {
        int status = rouse_read(stream, data + filled, size - filled, &count);
        if (!test_expect_status(place, "rouse_read", status, 0)) return false;
        if (!test_expect(place, "a read that succeeds gives a byte", count > 0)) return false;
    }
    return test_expect_bytes(place, "what was read", data, size, wanted);
}
