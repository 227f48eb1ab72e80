#include "script/script.h"

#include "script/words.h"

#include <stdlib.h>
#include <string.h>

struct parser {
    struct words words;
    struct script *script;
    struct open_repeat {
        size_t step;
        int64_t passes; /* of its body, counting the repeats around it */
        int64_t bytes_before;
    } repeats[SCRIPT_DEPTH_LIMIT];
    size_t depth;
    int64_t steps_played;
    int half_close_line;
    int last_line; /* of the step after which nothing can be played */
    int want_line;
    int output_line;
    enum want implied_want;
};

static const struct {
    const char *name;
    enum step_kind kind;
} keywords[] = {{"send", STEP_SEND},
                {"expect", STEP_EXPECT},
                {"echo", STEP_ECHO},
                {"pause", STEP_PAUSE},
                {"settle", STEP_SETTLE},
                {"stop-reading", STEP_STOP_READING},
                {"start-reading", STEP_START_READING},
                {"half-close", STEP_HALF_CLOSE},
                {"close", STEP_CLOSE},
                {"reset", STEP_RESET},
                {"stall", STEP_STALL},
                {"repeat", STEP_REPEAT},
                {"end", STEP_END}};

static bool claim_once(struct words *words, int *line, const char *what) {
    if (*line) return words_fail(words, "line %d already has %s", *line, what);
    *line = words->line;
    return true;
}

static bool parse_want_output(struct parser *parser) {
    struct words *words = &parser->words;
    if (!claim_once(words, &parser->output_line, "a 'want output'")) return false;
    parser->script->wanted_output = words_at_quote(words) ? OUTPUT_TEXT : OUTPUT_ANY;
    if (words_at_quote(words)) return words_string(words, &parser->script->output);
    return words_accept(words, "any") || words_fail(words, "'want output' needs \"text\" or 'any'");
}

static bool parse_want(struct parser *parser) {
    static const struct {
        const char *name;
        enum want want;
    } outcomes[] = {{"success", WANT_SUCCESS}, {"eof", WANT_SUCCESS},   {"failure", WANT_FAILURE},
                    {"error", WANT_FAILURE},   {"reset", WANT_FAILURE}, {"timeout", WANT_TIMEOUT}};
    struct words *words = &parser->words;
    if (words_accept(words, "output")) return parse_want_output(parser);
    for (size_t index = 0; index < COUNT_OF(outcomes); index++) {
        if (!words_accept(words, outcomes[index].name)) continue;
        parser->script->want = outcomes[index].want;
        return claim_once(words, &parser->want_line, "the outcome wanted");
    }
    return words_fail(words, "'want' needs success, failure, timeout or output");
}

static bool parse_data(struct words *words, struct step *step) {
    if (!words_at_quote(words)) return words_size(words, &step->amount);
    if (!words_string(words, &step->text)) return false;
    step->amount = (int64_t)step->text.size;
    if (step->kind == STEP_EXPECT && step->amount > SCRIPT_EXPECT_LIMIT)
        return words_fail(words, "'expect' takes at most %d bytes of text", SCRIPT_EXPECT_LIMIT);
    return step->amount > 0 || words_fail(words, "the text is empty");
}

static bool parse_operands(struct words *words, struct step *step) {
    if (step->kind == STEP_EXPECT && words_accept(words, "eof")) step->kind = STEP_EXPECT_EOF;
    if (step->kind == STEP_SEND || step->kind == STEP_EXPECT) return parse_data(words, step);
    if (step->kind == STEP_PAUSE) return words_duration(words, &step->amount);
    if (step->kind != STEP_REPEAT || words_accept(words, "forever")) return true;
    if (!words_count(words, &step->amount)) return false;
    (void)words_accept(words, "times");
    return true;
}

static int64_t passes(const struct parser *parser) {
    return parser->depth ? parser->repeats[parser->depth - 1].passes : 1;
}

static bool check_limits(struct parser *parser, const struct step *step) {
    struct script *script = parser->script;
    struct words *words = &parser->words;
    parser->steps_played += passes(parser);
    if (parser->steps_played > SCRIPT_STEP_LIMIT)
        return words_fail(words, "the repeats add up to more than %d steps", SCRIPT_STEP_LIMIT);
    if (step->kind == STEP_SEND) script->byte_count += step->amount * passes(parser);
    if (script->byte_count > SCRIPT_BYTE_LIMIT)
        return words_fail(words, "the sends add up to more than 1 GB");
    if (step->kind != STEP_PAUSE) return true;
    if (step->amount > (SCRIPT_PAUSE_LIMIT_MS - script->pause_ms) / passes(parser))
        return words_fail(words, "the pauses add up to more than 10 minutes");
    script->pause_ms += step->amount * passes(parser);
    return true;
}

