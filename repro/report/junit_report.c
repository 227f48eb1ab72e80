#include "report/report.h"

#include <inttypes.h>

static void write_message(struct text *out, const char *element, const struct details *details) {
    const char *diagnosis = diagnosis_name(details->finding.diagnosis);
    text_format(out, "      <%s message=\"%s%s", element, diagnosis ? diagnosis : "",
                diagnosis ? ": " : "");
    text_add_escaped(out, ESCAPE_XML, details->finding.summary);
    text_add(out, "\"");
}

static void write_outcome(struct text *out, const struct result *result) {
    const char *diagnosis = diagnosis_name(diagnosis_of(result));
    if (result->verdict == VERDICT_SKIP && result->details) {
        write_message(out, "skipped", result->details);
        text_add(out, "/>\n");
    } else if (result->verdict == VERDICT_FAIL && result->details) {
        write_message(out, "failure", result->details);
        text_format(out, " type=\"%s\">\n", diagnosis ? diagnosis : "missed");
        write_details(result->details, ESCAPE_XML, out);
        text_add(out, "      </failure>\n");
    } else if (diagnosis) {
        text_format(out, "      <system-out>caught: %s</system-out>\n", diagnosis);
    } else if (result->remark.size) {
        text_add(out, "      <system-out>");
        text_add_escaped(out, ESCAPE_XML, result->remark.data);
        text_add(out, "</system-out>\n");
    }
}

static void write_case(struct text *out, const struct result *result) {
    bool has_content = result->details || result->remark.size;
    text_add(out, "    <testcase classname=\"rouse-repro.");
    text_add_escaped(out, ESCAPE_XML, result->backend);
    text_add(out, "\" name=\"");
    text_add_escaped(out, ESCAPE_XML, result->name);
    if (result->round > 1) text_format(out, " (round %" PRId64 ")", result->round);
    text_format(out, "\" time=\"%.3f\"%s>\n", (double)result->elapsed_ms / 1000,
                has_content ? "" : "/");
    if (!has_content) return;
    write_outcome(out, result);
    text_add(out, "    </testcase>\n");
}

static void write_counts(struct text *out, const char *opening, const struct results *results) {
    text_format(out,
                "%s name=\"rouse-repro\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" time=\"%.3f\"",
                opening, results->count, count_verdicts(results, VERDICT_FAIL),
                (double)results->elapsed_ms / 1000);
}

void report_junit(const struct results *results, struct text *out) {
    text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    write_counts(out, "<testsuites", results); /* Jenkins's schema allows no `skipped` here */
    write_counts(out, ">\n  <testsuite", results);
    text_format(out, " skipped=\"%zu\">\n", count_verdicts(results, VERDICT_SKIP));
    text_format(out, "    <properties><property name=\"platform\" value=\"%s\"/></properties>\n",
                results->platform);
    for (size_t index = 0; index < results->count; index++)
        write_case(out, &results->items[index]);
    if (results->notes.size || results->likely_cause.summary[0]) {
        text_add(out, "    <system-out>\n");
        write_closing_words(results, "", ESCAPE_XML, out);
        text_add(out, "    </system-out>\n");
    }
    text_add(out, "  </testsuite>\n</testsuites>\n");
}
