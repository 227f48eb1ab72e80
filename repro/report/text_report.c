/* For people: a table with a row for each case and a column for each back end, then each failure.
 */
#include "report/report.h"

#include <inttypes.h>
#include <string.h>

enum { COLUMN_LIMIT = 8, COLUMN_WIDTH = 8, NAME_WIDTH_LIMIT = 60 };

struct page {
    const struct results *results;
    bool colour;
    struct text *out;
};

struct table {
    bool of_controls;
    const char *columns[COLUMN_LIMIT];
    size_t column_count;
    size_t name_width;
};

static void paint(const struct page *page, enum verdict verdict, const char *word) {
    static const char *const colours[VERDICT_COUNT] = {"\033[32m", "\033[1;31m", "\033[33m"};
    text_format(page->out, "%s%s%s", page->colour ? colours[verdict] : "", word,
                page->colour ? "\033[0m" : "");
}

static void pad(const struct page *page, size_t used, size_t width) {
    text_format(page->out, "%*s", (int)(used < width ? width - used : 0) + 2, "");
}

static bool belongs(const struct table *table, const struct result *result) {
    return (result->planted != DIAGNOSIS_NONE || result->is_twin) == table->of_controls;
}

static struct table measure(const struct results *results, bool of_controls) {
    struct table table = {.of_controls = of_controls, .name_width = strlen("case")};
    for (size_t index = 0; index < results->count; index++) {
        const struct result *result = &results->items[index];
        if (!belongs(&table, result)) continue;
        size_t width = strlen(result->name);
        if (width > table.name_width && width <= NAME_WIDTH_LIMIT) table.name_width = width;
        if (index_of(result->backend, table.columns, table.column_count) < 0 &&
            table.column_count < COLUMN_LIMIT)
            table.columns[table.column_count++] = result->backend;
    }
    return table;
}

static size_t column_width(const char *backend) {
    return strlen(backend) > COLUMN_WIDTH ? strlen(backend) : COLUMN_WIDTH;
}

/* A failure says more than a skip, and a skip more than a pass. */
static const struct result *more_telling(const struct result *best, const struct result *other) {
    static const int weights[VERDICT_COUNT] = {[VERDICT_SKIP] = 1, [VERDICT_FAIL] = 2};
    return !best || weights[other->verdict] > weights[best->verdict] ? other : best;
}

/* Returns the width written. */
static size_t write_cell(const struct page *page, const struct result *row, size_t count,
                         const char *backend) {
    const struct result *best = NULL;
    size_t counts[VERDICT_COUNT] = {0};
    size_t rounds = 0;
    for (size_t index = 0; index < count; index++) {
        if (strcmp(row[index].backend, backend) != 0) continue;
        best = more_telling(best, &row[index]);
        counts[row[index].verdict]++;
        rounds++;
    }
    if (!best) {
        text_add(page->out, "-");
        return 1;
    }
    struct text cell = {0};
    text_add(&cell, best->verdict == VERDICT_FAIL ? "FAIL" : verdict_name(best->verdict));
    if (rounds > 1) text_format(&cell, " %zu/%zu", counts[best->verdict], rounds);
    paint(page, best->verdict, cell.data);
    size_t width = cell.size;
    text_free(&cell);
    return width;
}

static void write_remark(const struct page *page, const struct result *result) {
    const char *diagnosis = diagnosis_name(diagnosis_of(result));
    if (result->verdict == VERDICT_SKIP && result->details)
        text_add_escaped(page->out, ESCAPE_TERMINAL, result->details->finding.summary);
    else if (result->verdict == VERDICT_PASS && diagnosis_of(result) == DIAGNOSIS_UNDETERMINED)
        text_format(page->out, "caught: undetermined, possibly %s",
                    diagnosis_name(result->planted));
    else if (diagnosis)
        text_format(page->out, "%s%s", result->verdict == VERDICT_PASS ? "caught: " : "",
                    diagnosis);
    if (result->verdict == VERDICT_SKIP || !result->remark.size) return;
    if (diagnosis) text_add(page->out, "; ");
    text_add_escaped(page->out, ESCAPE_TERMINAL, result->remark.data);
}

static void end_line(struct text *out) {
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    text_add(out, "\n");
}

