/* .peer scripts: one that is accepted keeps to the limits when it is played, and the way that a
   file was saved changes nothing. */
#include "fuzz.h"

#include "script/cursor.h"

enum { STEPS_WALKED = 2000 };

static void check_playing(const struct script *script) {
    CHECK(script->step_count > 0 && script->byte_count <= SCRIPT_BYTE_LIMIT);
    CHECK(script->pause_ms >= 0 && script->pause_ms <= SCRIPT_PAUSE_LIMIT_MS);
    struct cursor cursor = {.script = script};
    int64_t sent = 0, paused_ms = 0;
    for (int walked = 0; walked < STEPS_WALKED; walked++) {
        const struct step *step = cursor_next(&cursor);
        if (!step) {
            CHECK(sent == script->byte_count && paused_ms == script->pause_ms);
            return;
        }
        CHECK(step->amount >= 0);
        if (step->kind == STEP_PAUSE) paused_ms += step->amount;
        if (step->kind == STEP_EXPECT) CHECK(step->text.size <= SCRIPT_EXPECT_LIMIT);
        if (step->kind != STEP_SEND) continue;
        char last;
        CHECK(step->amount > 0);
        sent += step->amount;
        step_bytes(step, step->amount - 1, (sent - 1) % SCRIPT_BYTE_LIMIT, &last, 1);
    }
}

static bool is_same_text(const struct text *one, const struct text *other) {
    return one->size == other->size && memcmp(text_string(one), text_string(other), one->size) == 0;
}

static void check_same(const struct script *one, const struct script *other) {
    CHECK(one->step_count == other->step_count && one->want == other->want);
    CHECK(!one->next == !other->next && one->phrase_count == other->phrase_count);
    CHECK(one->timeout_ms == other->timeout_ms && one->exit_status == other->exit_status);
    for (size_t i = 0; i < one->phrase_count; i++)
        CHECK(is_same_text(&one->phrases[i].text, &other->phrases[i].text));
    CHECK(one->wanted_output == other->wanted_output && is_same_text(&one->output, &other->output));
    for (size_t i = 0; i < one->step_count; i++) {
        const struct step *step = &one->steps[i], *twin = &other->steps[i];
        CHECK(step->kind == twin->kind && step->line == twin->line && step->amount == twin->amount);
        CHECK(is_same_text(&step->text, &twin->text) && step->within_ms == twin->within_ms);
    }
}

/* With a byte order mark and CRLF. Gives the number of line ends. */
static int save_as_on_windows(struct text *saved, const char *data, size_t size) {
    static const char mark[] = "\xEF\xBB\xBF";
    if (size < strlen(mark) || memcmp(data, mark, strlen(mark)) != 0) text_add(saved, mark);
    int line_ends = 0;
    for (size_t i = 0; i < size; i++) {
        bool is_bare = data[i] == '\n' && (i == 0 || data[i - 1] != '\r');
        line_ends += is_bare || data[i] == '\r';
        if (is_bare) text_add(saved, "\r");
        text_append(saved, data + i, 1);
    }
    return line_ends;
}

void fuzz_script(const char *data, size_t size) {
    struct script script, twin;
    struct script_error error, twin_error;
    struct text saved = {0};
    int line_ends = save_as_on_windows(&saved, data, size);
    bool valid = script_parse(&script, data, size, &error);
    CHECK(script_parse(&twin, saved.data, saved.size, &twin_error) == valid);
    if (valid) {
        for (const struct script *part = &script, *other = &twin; part;
             part = part->next, other = other->next) {
            check_playing(part);
            check_same(part, other);
        }
    } else {
        CHECK(!script.steps && *error.cause && error.line >= 0 && error.line <= line_ends + 1);
        CHECK(error.line == twin_error.line && strcmp(error.cause, twin_error.cause) == 0);
    }
    script_free(&script);
    script_free(&twin);
    text_free(&saved);
}