static bool open_repeat(struct parser *parser, const struct step *step) {
    if (parser->depth == SCRIPT_DEPTH_LIMIT)
        return words_fail(&parser->words, "repeats may nest at most %d deep", SCRIPT_DEPTH_LIMIT);
    if (!step->amount && parser->depth)
        return words_fail(&parser->words, "'repeat forever' cannot be inside another repeat");
    int64_t body_passes = passes(parser) * (step->amount ? step->amount : 1);
    parser->repeats[parser->depth++] = (struct open_repeat){
        parser->script->step_count - 1, body_passes, parser->script->byte_count};
    return true;
}

static void mark_last(struct parser *parser, enum want implied) {
    parser->last_line = parser->words.line;
    if (!parser->half_close_line) parser->implied_want = implied;
}

static bool close_repeat(struct parser *parser) {
    if (!parser->depth) return words_fail(&parser->words, "this 'end' has no 'repeat'");
    const struct open_repeat *repeat = &parser->repeats[--parser->depth];
    if (parser->script->input_steps > repeat->step)
        parser->script->input_steps = parser->script->step_count;
    if (parser->script->steps[repeat->step].amount) return true;
    mark_last(parser, WANT_TIMEOUT);
    return parser->script->byte_count > repeat->bytes_before ||
           words_fail(&parser->words, "'repeat forever' must send something; for silence, 'stall'");
}

/* Refuses a step that could never be played where it stands. */
static bool place_step(struct parser *parser, const struct step *step, const char *name) {
    struct words *words = &parser->words;
    enum step_kind kind = step->kind;
    if (parser->last_line)
        return words_fail(words, "'%s' is never reached: the script ends on line %d", name,
                          parser->last_line);
    if ((kind == STEP_SEND || kind == STEP_ECHO) && parser->half_close_line)
        return words_fail(words, "cannot send after the half-close on line %d",
                          parser->half_close_line);
    if (kind == STEP_EXPECT || kind == STEP_EXPECT_EOF || kind == STEP_ECHO)
        parser->script->input_steps = parser->script->step_count;
    if (kind == STEP_ECHO && !parser->output_line) parser->script->wanted_output = OUTPUT_ANY;
    if (kind == STEP_REPEAT) return open_repeat(parser, step);
    if (kind == STEP_END) return close_repeat(parser);
    if (kind != STEP_HALF_CLOSE && kind != STEP_CLOSE && kind != STEP_RESET && kind != STEP_STALL)
        return true;
    if (parser->depth) return words_fail(words, "'%s' cannot be inside a repeat", name);
    if (kind == STEP_HALF_CLOSE) return claim_once(words, &parser->half_close_line, "a half-close");
    if (kind == STEP_CLOSE)
        mark_last(parser, WANT_SUCCESS);
    else
        mark_last(parser, kind == STEP_RESET ? WANT_FAILURE : WANT_TIMEOUT);
    return true;
}

static struct step *add_step(struct script *script, enum step_kind kind, int line) {
    script->steps = make_room(script->steps, script->step_count, sizeof *script->steps);
    struct step *step = &script->steps[script->step_count++];
    *step = (struct step){.kind = kind, .line = line};
    return step;
}

static bool parse_line(struct parser *parser) {
    struct words *words = &parser->words;
    char name[WORD_SIZE];
    words_take(words, name);
    if (!name[0]) return true;
    if (strcmp(name, "want") == 0) return parse_want(parser) && words_finish_line(words);
    for (size_t index = 0; index < COUNT_OF(keywords); index++) {
        if (strcmp(name, keywords[index].name) != 0) continue;
        struct step *step = add_step(parser->script, keywords[index].kind, words->line);
        return parse_operands(words, step) && words_finish_line(words) &&
               check_limits(parser, step) && place_step(parser, step, name);
    }
    return words_fail(words,
                      "unknown step '%s': use send, expect, echo, pause, settle, stop-reading, "
                      "start-reading, half-close, close, reset, stall, repeat, end or want",
                      name);
}

static bool finish(struct parser *parser) {
    struct script *script = parser->script;
    struct words *words = &parser->words;
    if (parser->depth) {
        words->line = script->steps[parser->repeats[parser->depth - 1].step].line;
        return words_fail(words, "this 'repeat' has no 'end'");
    }
    if (!script->step_count) {
        words->line = 0;
        return words_fail(words, "the script has no steps");
    }
    if (!parser->last_line && !parser->half_close_line) add_step(script, STEP_CLOSE, words->line);
    if (!parser->want_line) script->want = parser->implied_want;
    return true;
}

bool script_parse(struct script *script, const char *source, size_t size,
                  struct script_error *error) {
    struct parser parser = {.script = script, .implied_want = WANT_SUCCESS};
    *script = (struct script){0};
    bool valid = words_open(&parser.words, source, size, error);
    while (valid && words_next_line(&parser.words))
        valid = parse_line(&parser);
    if (valid && finish(&parser)) return true;
    script_free(script);
    return false;
}

void script_free(struct script *script) {
    for (size_t index = 0; index < script->step_count; index++)
        text_free(&script->steps[index].text);
    free(script->steps);
    text_free(&script->output);
    *script = (struct script){0};
}
