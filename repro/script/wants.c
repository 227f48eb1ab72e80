#include "script/wants.h"

#include <stdlib.h>

static bool parse_phrase(struct words *words, struct script *script, bool on_stderr) {
    if (!words_at_quote(words))
        return words_fail(words, "expected \"text\" in straight double quotes");
    if (script->phrase_count == SCRIPT_PHRASE_LIMIT)
        return words_fail(words, "a script may look for at most %d texts", SCRIPT_PHRASE_LIMIT);
    script->phrases = make_room(script->phrases, script->phrase_count, sizeof *script->phrases);
    struct phrase *phrase = &script->phrases[script->phrase_count++];
    *phrase = (struct phrase){.on_stderr = on_stderr};
    if (!words_string(words, &phrase->text)) return false;
    if (phrase->text.size > SCRIPT_EXPECT_LIMIT)
        return words_fail(words, "the text to look for may have at most %d bytes",
                          SCRIPT_EXPECT_LIMIT);
    return phrase->text.size || words_fail(words, "the text is empty");
}

static bool parse_output(struct words *words, struct script *script, struct want_lines *lines) {
    if (words_accept(words, "contains")) {
        if (!lines->output) script->wanted_output = OUTPUT_ANY;
        return parse_phrase(words, script, false);
    }
    if (!words_claim_once(words, &lines->output, "a 'want output'")) return false;
    script->wanted_output = words_at_quote(words) ? OUTPUT_TEXT : OUTPUT_ANY;
    if (words_at_quote(words)) return words_string(words, &script->output);
    return words_accept(words, "any") ||
           words_fail(words, "'want output' needs \"text\", 'contains \"text\"' or 'any'");
}

static bool parse_exit_status(struct words *words, struct script *script,
                              struct want_lines *lines) {
    char word[WORD_SIZE];
    char *end = NULL;
    words_take(words, word);
    script->exit_status = strtoll(word, &end, 10);
    if (end == word || *end || script->exit_status < 0 || script->exit_status > UINT32_MAX)
        return words_fail(words, "'want exit' needs an exit status, such as 0 or 28, not '%s'",
                          word);
    return words_claim_once(words, &lines->exit_status, "a 'want exit'");
}

static bool parse_timeout(struct words *words, struct script *script) {
    enum { SHORTEST_MS = 10 };
    if (words_at_end(words)) return true;
    if (!words_duration(words, &script->timeout_ms)) return false;
    return (script->timeout_ms >= SHORTEST_MS && script->timeout_ms <= SCRIPT_PAUSE_LIMIT_MS) ||
           words_fail(words, "a timeout must be from 10 ms to 10 minutes");
}

static bool parse_alternative(struct words *words, struct script *script,
                              struct want_lines *lines) {
    if (script->want == WANT_SUCCESS || !words_accept(words, "output") || !words_at_quote(words))
        return words_fail(words, "'or' joins 'failure' or a timeout's time with 'output \"text\"'");
    script->allows_success = true;
    return parse_output(words, script, lines);
}

bool wants_parse(struct words *words, struct script *script, struct want_lines *lines) {
    static const struct {
        const char *name;
        enum want want;
    } outcomes[] = {{"success", WANT_SUCCESS}, {"eof", WANT_SUCCESS},   {"failure", WANT_FAILURE},
                    {"error", WANT_FAILURE},   {"reset", WANT_FAILURE}, {"timeout", WANT_TIMEOUT}};
    if (words_accept(words, "output")) return parse_output(words, script, lines);
    if (words_accept(words, "exit")) return parse_exit_status(words, script, lines);
    if (words_accept(words, "stderr")) {
        (void)words_accept(words, "contains");
        return parse_phrase(words, script, true);
    }
    for (size_t index = 0; index < COUNT_OF(outcomes); index++) {
        if (!words_accept(words, outcomes[index].name)) continue;
        script->want = outcomes[index].want;
        return words_claim_once(words, &lines->outcome, "the outcome wanted") &&
               (script->want != WANT_TIMEOUT || parse_timeout(words, script)) &&
               (!words_accept(words, "or") || parse_alternative(words, script, lines));
    }
    return words_fail(words, "'want' needs success, failure, timeout, exit, output or stderr");
}

bool wants_finish(struct words *words, struct script *script, const struct want_lines *lines) {
    if (!lines->outcome) script->want = script_part(script, SCRIPT_PART_LIMIT)->implied_want;
    if (lines->exit_status && (script->exit_status == 0) != (script->want == WANT_SUCCESS)) {
        words->line = lines->exit_status;
        if (lines->outcome)
            return words_fail(words, "this exit status contradicts the outcome on line %d",
                              lines->outcome);
        script->want = script->exit_status ? WANT_FAILURE : WANT_SUCCESS;
    }
    for (struct script *part = script->next; part; part = part->next) {
        part->want = script->want;
        part->wanted_output = script->wanted_output;
        part->output = script->output;
    }
    return true;
}
