#include "sweep/likeness.h"

#include "base/clock.h"

struct samples {
    const struct digest *const *items;
    size_t count;
};

/* What the healthy runs have at one place. */
enum column { COLUMN_FIXED, COLUMN_ANY_WORD, COLUMN_OUT_OF_STEP };

bool digests_are_equal(const struct digest *one, const struct digest *other) {
    return one->size == other->size && one->head_hash == other->head_hash &&
           one->rest_hash == other->rest_hash;
}

/* Counts from the start or from the end. NULL where nothing is known. */
static const struct field *field_at(const struct digest *digest, size_t index, bool from_end) {
    if (!from_end) return index < digest->head_count ? &digest->fields[index] : NULL;
    size_t known = digest->is_long ? (digest->count - digest->head_count) / 2 : digest->count;
    return index < known ? &digest->fields[digest->count - 1 - index] : NULL;
}

static bool fields_are_equal(const struct field *one, const struct field *other) {
    return one->hash == other->hash && one->is_word == other->is_word;
}

static enum column column_at(struct samples healthy, size_t index, bool from_end) {
    const struct field *first = field_at(healthy.items[0], index, from_end);
    enum column column = COLUMN_FIXED;
    for (size_t sample = 0; sample < healthy.count; sample++) {
        const struct field *field = field_at(healthy.items[sample], index, from_end);
        if (!first || !field) return COLUMN_OUT_OF_STEP;
        if (fields_are_equal(field, first)) continue;
        if (!field->is_word || !first->is_word) return COLUMN_OUT_OF_STEP;
        column = COLUMN_ANY_WORD;
    }
    return column;
}

/* A word that varies can still be seen to be cut short. A random key always has one length, but a
   time may lose a zero or two at the end of its fraction. */
static int64_t least_word_size(struct samples healthy, size_t index) {
    enum { LONG_SIZE = 16, KEY_LETTERS = 4, NUMBER_SIZE = 6, LOST_ZEROS = 2 };
    int64_t least = INT64_MAX;
    int64_t most = 0;
    bool has_letters = false;
    for (size_t sample = 0; sample < healthy.count; sample++) {
        const struct field *field = &healthy.items[sample]->fields[index];
        least = smaller(least, field->size);
        most = larger(most, field->size);
        has_letters |= field->letters >= KEY_LETTERS;
    }
    if (least != most) return least >= LONG_SIZE ? least / 2 : 0;
    if (least >= LONG_SIZE && has_letters) return least;
    return least >= NUMBER_SIZE ? least - LOST_ZEROS : 0;
}

/* Whether the healthy outputs are one form with some words filled in. */
static bool share_a_form(struct samples healthy) {
    size_t count = healthy.items[0]->count;
    for (size_t sample = 0; sample < healthy.count; sample++) {
        const struct digest *digest = healthy.items[sample];
        if (digest->is_long || digest->is_binary || digest->count != count) return false;
        if (digest->size && !digest->fields) return false;
    }
    for (size_t index = 0; index < count; index++)
        if (column_at(healthy, index, false) == COLUMN_OUT_OF_STEP) return false;
    return true;
}

static enum likeness compare_with_form(const struct digest *digest, struct samples healthy) {
    const struct digest *first = healthy.items[0];
    if (digest->is_long || digest->count != first->count) return LIKENESS_OTHER;
    bool differs = false;
    bool may_drift = false;
    for (size_t index = 0; index < digest->count; index++) {
        const struct field *field = &digest->fields[index];
        const struct field *model = &first->fields[index];
        enum column column = column_at(healthy, index, false);
        may_drift |= column != COLUMN_FIXED;
        if (fields_are_equal(field, model)) continue;
        if (!field->is_word || !model->is_word) return LIKENESS_OTHER;
        may_drift |= field->has_digit && model->has_digit;
        differs |= column == COLUMN_FIXED || field->size < least_word_size(healthy, index);
    }
    if (!differs) return LIKENESS_SAME;
    return may_drift ? LIKENESS_NEAR : LIKENESS_OTHER;
}

