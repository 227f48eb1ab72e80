/* What the formats share. */
#include "report/report.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_LINE_LIMIT = 12, SHOWN_LINE_LENGTH = 200 };

size_t count_verdicts(const struct results *results, enum verdict verdict) {
    size_t count = 0;
    for (size_t index = 0; index < results->count; index++)
        count += results->items[index].verdict == verdict;
    return count;
}

const char *verdict_name(enum verdict verdict) {
    static const char *const names[VERDICT_COUNT] = {"pass", "fail", "skip"};
    return names[verdict];
}

enum diagnosis diagnosis_of(const struct result *result) {
    return result->details ? result->details->finding.diagnosis : DIAGNOSIS_NONE;
}

bool next_line(const char **rest, const char *end, const char **line, size_t *length) {
    if (*rest == end) return false;
    const char *line_end = memchr(*rest, '\n', (size_t)(end - *rest));
    *line = *rest;
    *length = (size_t)((line_end ? line_end : end) - *rest);
    *rest = line_end ? line_end + 1 : end;
    return true;
}

static void write_line(struct text *out, enum escape style, const char *label, const char *line) {
    if (!line || !*line) return;
    text_format(out, "    %-9s ", label);
    text_add_escaped(out, style, line);
    text_add(out, "\n");
}

/* `whole_size` counts what was never kept, too. */
static void write_lines(struct text *out, enum escape style, const char *label,
                        const struct text *text, int64_t whole_size) {
    const char *start = text_string(text);
    const char *rest = start;
    const char *line = NULL;
    size_t length = 0;
    for (int count = 0;
         count < SHOWN_LINE_LIMIT && next_line(&rest, start + text->size, &line, &length);
         count++) {
        bool is_cut = length > SHOWN_LINE_LENGTH;
        text_format(out, "    %-9s ", count ? "" : label);
        text_escape(out, style, line, is_cut ? SHOWN_LINE_LENGTH : length);
        text_add(out, is_cut ? "...\n" : "\n");
    }
    if (rest - start < whole_size)
        text_format(out, "    %-9s (and %" PRId64 " more bytes)\n", "",
                    whole_size - (rest - start));
}

static void write_possible(struct text *out, unsigned possible) {
    const char *separator = "    possible  ";
    for (int diagnosis = DIAGNOSIS_PEER_OPEN; diagnosis < DIAGNOSIS_UNDETERMINED; diagnosis++) {
        if (!(possible & POSSIBLY(diagnosis))) continue;
        text_format(out, "%s%s", separator, diagnosis_name((enum diagnosis)diagnosis));
        separator = ", ";
    }
    if (separator[0] == ',') text_add(out, "\n");
}

void write_details(const struct details *details, enum escape style, struct text *out) {
    write_possible(out, details->finding.possible);
    for (size_t index = 0; index < details->timeline.count; index++) {
        const struct moment *moment = &details->timeline.moments[index];
        text_format(out, "    %-9s %5" PRId64 " ms  ", index ? "" : "timeline", moment->at_ms);
        text_add_escaped(out, style, moment->what);
        text_add(out, "\n");
    }
    write_lines(out, style, "evidence", &details->evidence, 0);
    if (!details->output_is_copy)
        write_lines(out, style, "stdout", &details->output.head, details->output.size);
    write_lines(out, style, "stderr", &details->errors.head, details->errors.size);
    write_line(out, style, "fix", details->finding.fix);
    write_line(out, style, "replay", text_string(&details->replay));
}

const char *ending_name(enum ending ending) {
    static const char *const names[] = {
        [ENDING_HALF_CLOSE] = "half-close", [ENDING_CLOSE] = "close", [ENDING_RESET] = "reset"};
    return names[ending];
}

void write_closing_words(const struct results *results, const char *prefix, enum escape style,
                         struct text *out) {
    const struct finding *cause = &results->likely_cause;
    const char *rest = text_string(&results->notes);
    const char *end = rest + results->notes.size;
    const char *line = NULL;
    for (size_t length = 0; next_line(&rest, end, &line, &length);) {
        text_format(out, "%sNote: ", prefix);
        text_escape(out, style, line, length);
        text_add(out, "\n");
    }
    if (!cause->summary[0]) return;
    text_format(out, "%sLikely cause: %s: ", prefix, diagnosis_name(cause->diagnosis));
    text_add_escaped(out, style, cause->summary);
    text_format(out, "\n%sFix: ", prefix);
    text_add_escaped(out, style, cause->fix);
    text_add(out, "\n");
}
