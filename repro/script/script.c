#include "script/script.h"

#include "common/files.h"
#include "script/relay_steps.h"
#include "script/wants.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

struct parser {
    struct words words;
    const char *path; /* of the script, or NULL */
    struct script *first;
    struct script *script; /* the part being read */
    int part_count;
    struct want_lines want_lines;
    struct open_repeat {
        size_t step;
        int64_t passes; /* of its body, counting the repeats around it */
        int64_t bytes_before;
    } repeats[SCRIPT_DEPTH_LIMIT];
    size_t depth;
    int64_t steps_played;
    size_t file_bytes;
    /* These three lines are those of the present part. */
    int tls_line;
    int half_close_line;
    int last_line; /* of the step after which nothing can be played */
};

static const struct {
    const char *name;
    enum step_kind kind;
} keywords[] = {{"send", STEP_SEND},
                {"expect", STEP_EXPECT},
                {"echo", STEP_ECHO},
                {"tls", STEP_TLS},
                {"pause", STEP_PAUSE},
                {"settle", STEP_SETTLE},
                {"stop-reading", STEP_STOP_READING},
                {"start-reading", STEP_START_READING},
                {"half-close", STEP_HALF_CLOSE},
                {"close", STEP_CLOSE},
                {"reset", STEP_RESET},
                {"stall", STEP_STALL},
                {"relay", STEP_RELAY},
                {"latency", STEP_LATENCY},
                {"rate", STEP_RATE},
                {"slice", STEP_SLICE},
                {"repeat", STEP_REPEAT},
                {"end", STEP_END}};

static bool is_absolute(const char *path) {
    return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':');
}

/* A name is taken from the script's folder, so that a script and its files can move together. */
static bool read_file(struct parser *parser, const char *name, struct text *content) {
    struct words *words = &parser->words;
    if (!parser->path) return words_fail(words, "only a script in a file can 'send file'");
    size_t folder_size =
        is_absolute(name) ? 0 : (size_t)(file_name_of(parser->path) - parser->path);
    struct text path = {0};
    text_append(&path, parser->path, folder_size);
    text_add(&path, name);
    int status = file_read(path.data, SCRIPT_FILE_LIMIT - parser->file_bytes, content);
    if (status)
        (void)words_fail(words, "cannot read the file %.120s: %s", path.data, uv_strerror(status));
    text_free(&path);
    parser->file_bytes += content->size;
    return !status && (parser->file_bytes <= SCRIPT_FILE_LIMIT ||
                       words_fail(words, "the files add up to more than 64 MB"));
}

static bool parse_file(struct parser *parser, struct text *content) {
    struct text name = {0};
    bool valid = words_path(&parser->words, &name) && read_file(parser, name.data, content);
    text_free(&name);
    return valid && (content->size || words_fail(&parser->words, "the file is empty"));
}

static bool parse_data(struct parser *parser, struct step *step) {
    struct words *words = &parser->words;
    bool valid;
    if (words_accept(words, "hex"))
        valid = words_hex(words, &step->text);
    else if (step->kind == STEP_SEND && words_accept(words, "file"))
        valid = parse_file(parser, &step->text);
    else if (words_at_quote(words))
        valid = words_string(words, &step->text);
    else
        return words_size(words, &step->amount);
    if (!valid) return false;
    step->amount = (int64_t)step->text.size;
    if (step->kind == STEP_EXPECT && step->amount > SCRIPT_EXPECT_LIMIT)
        return words_fail(words, "'expect' takes at most %d bytes of text", SCRIPT_EXPECT_LIMIT);
    return step->amount > 0 || words_fail(words, "the text is empty");
}

static bool parse_expect(struct parser *parser, struct step *step) {
    struct words *words = &parser->words;
    if (words_accept(words, "eof"))
        step->kind = STEP_EXPECT_EOF;
    else if (words_accept(words, "request"))
        step->kind = STEP_EXPECT_REQUEST;
    else if (!parse_data(parser, step))
        return false;
    step->allows_eof = step->kind == STEP_EXPECT && words_accept(words, "or");
    if (step->allows_eof && !words_accept(words, "eof"))
        return words_fail(words, "only 'eof' can follow 'or'");
    if (!words_accept(words, "within")) return true;
    if (!words_duration(words, &step->within_ms)) return false;
    return (step->within_ms > 0 && step->within_ms <= SCRIPT_PAUSE_LIMIT_MS) ||
           words_fail(words, "'within' takes from 1 ms to 10 minutes");
}

static bool parse_tls(struct words *words, struct step *step) {
    step->amount = words_accept(words, "1.2") ? 12 : 13;
    if (step->amount == 13) (void)words_accept(words, "1.3");
    return words_at_end(words) || words_fail(words, "'tls' takes 1.2, 1.3 or nothing");
}

static bool parse_operands(struct parser *parser, struct step *step) {
    struct words *words = &parser->words;
    if (step->kind == STEP_SEND) return parse_data(parser, step);
    if (step->kind == STEP_EXPECT) return parse_expect(parser, step);
    if (step_is_for_relay(step)) return relay_step_parse(words, step);
    if (step->kind == STEP_TLS) return parse_tls(words, step);
    if (step->kind == STEP_PAUSE) return words_duration(words, &step->amount);
    if (step->kind == STEP_HALF_CLOSE || step->kind == STEP_CLOSE)
        step->skips_notify = words_accept(words, "no-notify");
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
    if (!parser->half_close_line) parser->script->implied_want = implied;
}

