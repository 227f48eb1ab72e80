#include "script/relay_steps.h"

static bool take_direction(struct words *words, struct step *step) {
    step->is_upstream = words_accept(words, "upstream");
    if (!step->is_upstream) (void)words_accept(words, "downstream");
    return true;
}

static bool take_delay(struct words *words, int64_t *delay_ms) {
    return words_duration(words, delay_ms) &&
           (*delay_ms <= SCRIPT_PAUSE_LIMIT_MS ||
            words_fail(words, "a delay may be at most 10 minutes"));
}

static bool take_size(struct words *words, struct step *step, const char *forms) {
    return words_size(words, &step->amount) || words_fail(words, "%s", forms);
}

static bool parse_relay(struct words *words, struct step *step) {
    if (words_accept(words, "all") || words_at_end(words)) return true;
    step->kind = STEP_RELAY_TURN;
    if (words_accept(words, "turn")) return true;
    step->kind = STEP_RELAY_REQUEST;
    if (words_accept(words, "request")) return true;
    step->kind = STEP_RELAY_BYTES;
    return take_size(words, step,
                     "'relay' takes nothing, 'turn', 'request', or a size from 1 byte to 1 GB") &&
           take_direction(words, step);
}

static bool parse_latency(struct words *words, struct step *step) {
    if (words_accept(words, "off")) return true;
    if (!take_delay(words, &step->amount)) return false;
    if (words_accept(words, "jitter") && !take_delay(words, &step->second_ms)) return false;
    return step->second_ms <= step->amount ||
           words_fail(words, "the jitter may be at most as long as the latency");
}

static bool parse_rate(struct words *words, struct step *step) {
    static const char forms[] = "'rate' takes 'off', or a size as in 'rate 64 KB per second'";
    if (words_accept(words, "off")) return true;
    return take_size(words, step, forms) &&
           (!words_accept(words, "per") || words_accept(words, "second") ||
            words_fail(words, "%s", forms));
}

static bool parse_slice(struct words *words, struct step *step) {
    if (words_accept(words, "off")) return true;
    step->second_ms = 1; /* with no gap, the reader would get the slices in one piece again */
    return take_size(words, step,
                     "'slice' takes 'off', or a size as in 'slice 10 bytes every 5ms'") &&
           (!words_accept(words, "every") || take_delay(words, &step->second_ms));
}

bool relay_step_parse(struct words *words, struct step *step) {
    switch (step->kind) {
    case STEP_LATENCY: return parse_latency(words, step) && take_direction(words, step);
    case STEP_RATE: return parse_rate(words, step) && take_direction(words, step);
    case STEP_SLICE: return parse_slice(words, step) && take_direction(words, step);
    default: return parse_relay(words, step);
    }
}

bool relay_steps_check(struct words *words, const struct script *part) {
    int idle_line = 0;
    bool relays = false;
    for (const struct step *step = part->steps; step < part->steps + part->step_count; step++) {
        relays |= step_relays(step);
        /* Inside a repeat, a relay in front of it also comes after it. */
        if (step_relays(step) || (step->kind == STEP_END && relays))
            idle_line = 0;
        else if (step_is_for_relay(step) && !idle_line)
            idle_line = step->line;
    }
    if (!idle_line) return true;
    words->line = idle_line;
    return words_fail(words, "this step slows only relayed bytes, and no 'relay' comes after it");
}
