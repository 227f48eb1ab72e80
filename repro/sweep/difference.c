#include "sweep/difference.h"

#include "base/plural.h"
#include "sweep/lines.h"
#include "sweep/recording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One part of the result, and for stdout what is known of its text. */
struct comparison {
    const struct digest *digest;
    const struct digest *healthy[BASELINE_LIMIT];
    size_t healthy_count;
    const struct text *output;
    const struct text *healthy_output;
    size_t field; /* the first that is wrong, or SIZE_MAX */
};

/* Where the word that is field `index` starts, or NULL if the text stops short of it. */
static const char *find_word(const struct text *text, size_t index) {
    struct digester digester = {0};
    size_t at = 0;
    while (at < text->size && (digester.digest.count < index || !digester.word.size))
        digester_feed(&digester, text->data + at++, 1);
    bool is_found = digester.digest.count == index && digester.word.size;
    free(digester.digest.fields);
    return is_found ? text->data + at - 1 : NULL;
}

static bool word_is_cut_short(const struct comparison *pair) {
    if (pair->field >= pair->digest->head_count) return false;
    size_t size = pair->digest->fields[pair->field].size;
    if (size >= pair->healthy[0]->fields[pair->field].size) return false;
    const char *word = find_word(pair->output, pair->field);
    const char *whole = find_word(pair->healthy_output, pair->field);
    return !word || !whole || strncmp(word, whole, size) == 0;
}

/* A retry that repeats a part puts it inside a word, which still has all its own letters. */
static bool word_has_grown(const struct comparison *pair) {
    if (pair->field >= pair->digest->head_count) return false;
    const struct field *field = &pair->digest->fields[pair->field];
    size_t size = pair->healthy[0]->fields[pair->field].size;
    const char *word = find_word(pair->output, pair->field);
    const char *whole = find_word(pair->healthy_output, pair->field);
    if (field->size <= size || !field->letters || !word || !whole) return false;
    size_t found = 0;
    for (size_t at = 0; at < field->size && word[at] && found < size; at++)
        found += word[at] == whole[found];
    return found == size;
}

static enum difference classify(const struct comparison *pair) {
    const struct digest *digest = pair->digest;
    const struct digest *healthy = pair->healthy[0];
    if (pair->field != SIZE_MAX && !digest->is_long && !healthy->is_long) {
        if (digest->count < healthy->count) return DIFFERENCE_LESS;
        if (digest->count == healthy->count)
            return word_is_cut_short(pair) ? DIFFERENCE_LESS
                   : word_has_grown(pair)  ? DIFFERENCE_MORE
                                           : DIFFERENCE_VALUES;
        if (holds_healthy_fields(digest, pair->healthy, pair->healthy_count))
            return DIFFERENCE_MORE;
    }
    if (digest->size == healthy->size) return DIFFERENCE_VALUES;
    return digest->size < healthy->size ? DIFFERENCE_LESS : DIFFERENCE_MORE;
}

static void quote_wrong_line(const struct comparison *pair, struct text *lines) {
    size_t number = 1;
    for (size_t index = 0; index < pair->field; index++)
        number += !pair->digest->fields[index].is_word && pair->digest->fields[index].hash == '\n';
    struct text got = {0};
    struct text wanted = {0};
    bool has_got = quote_line(pair->output, number, &got);
    bool has_wanted = quote_line(pair->healthy_output, number, &wanted);
    /* In a long line, or past what was captured, the quotes may not reach the difference. */
    if (strcmp(text_string(&got), text_string(&wanted)) == 0)
        text_format(lines, "the first difference is in line %zu\n", number);
    else
        text_format(lines, "line %zu is %s, and in a healthy run %s\n", number,
                    has_got ? got.data : "missing", has_wanted ? wanted.data : "there is none");
    text_free(&got);
    text_free(&wanted);
}

enum difference describe_difference(const struct baseline *baseline, const struct outcome *outcome,
                                    const struct text *output, const struct text *healthy_output,
                                    struct text *lines) {
    static const char *const phrases[] = {[DIFFERENCE_LESS] = "lacks a part",
                                          [DIFFERENCE_MORE] = "has something extra",
                                          [DIFFERENCE_VALUES] = "has other values"};
    struct unlike_part part = {0};
    if (baseline_compare(baseline, outcome, &part) == LIKENESS_SAME) return DIFFERENCE_NONE;
    bool is_stdout = !*part.healthy->name;
    const char *name = is_stdout ? "stdout" : part.healthy->name;
    if (!part.digest) {
        text_format(lines, "%s is missing\n", name);
        return DIFFERENCE_LESS;
    }
    struct comparison pair = {.digest = part.digest,
                              .healthy = {&part.healthy->digest},
                              .output = output,
                              .healthy_output = healthy_output,
                              .field = SIZE_MAX};
    for (; is_stdout && pair.healthy_count < baseline->count; pair.healthy_count++)
        pair.healthy[pair.healthy_count] = &baseline->samples[pair.healthy_count].parts[0].digest;
    if (is_stdout && is_plain_text(text_string(healthy_output), healthy_output->size))
        pair.field = first_unlike_field(pair.digest, pair.healthy, pair.healthy_count);
    enum difference difference = classify(&pair);
    text_format(lines, "%s %s: it has %" PRId64 " byte%s, and in a healthy run %" PRId64 "\n", name,
                phrases[difference], part.digest->size, plural(part.digest->size),
                part.healthy->digest.size);
    if (pair.field != SIZE_MAX) quote_wrong_line(&pair, lines);
    return difference;
}