static bool close_repeat(struct parser *parser) {
    if (!parser->depth) return words_fail(&parser->words, "this 'end' has no 'repeat'");
    const struct open_repeat *repeat = &parser->repeats[--parser->depth];
    if (parser->script->input_steps > repeat->step)
        parser->script->input_steps = parser->script->step_count;
    if (parser->script->steps[repeat->step].amount) return true;
    mark_last(parser, WANT_TIMEOUT);
    for (size_t index = repeat->step; index < parser->script->step_count; index++)
        if (step_relays(&parser->script->steps[index])) return true;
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
    if ((kind == STEP_SEND || kind == STEP_ECHO || kind == STEP_TLS || step_relays(step)) &&
        parser->half_close_line)
        return words_fail(words, "cannot send after the half-close on line %d",
                          parser->half_close_line);
    parser->first->relays |= step_relays(step);
    if (step_is_expect(step) || kind == STEP_ECHO || kind == STEP_TLS || step_relays(step))
        parser->script->input_steps = parser->script->step_count;
    if ((kind == STEP_ECHO || kind == STEP_EXPECT_REQUEST) && !parser->want_lines.output)
        parser->first->wanted_output = OUTPUT_ANY;
    if (kind == STEP_REPEAT) return open_repeat(parser, step);
    if (kind == STEP_END) return close_repeat(parser);
    if (kind != STEP_HALF_CLOSE && kind != STEP_CLOSE && kind != STEP_RESET && kind != STEP_STALL &&
        kind != STEP_TLS)
        return true;
    if (parser->depth) return words_fail(words, "'%s' cannot be inside a repeat", name);
    if (kind == STEP_TLS) {
        parser->first->uses_tls = true;
        return words_claim_once(words, &parser->tls_line, "a 'tls'");
    }
    if (kind == STEP_HALF_CLOSE)
        return words_claim_once(words, &parser->half_close_line, "a half-close");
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

static bool finish_part(struct parser *parser) {
    struct script *script = parser->script;
    struct words *words = &parser->words;
    if (parser->depth) {
        words->line = script->steps[parser->repeats[parser->depth - 1].step].line;
        return words_fail(words, "this 'repeat' has no 'end'");
    }
    if (!script->step_count)
        return words_fail(words, "'next-connection' needs steps before and after it");
    struct step *last = &script->steps[script->step_count - 1];
    last->is_last = last->kind == STEP_RELAY;
    if (!parser->last_line && !parser->half_close_line) add_step(script, STEP_CLOSE, words->line);
    return relay_steps_check(words, script);
}

static bool begin_next_part(struct parser *parser) {
    if (!finish_part(parser)) return false;
    if (++parser->part_count > SCRIPT_PART_LIMIT)
        return words_fail(&parser->words, "a script may have parts for at most %d connections",
                          SCRIPT_PART_LIMIT);
    parser->script->next = allocate(1, sizeof *parser->script);
    parser->script = parser->script->next;
    parser->tls_line = parser->half_close_line = parser->last_line = 0;
    return true;
}

static bool parse_line(struct parser *parser) {
    struct words *words = &parser->words;
    char name[WORD_SIZE];
    words_take(words, name);
    if (!name[0]) return true;
    if (strcmp(name, "want") == 0)
        return wants_parse(words, parser->first, &parser->want_lines) && words_finish_line(words);
    if (strcmp(name, "next-connection") == 0)
        return words_finish_line(words) && begin_next_part(parser);
    for (size_t index = 0; index < COUNT_OF(keywords); index++) {
        if (strcmp(name, keywords[index].name) != 0) continue;
        struct step *step = add_step(parser->script, keywords[index].kind, words->line);
        return parse_operands(parser, step) && words_finish_line(words) &&
               check_limits(parser, step) && place_step(parser, step, name);
    }
    return words_fail(
        words,
        "unknown step '%s': use send, expect, echo, tls, pause, settle, stop-reading, "
        "start-reading, half-close, close, reset, stall, relay, latency, rate, slice, repeat, end, "
        "next-connection or want",
        name);
}

static bool finish(struct parser *parser) {
    if (!parser->first->step_count) {
        parser->words.line = 0;
        return words_fail(&parser->words, "the script has no steps");
    }
    return finish_part(parser) && wants_finish(&parser->words, parser->first, &parser->want_lines);
}

bool script_parse_file(struct script *script, const char *path, const char *source, size_t size,
                       struct script_error *error) {
    struct parser parser = {.path = path, .first = script, .script = script, .part_count = 1};
    *script = (struct script){0};
    bool valid = words_open(&parser.words, source, size, error);
    while (valid && words_next_line(&parser.words))
        valid = parse_line(&parser);
    if (valid && finish(&parser)) return true;
    script_free(script);
    return false;
}

bool script_parse(struct script *script, const char *source, size_t size,
                  struct script_error *error) {
    return script_parse_file(script, NULL, source, size, error);
}

const struct script *script_part(const struct script *script, int64_t index) {
    for (; index > 0 && script->next; index--)
        script = script->next;
    return script;
}

void script_free(struct script *script) {
    for (struct script *part = script, *next; part; part = next) {
        for (size_t index = 0; index < part->step_count; index++)
            text_free(&part->steps[index].text);
        free(part->steps);
        next = part->next;
        if (part != script) free(part);
    }
    for (size_t index = 0; index < script->phrase_count; index++)
        text_free(&script->phrases[index].text);
    free(script->phrases);
    text_free(&script->output);
    *script = (struct script){0};
}
