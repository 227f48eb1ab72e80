#include "report/report.h"

#include <inttypes.h>

static void write_field(struct text *out, const char *key, const char *value) {
    if (!value) return;
    text_format(out, "  %s: \"", key);
    text_add_escaped(out, ESCAPE_JSON, value);
    text_add(out, "\"\n");
}

/* The rest goes in comments, which every TAP reader passes through. */
static void write_comments(struct text *out, const struct details *details) {
    struct text lines = {0};
    write_details(details, ESCAPE_TERMINAL, &lines);
    const char *rest = text_string(&lines);
    const char *end = rest + lines.size;
    const char *line = NULL;
    for (size_t length = 0; next_line(&rest, end, &line, &length);)
        text_format(out, "#%.*s\n", (int)length, line);
    text_free(&lines);
}

static void write_case(struct text *out, const struct result *result, size_t number) {
    text_format(out, "%sok %zu - ", result->verdict == VERDICT_FAIL ? "not " : "", number);
    text_add_escaped(out, ESCAPE_TAP, result->name);
    text_add(out, " (");
    text_add_escaped(out, ESCAPE_TAP, result->backend);
    if (result->round > 1) text_format(out, ", round %" PRId64, result->round);
    text_add(out, result->verdict == VERDICT_SKIP ? ") # SKIP " : ")");
    if (result->verdict == VERDICT_SKIP && result->details)
        text_add_escaped(out, ESCAPE_TAP, result->details->finding.summary);
    text_add(out, "\n");
    if (result->remark.size && !result->details) {
        text_add(out, "# ");
        text_add_escaped(out, ESCAPE_TERMINAL, result->remark.data);
        text_add(out, "\n");
    }
    if (result->verdict == VERDICT_SKIP || !result->details) return;
    text_add(out, "  ---\n");
    write_field(out, "diagnosis", diagnosis_name(diagnosis_of(result)));
    write_field(out, "message", result->details->finding.summary);
    text_add(out, "  ...\n");
    if (result->verdict == VERDICT_FAIL) write_comments(out, result->details);
}

void report_tap(const struct results *results, struct text *out) {
    text_format(out, "TAP version 13\n1..%zu\n# platform: %s\n", results->count, results->platform);
    for (size_t index = 0; index < results->count; index++)
        write_case(out, &results->items[index], index + 1);
    write_closing_words(results, "# ", ESCAPE_TERMINAL, out);
}
