#include "report/report.h"

#include <inttypes.h>
#include <string.h>

static void write_bytes(struct text *out, const char *prefix, const char *data, size_t size) {
    text_format(out, "%s\"", prefix);
    text_escape(out, ESCAPE_JSON, data, size);
    text_add(out, "\"");
}

static void write_field(struct text *out, const char *key, const char *value) {
    text_format(out, ", \"%s\": %s", key, value ? "" : "null");
    if (value) write_bytes(out, "", value, strlen(value));
}

static void write_capture(struct text *out, const char *key, const struct capture *capture) {
    text_format(out, ", \"%s_bytes\": %" PRId64 ", \"%s\": ", key, capture->size, key);
    write_bytes(out, "", text_string(&capture->head), capture->head.size);
}

static void write_lines(struct text *out, const char *key, const struct text *lines) {
    const char *start = text_string(lines);
    const char *line = NULL;
    size_t length = 0;
    text_format(out, ", \"%s\": [", key);
    for (const char *rest = start; next_line(&rest, start + lines->size, &line, &length);)
        write_bytes(out, line == start ? "" : ", ", line, length);
    text_add(out, "]");
}

static void write_lists(struct text *out, const struct details *details) {
    const char *separator = "";
    text_add(out, ", \"possible\": [");
    for (int diagnosis = DIAGNOSIS_PEER_OPEN; diagnosis < DIAGNOSIS_UNDETERMINED; diagnosis++) {
        if (!(details->finding.possible & POSSIBLY(diagnosis))) continue;
        text_format(out, "%s\"%s\"", separator, diagnosis_name((enum diagnosis)diagnosis));
        separator = ", ";
    }
    text_add(out, "], \"timeline\": [");
    for (size_t index = 0; index < details->timeline.count; index++) {
        const struct moment *moment = &details->timeline.moments[index];
        text_format(out, "%s{\"at_ms\": %" PRId64, index ? ", " : "", moment->at_ms);
        write_field(out, "event", moment->what);
        text_add(out, "}");
    }
    text_add(out, "]");
    write_lines(out, "evidence", &details->evidence);
}

static void write_connections(struct text *out, const struct result *result) {
    text_add(out, ", \"connections\": [");
    for (size_t index = 0; index < result->connection_count; index++) {
        const struct connection_record *record = &result->connections[index];
        text_format(out,
                    "%s{\"at_ms\": %" PRId64 ", \"sent\": %" PRId64 ", \"received\": %" PRId64
                    ", \"unused\": %s",
                    index ? ", " : "", record->at_ms, record->sent, record->received,
                    record->is_unused ? "true" : "false");
        write_field(out, "peer_ending", ending_name(record->peer_ending));
        write_field(out, "program_ending", ending_name(record->program_ending));
        text_add(out, "}");
    }
    text_add(out, "]");
}

static void write_spans(struct text *out, const struct result *result) {
    text_format(out, ", \"points\": %" PRId64 ", \"spans\": [", result->points);
    for (size_t index = 0; index < result->span_count; index++) {
        const struct span *span = &result->spans[index];
        text_format(out,
                    "%s{\"connection\": %" PRId64 ", \"turn\": %" PRId64 ", \"first\": %" PRId64
                    ", \"last\": %" PRId64 "}",
                    index ? ", " : "", span->connection, span->turn, span->first, span->last);
    }
    text_add(out, "]");
}

static void write_finding(struct text *out, const struct details *details) {
    const struct finding *finding = &details->finding;
    write_field(out, "summary", finding->summary);
    if (finding->diagnosis == DIAGNOSIS_DATA_LOST)
        text_format(out, ", \"offset\": %" PRId64, finding->offset);
    write_lists(out, details);
    write_field(out, "fix", finding->fix);
    write_field(out, "replay", text_string(&details->replay));
    write_capture(out, "stdout", &details->output);
    write_capture(out, "stderr", &details->errors);
}

static void write_case(struct text *out, const struct result *result) {
    write_bytes(out, "    {\"name\": ", result->name, strlen(result->name));
    write_field(out, "backend", result->backend);
    write_field(out, "verdict", verdict_name(result->verdict));
    write_field(out, "diagnosis", diagnosis_name(diagnosis_of(result)));
    text_format(out, ", \"elapsed_ms\": %" PRId64 ", \"round\": %" PRId64, result->elapsed_ms,
                result->round);
    if (result->seed >= 0) text_format(out, ", \"seed\": %" PRId64, result->seed);
    if (result->planted != DIAGNOSIS_NONE)
        write_field(out, "expected", diagnosis_name(result->planted));
    if (result->remark.size) write_field(out, "remark", result->remark.data);
    if (result->points) write_spans(out, result);
    if (result->connection_count) write_connections(out, result);
    if (result->details && result->verdict == VERDICT_SKIP)
        write_field(out, "reason", result->details->finding.summary);
    else if (result->details)
        write_finding(out, result->details);
    text_add(out, "}");
}

void report_json(const struct results *results, struct text *out) {
    text_add(out, "{\"format_version\": 1");
    write_field(out, "platform", results->platform);
    text_format(out, ", \"elapsed_ms\": %" PRId64 ",\n  \"passed\": %zu, \"failed\": %zu, ",
                results->elapsed_ms, count_verdicts(results, VERDICT_PASS),
                count_verdicts(results, VERDICT_FAIL));
    text_format(out, "\"skipped\": %zu,\n  \"cases\": [", count_verdicts(results, VERDICT_SKIP));
    for (size_t index = 0; index < results->count; index++) {
        text_add(out, index ? ",\n" : "\n");
        write_case(out, &results->items[index]);
    }
    text_add(out, "\n  ]");
    write_lines(out, "notes", &results->notes);
    const struct finding *cause = &results->likely_cause;
    if (cause->summary[0]) {
        write_bytes(out, ",\n  \"likely_cause\": {\"summary\": ", cause->summary,
                    strlen(cause->summary));
        write_field(out, "diagnosis", diagnosis_name(cause->diagnosis));
        write_field(out, "fix", cause->fix);
        text_add(out, "}");
    }
    text_add(out, "}\n");
}