static void write_row(const struct page *page, const struct table *table, const struct result *row,
                      size_t count) {
    const struct result *best = row;
    for (size_t index = 1; index < count; index++)
        best = more_telling(best, &row[index]);
    text_add_escaped(page->out, ESCAPE_TERMINAL, row->name);
    pad(page, strlen(row->name), table->name_width);
    for (size_t column = 0; column < table->column_count; column++)
        pad(page, write_cell(page, row, count, table->columns[column]),
            column_width(table->columns[column]));
    write_remark(page, best);
    end_line(page->out);
}

static void write_table(const struct page *page, bool of_controls) {
    const struct results *results = page->results;
    struct table table = measure(results, of_controls);
    if (!table.column_count) return;
    text_format(page->out, "%-*s  ", (int)table.name_width, "case");
    for (size_t column = 0; column < table.column_count; column++) {
        text_add_escaped(page->out, ESCAPE_TERMINAL, table.columns[column]);
        pad(page, strlen(table.columns[column]), column_width(table.columns[column]));
    }
    end_line(page->out);
    for (size_t first = 0, end = 0; first < results->count; first = end) {
        const struct result *row = &results->items[first];
        while (end < results->count && strcmp(results->items[end].name, row->name) == 0)
            end++;
        if (belongs(&table, row)) write_row(page, &table, row, end - first);
    }
    text_add(page->out, "\n");
}

/* More rounds of a case that fail in the same way add nothing, and nor do more cases in which the
   program failed before the peer had done anything. */
static bool repeats(const struct result *result, const struct result *shown) {
    if (!shown || diagnosis_of(result) != diagnosis_of(shown)) return false;
    if (strcmp(result->name, shown->name) == 0 && strcmp(result->backend, shown->backend) == 0)
        return true;
    return result->details->timeline.count == 1 &&
           strcmp(result->details->finding.summary, shown->details->finding.summary) == 0;
}

/* Asking for controls alone is asking to see a diagnosis in full. */
static void write_failures(const struct page *page) {
    bool only_controls = measure(page->results, false).column_count == 0;
    const struct result *shown = NULL;
    for (size_t index = 0; index < page->results->count; index++) {
        const struct result *result = &page->results->items[index];
        bool is_failure = result->verdict == VERDICT_FAIL;
        bool is_caught = only_controls && result->verdict == VERDICT_PASS;
        if (!result->details || !(is_failure || is_caught) || repeats(result, shown)) continue;
        const char *diagnosis = diagnosis_name(diagnosis_of(result));
        paint(page, result->verdict, is_failure ? "FAIL " : "CAUGHT ");
        text_add_escaped(page->out, ESCAPE_TERMINAL, result->name);
        text_add(page->out, " (");
        text_add_escaped(page->out, ESCAPE_TERMINAL, result->backend);
        text_format(page->out, ")\n    %s: ", diagnosis ? diagnosis : "missed");
        text_add_escaped(page->out, ESCAPE_TERMINAL, result->details->finding.summary);
        text_add(page->out, "\n");
        write_details(result->details, ESCAPE_TERMINAL, page->out);
        text_add(page->out, "\n");
        shown = result;
    }
}

static void write_totals(const struct page *page) {
    const struct results *results = page->results;
    size_t counts[DIAGNOSIS_UNDETERMINED + 1] = {0};
    for (size_t index = 0; index < results->count; index++)
        counts[diagnosis_of(&results->items[index])] +=
            results->items[index].verdict == VERDICT_FAIL;
    text_format(page->out, "%zu passed, %zu failed", count_verdicts(results, VERDICT_PASS),
                count_verdicts(results, VERDICT_FAIL));
    const char *separator = " (";
    for (int diagnosis = DIAGNOSIS_PEER_OPEN; diagnosis <= DIAGNOSIS_UNDETERMINED; diagnosis++) {
        if (!counts[diagnosis]) continue;
        text_format(page->out, "%s%zu %s", separator, counts[diagnosis],
                    diagnosis_name((enum diagnosis)diagnosis));
        separator = ", ";
    }
    text_format(page->out, "%s, %zu skipped, on %s in %.1f s\n", separator[0] == ',' ? ")" : "",
                count_verdicts(results, VERDICT_SKIP), results->platform,
                (double)results->elapsed_ms / 1000);
}

void report_text(const struct results *results, bool colour, struct text *out) {
    const struct page page = {results, colour, out};
    write_table(&page, false);
    write_table(&page, true);
    write_failures(&page);
    write_totals(&page);
    write_closing_words(results, "", ESCAPE_TERMINAL, out);
}
