/* Which outputs count as the healthy result. */
#include "sweep/likeness.h"
#include "common/text.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

static struct digest digest_in_pieces(const struct text *text, size_t piece) {
    struct digester digester = {0};
    for (size_t at = 0; at < text->size; at += piece)
        digester_feed(&digester, text->data + at,
                      text->size - at < piece ? text->size - at : piece);
    return digester_finish(&digester);
}

/* A '*' stands for more lines than a digest keeps words of, and a '~' for a zero byte. */
static struct text expand(const char *pattern) {
    struct text text = {0};
    for (; *pattern; pattern++) {
        for (int line = 0; *pattern == '*' && line < DIGEST_FIELD_LIMIT; line++)
            text_format(&text, "line %d\n", line);
        if (*pattern != '*') text_append(&text, *pattern == '~' ? "" : pattern, 1);
    }
    return text;
}

static bool passes(const char *output, const char *first, const char *second) {
    const char *patterns[] = {output, first, second};
    struct digest digests[3];
    for (size_t index = 0; index < 3; index++) {
        struct text text = expand(patterns[index]);
        digests[index] = digest_in_pieces(&text, 1000);
        text_free(&text);
    }
    const struct digest *healthy[] = {&digests[1], &digests[2]};
    enum likeness likeness = likeness_of(&digests[0], healthy, 2);
    for (size_t index = 0; index < 3; index++)
        free(digests[index].fields);
    return likeness == LIKENESS_SAME;
}

PLAIN_CASE(a_digest_does_not_depend_on_the_pieces) {
    struct text text = expand("head\n*tail");
    struct digest whole = digest_in_pieces(&text, text.size);
    for (size_t piece = 1; piece < 10000; piece = piece * 3 + 2) {
        struct digest other = digest_in_pieces(&text, piece);
        EXPECT_EQ(digests_are_equal(&whole, &other), true);
        EXPECT_EQ(other.count, whole.count);
        free(other.fields);
    }
    free(whole.fields);
    text_free(&text);
}

PLAIN_CASE(every_byte_of_a_fixed_output_counts) {
    EXPECT_EQ(passes("a b\n", "a b\n", "a b\n"), true);
    EXPECT_EQ(passes("a b", "a b\n", "a b\n"), false);
    EXPECT_EQ(passes("a b", "a b ", "a b "), false);
    EXPECT_EQ(passes("", "a", "a"), false);
    EXPECT_EQ(passes("a", "", ""), false);
    EXPECT_EQ(passes("*x*", "*y*", "*y*"), false);
}

PLAIN_CASE(a_word_that_varies_is_free_and_its_neighbours_are_not) {
    const char *first = "{\"t\":\"12:59:58.5\",\"size\":100}";
    const char *second = "{\"t\":\"12:59:59.25\",\"size\":100}";
    EXPECT_EQ(passes("{\"t\":\"13:00:00\",\"size\":100}", first, second), true);
    EXPECT_EQ(passes("{\"t\":\"13:00:00\",\"size\":60}", first, second), false);
    EXPECT_EQ(passes("{\"t\":\"13:00:00\"", first, second), false);
    EXPECT_EQ(passes("\n", "9\n", "10\n"), false);
}

PLAIN_CASE(a_random_key_must_be_whole) {
    EXPECT_EQ(passes("00112233445566ff", "0123456789abcdef", "fedcba9876543210"), true);
    EXPECT_EQ(passes("00112233", "0123456789abcdef", "fedcba9876543210"), false);
}

PLAIN_CASE(a_time_may_lose_a_zero_but_not_half_its_digits) {
    EXPECT_EQ(passes("1700000002.5", "1700000000.125", "1700000001.375"), true);
    EXPECT_EQ(passes("1700000", "1700000000.125", "1700000001.375"), false);
}

PLAIN_CASE(lines_may_come_in_any_order) {
    EXPECT_EQ(passes("c\nb\na\n", "a\nb\nc\n", "b\na\nc\n"), true);
    EXPECT_EQ(passes("a\na\nc\n", "a\nb\nc\n", "b\na\nc\n"), false);
}

PLAIN_CASE(an_output_that_grows_must_keep_its_ends) {
    EXPECT_EQ(passes("rows:\n1\n2\n3\n(end)\n", "rows:\n1\n(end)\n", "rows:\n1\n2\n(end)\n"), true);
    EXPECT_EQ(passes("rows:\n1\n2\n3\n(en", "rows:\n1\n(end)\n", "rows:\n1\n2\n(end)\n"), false);
}

PLAIN_CASE(a_long_output_may_have_a_time_at_either_end) {
    EXPECT_EQ(passes("at 10\n*", "at 8\n*", "at 9\n*"), true);
    EXPECT_EQ(passes("at 10\n*x", "at 8\n*xy", "at 9\n*xy"), false);
    EXPECT_EQ(passes("*took 1000 ms", "*took 9 ms", "*took 100 ms"), true);
    EXPECT_EQ(passes("*took 1000 m", "*took 9 ms", "*took 100 ms"), false);
    EXPECT_EQ(passes("*took 10 ms", "**took 9 ms", "**took 100 ms"), false);
}

PLAIN_CASE(binary_output_that_varies_must_keep_its_size) {
    EXPECT_EQ(passes("~;c;d", "~a,b!", "~!!b!"), true);
    EXPECT_EQ(passes("~a,b", "~a,b!", "~!!b!"), false);
}
