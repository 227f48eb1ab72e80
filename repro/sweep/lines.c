#include "sweep/lines.h"

#include "report/report.h"

#include <string.h>

struct line {
    const char *start;
    size_t size;
    const char *rest;
    const char *end;
};

static struct line lines_of(const struct text *text) {
    return (struct line){.rest = text_string(text), .end = text_string(text) + text->size};
}

static bool advance(struct line *line) {
    return next_line(&line->rest, line->end, &line->start, &line->size);
}

static bool are_equal(const char *one, size_t one_size, const char *other, size_t other_size) {
    return one_size == other_size && memcmp(one, other, one_size) == 0;
}

bool quote_line(const struct text *text, size_t number, struct text *quoted) {
    enum { SHOWN_SIZE = 100 };
    struct line line = lines_of(text);
    while (number-- > 0)
        if (!advance(&line)) return false;
    text_add(quoted, "\"");
    text_append(quoted, line.start, line.size < SHOWN_SIZE ? line.size : SHOWN_SIZE);
    text_add(quoted, line.size > SHOWN_SIZE ? "...\"" : "\"");
    return true;
}

static bool holds_line(const struct text *text, const struct line *wanted) {
    for (struct line line = lines_of(text); advance(&line);)
        if (are_equal(line.start, line.size, wanted->start, wanted->size)) return true;
    return false;
}

/* The size of what stands in front of the line's last word. */
static size_t label_size(const struct line *line) {
    size_t size = line->size;
    while (size && !strchr(" \t=:", line->start[size - 1]))
        size--;
    return size;
}

static bool is_shifted(const struct line *line, const struct text *output,
                       const struct text *healthy) {
    enum { LEAST_ANSWER_SIZE = 3 }; /* a shorter word may be a count of errors */
    size_t label = label_size(line);
    if (!label || line->size - label < LEAST_ANSWER_SIZE || holds_line(healthy, line)) return false;
    bool answer_came_earlier = false;
    for (struct line model = lines_of(healthy); advance(&model);) {
        size_t model_label = label_size(&model);
        if (answer_came_earlier && are_equal(line->start, label, model.start, model_label))
            return true;
        answer_came_earlier |= are_equal(line->start + label, line->size - label,
                                         model.start + model_label, model.size - model_label) &&
                               !holds_line(output, &model);
    }
    return false;
}

bool has_shifted_answer(const struct text *output, const struct text *healthy) {
    for (struct line line = lines_of(output); advance(&line);)
        if (is_shifted(&line, output, healthy)) return true;
    return false;
}
