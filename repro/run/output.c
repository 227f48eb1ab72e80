#include "run/output.h"

#include "base/clock.h"

#include <string.h>

enum { READING_LIMIT = 128 };

void output_keep(struct output *output, const char *data, size_t size) {
    if (output->kept.size < OUTPUT_KEPT_LIMIT) text_append(&output->kept, data, size);
}

void output_search(struct output *output, bool on_stderr, const char *data, size_t size) {
    for (size_t index = 0; index < output->script->phrase_count; index++) {
        const struct phrase *phrase = &output->script->phrases[index];
        struct search *search = &output->searches[index];
        if (phrase->on_stderr != on_stderr) continue;
        text_append(&search->tail, data, size);
        size_t at = 0;
        while (at + phrase->text.size <= search->tail.size) {
            bool is_here =
                memcmp(search->tail.data + at, phrase->text.data, phrase->text.size) == 0;
            search->count += is_here;
            at += is_here ? phrase->text.size : 1;
        }
        text_drop_front(&search->tail, at);
    }
}

/* The places in the output at which the next copy may start. */
struct readings {
    size_t starts[READING_LIMIT];
    size_t count;
};

static void add_reading(struct readings *readings, size_t start) {
    for (size_t index = 0; index < readings->count; index++)
        if (readings->starts[index] == start) return;
    if (readings->count < READING_LIMIT) readings->starts[readings->count++] = start;
}

static struct copy_facts compare(const struct text *kept, size_t start, const struct script *part) {
    struct copy_check check;
    copy_check_start(&check, part);
    copy_check_feed(&check, text_string(kept) + start, kept->size - start);
    return check.facts;
}

/* A copy may be absent, or end where it stops matching. But copies begin alike, so the match can
   run on into the next copy, and the last line end before that is a third place to try. */
static void add_readings_after(struct readings *readings, const struct text *kept, size_t start,
                               struct offered_copy copy) {
    int64_t matched = compare(kept, start, copy.part).matched;
    size_t end =
        start +
        (size_t)(copy.part->wanted_output == OUTPUT_STREAM ? smaller(matched, copy.size) : matched);
    add_reading(readings, end);
    while (end > start && kept->data[end - 1] != '\n')
        end--;
    add_reading(readings, end);
}

static bool fits_better(const struct copy_facts *one, const struct copy_facts *other) {
    if (one->differs != other->differs) return other->differs;
    return one->matched > other->matched;
}

struct copy_facts output_match(const struct output *output, const struct offered_copy *copies,
                               size_t count) {
    struct readings readings = {.count = 1};
    for (size_t copy = 0; copy + 1 < count; copy++)
        for (size_t index = readings.count; index-- > 0;)
            add_readings_after(&readings, &output->kept, readings.starts[index], copies[copy]);
    struct copy_facts best = {0};
    for (size_t index = 0; index < readings.count; index++) {
        struct copy_facts facts =
            compare(&output->kept, readings.starts[index], copies[count - 1].part);
        if (index == 0 || fits_better(&facts, &best)) best = facts;
    }
    return best;
}

void output_free(struct output *output) {
    text_free(&output->kept);
    for (size_t index = 0; index < COUNT_OF(output->searches); index++)
        text_free(&output->searches[index].tail);
}
