#include "script/words.h"

#include "base/clock.h"
#include "common/options.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool words_fail(struct words *words, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(words->error->cause, sizeof words->error->cause, format, arguments);
    va_end(arguments);
    words->error->line = words->line;
    return false;
}

static bool starts_with(const char *at, const char *end, const char *prefix) {
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

bool words_open(struct words *words, const char *source, size_t size, struct script_error *error) {
    *words = (struct words){source, source, source + size, 0, error};
    if (size > SCRIPT_SIZE_LIMIT) return words_fail(words, "a script may be at most 1 MB long");
    if (memchr(source, 0, size))
        return words_fail(words, "this is UTF-16 or not text at all: save it as UTF-8");
    if (starts_with(source, words->source_end, "\xEF\xBB\xBF")) words->line_end += 3;
    return true;
}

bool words_next_line(struct words *words) {
    const char *at = words->line_end;
    if (at == words->source_end) return false;
    if (words->line) at += starts_with(at, words->source_end, "\r\n") ? 2 : 1;
    words->at = at;
    while (at < words->source_end && *at != '\n' && *at != '\r')
        at++;
    words->line_end = at;
    words->line++;
    return true;
}

/* Text pasted from a web page brings no-break spaces with it. */
static size_t blank_length(const struct words *words) {
    if (starts_with(words->at, words->line_end, "\xC2\xA0")) return 2;
    return words->at < words->line_end && isspace((unsigned char)*words->at);
}

static void skip_blanks(struct words *words) {
    while (blank_length(words))
        words->at += blank_length(words);
    if (words->at < words->line_end && *words->at == '#') words->at = words->line_end;
}

bool words_at_quote(struct words *words) {
    skip_blanks(words);
    return words->at < words->line_end && *words->at == '"';
}

void words_take(struct words *words, char word[WORD_SIZE]) {
    size_t length = 0;
    skip_blanks(words);
    for (; words->at < words->line_end && !blank_length(words); words->at++) {
        if (*words->at == '#' || (*words->at == '"' && length)) break;
        if (length < WORD_SIZE - 1)
            word[length++] = (char)tolower((unsigned char)*words->at);
        else /* so that the start of a long number does not pass for the whole */
            memset(word + length - 3, '.', 3);
    }
    word[length] = '\0';
}

bool words_accept(struct words *words, const char *word) {
    struct words ahead = *words;
    char next[WORD_SIZE];
    words_take(&ahead, next);
    if (strcmp(next, word) != 0) return false;
    *words = ahead;
    return true;
}

static bool take_escape(struct words *words, char *byte) {
    static const char letters[] = "nrt0\\\"";
    static const char meanings[] = "\n\r\t\0\\\"";
    const char *at = words->at;
    const char *letter = at < words->line_end ? strchr(letters, *at) : NULL;
    if (letter) {
        *byte = meanings[letter - letters];
        words->at++;
        return true;
    }
    if (words->line_end - at < 3 || *at != 'x' || !isxdigit((unsigned char)at[1]) ||
        !isxdigit((unsigned char)at[2]))
        return words_fail(words, "unknown escape: use \\n \\r \\t \\0 \\\\ \\\" or \\xNN");
    const char digits[] = {at[1], at[2], '\0'};
    *byte = (char)strtol(digits, NULL, 16);
    words->at += 3;
    return true;
}

bool words_at_end(struct words *words) {
    skip_blanks(words);
    return words->at == words->line_end;
}

/* Steps over a backslash that ends the line, to the start of the next. */
static bool take_continuation(struct words *words) {
    struct words ahead = *words;
    if (words_at_end(&ahead) || *ahead.at++ != '\\' || !words_at_end(&ahead) ||
        !words_next_line(&ahead))
        return false;
    *words = ahead;
    return true;
}

/* No step starts with a quote, so a line that does can only go on with the string before it. */
static bool string_goes_on(struct words *words) {
    (void)take_continuation(words);
    struct words ahead = *words;
    while (words_at_end(&ahead))
        if (!words_next_line(&ahead)) return false;
    if (!words_at_quote(&ahead)) return false;
    *words = ahead;
    return true;
}

bool words_string(struct words *words, struct text *string) {
    do {
        words->at++;
        while (words->at < words->line_end && *words->at != '"') {
            char byte = *words->at++;
            if (byte == '\\' && words->at == words->line_end && words_next_line(words)) continue;
            if (byte == '\\' && !take_escape(words, &byte)) return false;
            text_append(string, &byte, 1);
        }
        if (words->at == words->line_end)
            return words_fail(words, "the closing \" is missing: to go on in the next line, close "
                                     "the string and open another there");
        words->at++;
    } while (string_goes_on(words));
    return true;
}

static void take_as_typed(struct words *words, struct text *word) {
    skip_blanks(words);
    while (words->at < words->line_end && !blank_length(words) && *words->at != '#')
        text_append(word, words->at++, 1);
}

bool words_path(struct words *words, struct text *path) {
    if (!words_at_quote(words))
        take_as_typed(words, path);
    else if (!words_string(words, path))
        return false;
    return (path->size && strlen(path->data) == path->size) ||
           words_fail(words, "expected the name of a file");
}

static bool decode_hex(struct words *words, const struct text *digits, struct text *bytes) {
    for (const char *at = text_string(digits), *end = at + digits->size; at < end;) {
        if (isspace((unsigned char)*at) || *at == ',' || *at == ':') {
            at++;
            continue;
        }
        if (at[0] == '0' && tolower((unsigned char)at[1]) == 'x') at += 2;
        if (!isxdigit((unsigned char)at[0]) || !isxdigit((unsigned char)at[1]))
            return words_fail(words, "expected pairs of hexadecimal digits, not '%.8s'", at);
        const char pair[] = {at[0], at[1], '\0'};
        const char byte = (char)strtol(pair, NULL, 16);
        text_append(bytes, &byte, 1);
        at += 2;
    }
    return true;
}

bool words_hex(struct words *words, struct text *bytes) {
    struct text digits = {0};
    bool is_quoted = words_at_quote(words);
    bool valid = !is_quoted || words_string(words, &digits);
    while (!is_quoted && !words_at_end(words)) {
        struct words ahead = *words;
        if (words_accept(&ahead, "within") || words_accept(&ahead, "or")) break;
        if (digits.size) text_add(&digits, " ");
        if (!take_continuation(words)) take_as_typed(words, &digits);
    }
    valid = valid && decode_hex(words, &digits, bytes);
    text_free(&digits);
    return valid;
}

/* "50ms" and "50 ms" both come out as the former. Gives the start of it as it was typed. */
static const char *take_quantity(struct words *words, char quantity[2 * WORD_SIZE]) {
    skip_blanks(words);
    const char *typed = words->at;
    words_take(words, quantity);
    size_t length = strlen(quantity);
    struct words ahead = *words;
    char unit[WORD_SIZE];
    words_take(&ahead, unit);
    if (strspn(quantity, "0123456789.") == length && isalpha((unsigned char)unit[0]))
        words_take(words, quantity + length);
    return typed;
}

static bool refuse_quantity(struct words *words, const char *expected, const char *typed) {
    int length = (int)smaller(words->at - typed, WORD_SIZE);
    if (!length) return words_fail(words, "expected %s", expected);
    return words_fail(words, "expected %s, not '%.*s'", expected, length, typed);
}

/* Saturates above every limit and below any overflow. Returns what follows the digits. */
static const char *read_digits(const char *string, int64_t *number) {
    for (*number = 0; isdigit((unsigned char)*string); string++)
        if (*number <= INT32_MAX) *number = *number * 10 + (*string - '0');
    if (*number > INT32_MAX) *number = INT32_MAX;
    return string;
}

bool words_count(struct words *words, int64_t *count) {
    char word[WORD_SIZE];
    words_take(words, word);
    if (!*read_digits(word, count) && *count > 0) return true;
    return words_fail(words, "expected a count of 1 or more, or 'forever', not '%s'", word);
}

bool words_size(struct words *words, int64_t *byte_count) {
    static const struct {
        const char *name;
        int shift;
    } units[] = {{"", 0},     {"b", 0},   {"byte", 0}, {"bytes", 0}, {"kb", 10},
                 {"kib", 10}, {"mb", 20}, {"mib", 20}, {"gb", 30},   {"gib", 30}};
    char quantity[2 * WORD_SIZE];
    const char *typed = take_quantity(words, quantity);
    const char *unit = read_digits(quantity, byte_count);
    int64_t billionths = 0;
    if (*unit == '.' && isdigit((unsigned char)unit[1]))
        for (int64_t place = 100000000; isdigit((unsigned char)*++unit); place /= 10)
            billionths += (*unit - '0') * place;
    for (size_t index = 0; index < COUNT_OF(units); index++) {
        int shift = units[index].shift;
        if (strcmp(unit, units[index].name) != 0 || (billionths && !shift)) continue;
        *byte_count = (*byte_count << shift) + (billionths << shift) / 1000000000;
        if (*byte_count == 0) break;
        return *byte_count <= SCRIPT_BYTE_LIMIT || words_fail(words, "a size may be at most 1 GB");
    }
    return refuse_quantity(
        words,
        "\"text\" in straight double quotes, or a size: 1 or more whole bytes, or KB, MB or GB",
        typed);
}

bool words_duration(struct words *words, int64_t *duration_ms) {
    char quantity[2 * WORD_SIZE];
    const char *typed = take_quantity(words, quantity);
    return parse_duration_ms(quantity, duration_ms) ||
           refuse_quantity(words, "a duration with its unit: ms, s or min", typed);
}

bool words_finish_line(struct words *words) {
    char word[WORD_SIZE];
    words_take(words, word);
    return !word[0] || words_fail(words, "unexpected '%s': a line holds one step", word);
}

bool words_claim_once(struct words *words, int *line, const char *what) {
    if (*line) return words_fail(words, "line %d already has %s", *line, what);
    *line = words->line;
    return true;
}
