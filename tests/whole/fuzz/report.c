/* Reports in which every piece of foreign text is the input. Jansson and Expat judge them, and none
   may gain or lose a case, an element or a directive. */
#include "fuzz.h"

#include <expat.h>
#include <jansson.h>
#include <stdio.h>

#include "report/report.h"

enum { CASES = 4 }; /* a failure, a skip, a control that was caught, and a pass with a remark */

/* Valid UTF-8 in lines, with none of the C0 or C1 controls that a terminal would obey. */
static void check_showable(const struct text *report) {
    json_t *as_string = json_stringn(report->data, report->size);
    CHECK(as_string);
    json_decref(as_string);
    const unsigned char *bytes = (const unsigned char *)report->data;
    for (size_t i = 0; i < report->size; i++) {
        CHECK(bytes[i] == '\n' || (bytes[i] >= ' ' && bytes[i] != 0x7F));
        CHECK(bytes[i] != 0xC2 || bytes[i + 1] >= 0xA0);
    }
}

static bool is_ascii(const struct text *text) {
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] & 0x80) return false;
    return true;
}

static void check_json(const struct text *report, const struct text *printed) {
    json_t *root =
        json_loadb(report->data, report->size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    const json_t *cases = json_object_get(root, "cases");
    CHECK(json_array_size(cases) == CASES);
    const json_t *output = json_object_get(json_array_get(cases, 0), "stdout");
    CHECK(json_is_string(output));
    if (is_ascii(printed))
        CHECK(json_string_length(output) == printed->size &&
              memcmp(json_string_value(output), text_string(printed), printed->size) == 0);
    json_decref(root);
}

static void count_element(void *count, const XML_Char *name, const XML_Char **attributes) {
    (void)name;
    for (++*(size_t *)count; *attributes; attributes += 2)
        ++*(size_t *)count;
}

static size_t count_elements_and_attributes(const struct text *report) {
    size_t count = 0;
    XML_Parser parser = XML_ParserCreate(NULL);
    CHECK(parser);
    XML_SetUserData(parser, &count);
    XML_SetStartElementHandler(parser, count_element);
    CHECK(XML_Parse(parser, report->data, (int)report->size, true) == XML_STATUS_OK);
    XML_ParserFree(parser);
    return count;
}

static bool starts_with(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0;
}

/* What follows the first '#' that no backslash escapes. */
static const char *directive_of(const char *line) {
    for (; *line && *line != '#'; line++)
        line += line[0] == '\\' && line[1];
    return line;
}

/* The values of its YAML blocks are in the form that YAML shares with JSON. */
static void check_yaml_line(const char *line) {
    if (strcmp(line, "  ---") == 0 || strcmp(line, "  ...") == 0) return;
    CHECK(strchr(line, ':'));
    json_t *value = json_loads(strchr(line, ':') + 1, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    CHECK(json_is_string(value));
    json_decref(value);
}

static void check_tap(struct text *report) {
    static const char *const starts[] = {"TAP version 13", "1..4",  "not ok 1 ",
                                         "ok 2 ",          "ok 3 ", "ok 4 "};
    size_t seen = 0;
    for (char *rest = report->data; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        if (starts_with(line, "  ")) {
            check_yaml_line(line);
        } else if (*line != '#') {
            CHECK(seen < COUNT_OF(starts) && starts_with(line, starts[seen++]));
            const char *directive = directive_of(line);
            CHECK(starts_with(line, "ok 2 ") ? starts_with(directive, "# SKIP") : !*directive);
        }
    }
    CHECK(seen == COUNT_OF(starts));
}

typedef struct {
    struct text text, json, junit, tap;
} reports;

static reports write_reports(const struct text *printed) {
    const char *string = text_string(printed);
    struct details details = {.finding = {.diagnosis = DIAGNOSIS_CRASHED, .fix = string},
                              .timeline.count = 1,
                              .evidence = *printed,
                              .replay = *printed,
                              .output = {*printed, (int64_t)printed->size},
                              .errors = {*printed, (int64_t)printed->size + 1}};
    struct moment *moment = details.timeline.moments;
    (void)snprintf(details.finding.summary, sizeof details.finding.summary, "%s", string);
    (void)snprintf(moment->what, sizeof moment->what, "%s", string);
    struct result items[CASES] = {{.verdict = VERDICT_FAIL},
                                  {.verdict = VERDICT_SKIP},
                                  {.verdict = VERDICT_PASS, .planted = DIAGNOSIS_CRASHED},
                                  {.verdict = VERDICT_PASS}};
    struct text remark = {0};
    text_format(&remark, "never empty %s", string);
    for (size_t i = 0; i < CASES; i++) {
        items[i].name = items[i].backend = string;
        items[i].details = i + 1 < CASES ? &details : NULL;
        items[i].remark = remark;
    }
    const struct results results = {.platform = "linux",
                                    .items = items,
                                    .count = CASES,
                                    .notes = remark,
                                    .likely_cause = details.finding};
    reports made = {0};
    report_text(&results, false, &made.text);
    report_json(&results, &made.json);
    report_junit(&results, &made.junit);
    report_tap(&results, &made.tap);
    text_free(&remark);
    return made;
}

static void check_showable_and_free(reports *made) {
    struct text *all[] = {&made->text, &made->json, &made->junit, &made->tap};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        check_showable(all[i]);
        text_free(all[i]);
    }
}

void fuzz_report(const char *data, size_t size) {
    static size_t usual_count;
    if (!usual_count) {
        reports harmless = write_reports(&(struct text){0});
        usual_count = count_elements_and_attributes(&harmless.junit);
        check_showable_and_free(&harmless);
    }
    struct text printed = {0}, tap_lines = {0};
    text_append(&printed, data, size);
    reports made = write_reports(&printed);
    check_json(&made.json, &printed);
    CHECK(count_elements_and_attributes(&made.junit) == usual_count);
    text_append(&tap_lines, made.tap.data, made.tap.size);
    check_tap(&tap_lines);
    check_showable_and_free(&made);
    text_free(&tap_lines);
    text_free(&printed);
}