/* Compares one end, for as far as the healthy outputs keep in step. */
static bool end_agrees(const struct digest *digest, struct samples healthy, bool from_end) {
    enum column column;
    for (size_t index = 0; (column = column_at(healthy, index, from_end)) != COLUMN_OUT_OF_STEP;
         index++) {
        const struct field *field = field_at(digest, index, from_end);
        if (!field) return digest->is_long || column != COLUMN_FIXED;
        if (column != COLUMN_FIXED && !field->is_word) return true;
        if (column == COLUMN_FIXED &&
            !fields_are_equal(field, field_at(healthy.items[0], index, from_end)))
            return false;
    }
    return true;
}

/* For outputs that are long, binary, or have a different number of words each time. */
static enum likeness compare_loosely(const struct digest *digest, struct samples healthy) {
    const struct digest *first = healthy.items[0];
    int64_t least = first->size;
    int64_t most = first->size;
    bool rest_is_fixed = first->is_long;
    bool is_text = digest->fields != NULL;
    for (size_t sample = 0; sample < healthy.count; sample++) {
        least = smaller(least, healthy.items[sample]->size);
        most = larger(most, healthy.items[sample]->size);
        rest_is_fixed &= healthy.items[sample]->rest_hash == first->rest_hash;
        is_text &= !healthy.items[sample]->is_binary;
    }
    if (digest->size * 4 < least) return LIKENESS_OTHER;
    int64_t slack = 2 * (most - least);
    bool fits = rest_is_fixed ? digest->rest_hash == first->rest_hash
                              : digest->size >= least - slack && digest->size <= most + slack;
    if (fits && is_text)
        fits = end_agrees(digest, healthy, false) && end_agrees(digest, healthy, true);
    return fits ? LIKENESS_SAME : LIKENESS_NEAR;
}

enum likeness likeness_of(const struct digest *digest, const struct digest *const *healthy,
                          size_t count) {
    const struct samples samples = {healthy, count};
    const struct digest *first = healthy[0];
    bool is_fixed = true;
    bool has_fixed_lines = !first->is_long;
    for (size_t sample = 0; sample < count; sample++) {
        if (digests_are_equal(digest, healthy[sample])) return LIKENESS_SAME;
        is_fixed &= digests_are_equal(first, healthy[sample]);
        has_fixed_lines &= first->lines_hash == healthy[sample]->lines_hash;
    }
    /* A program that fetches several things at once prints one that it had to retry later. */
    if (!digest->is_long && !first->is_long && digest->lines_hash == first->lines_hash)
        return LIKENESS_SAME;
    if (has_fixed_lines && !is_fixed) return LIKENESS_OTHER;
    bool is_empty = !digest->size && !digest->count;
    bool has_form = (digest->fields || is_empty) && share_a_form(samples);
    enum likeness likeness =
        has_form ? compare_with_form(digest, samples) : compare_loosely(digest, samples);
    if (!is_fixed) return likeness;
    /* Every byte counts in an output that never changed, though it may be about to. */
    if (!has_form) return digest->size == first->size ? LIKENESS_NEAR : LIKENESS_OTHER;
    return likeness == LIKENESS_NEAR ? LIKENESS_NEAR : LIKENESS_OTHER;
}

static bool fits_column(const struct field *field, struct samples healthy, size_t index) {
    if (fields_are_equal(field, &healthy.items[0]->fields[index])) return true;
    return column_at(healthy, index, false) == COLUMN_ANY_WORD && field->is_word &&
           field->size >= least_word_size(healthy, index);
}

size_t first_unlike_field(const struct digest *digest, const struct digest *const *healthy,
                          size_t count) {
    const struct samples samples = {healthy, count};
    size_t index = 0;
    for (; column_at(samples, index, false) != COLUMN_OUT_OF_STEP; index++)
        if (index == digest->head_count || !fits_column(&digest->fields[index], samples, index))
            return index;
    return index < digest->head_count && share_a_form(samples) ? index : SIZE_MAX;
}

bool holds_healthy_fields(const struct digest *digest, const struct digest *const *healthy,
                          size_t count) {
    const struct samples samples = {healthy, count};
    if (!share_a_form(samples)) return false;
    size_t found = 0;
    for (size_t index = 0; index < digest->head_count && found < healthy[0]->count; index++)
        found += fits_column(&digest->fields[index], samples, found);
    return found == healthy[0]->count;
}
