/* A replay text is words between commas, which no shell needs quoted:
 *
 *     windows,seed.7,shuffle.12,write.3.half.silence,connect.0.refuse,call.12.1.result */
#include "net/explore/plan.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/simulator.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const char *const rule_names[] = {"linux", "windows"};
static const char *const kind_names[] = {"write", "connect", "lookup", "call"};
static const char *const part_names[] = {"nothing", "one", "half", "most"};
static const char *const fate_names[] = {"", "delay", "end", "refuse", "silence"};
static const char *const moment_names[] = {"start", "waiting", "result"};

void rouse_plan_format(const run_plan *plan, char text[REPLAY_SIZE]) {
#define APPEND(...) (void)snprintf(text + strlen(text), REPLAY_SIZE - strlen(text), __VA_ARGS__)
    *text = '\0';
    APPEND("%s", rule_names[plan->has_windows_rules]);
    if (plan->seed) APPEND(",seed.%" PRIu64, plan->seed);
    if (plan->shuffle_seed) APPEND(",shuffle.%" PRIu64, plan->shuffle_seed);
    if (plan->draws)
        APPEND(",draw.%zu.%zu.%zu.%" PRIu64, plan->draws, plan->draw_span, plan->drawable,
               plan->draw_seed);
    for (size_t index = 0; index < plan->count; index++) {
        const disturbance *each = &plan->disturbances[index];
        APPEND(",%s.%zu", kind_names[each->kind], each->point);
        if (each->kind == POINT_WRITE) APPEND(".%s", part_names[each->target]);
        if (each->kind == POINT_CALL)
            APPEND(".%zu.%s", each->target, moment_names[each->effect]);
        else
            APPEND(".%s", fate_names[each->effect]);
    }
#undef APPEND
}

/* Each of these takes what it has read off the front of `*text`, and returns false if it is not
 * there. */

static bool take_word(const char **text, const char *word) {
    size_t length = 0;
    while (word[length] && tolower((unsigned char)(*text)[length]) == word[length])
        length++;
    if (!length || word[length]) return false;
    *text += length;
    return true;
}

static bool take_name(const char **text, const char *const *names, size_t count, size_t *index) {
    for (*index = 0; *index < count; ++*index)
        if (take_word(text, names[*index])) return true;
    return false;
}

static bool take_number(const char **text, uint64_t *number) {
    if (!take_word(text, ".") || !isdigit((unsigned char)**text)) return false;
    char *end;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return !errno;
}

static bool take_size(const char **text, size_t *size) {
    uint64_t number;
    if (!take_number(text, &number)) return false;
    *size = (size_t)number;
    return *size == number;
}

static bool take_disturbance(const char **text, disturbance *taken) {
    size_t kind, effect;
    if (!take_name(text, kind_names, POINT_KINDS, &kind)) return false;
    *taken = (disturbance){.kind = (point_kind)kind};
    bool is_whole = take_size(text, &taken->point);
    if (is_whole && kind == POINT_WRITE)
        is_whole = take_word(text, ".") && take_name(text, part_names, PARTS, &taken->target);
    if (is_whole && kind == POINT_CALL) is_whole = take_size(text, &taken->target);
    if (!is_whole || !take_word(text, ".")) return false;
    is_whole = kind == POINT_CALL ? take_name(text, moment_names, MOMENTS, &effect)
                                  : take_name(text, fate_names, COUNT_OF(fate_names), &effect);
    taken->effect = (unsigned)effect;
    return is_whole && (kind == POINT_CALL || kind == POINT_WRITE || effect >= FATE_REFUSE);
}

static bool take_item(const char **text, run_plan *plan) {
    if (take_word(text, "seed")) return take_number(text, &plan->seed);
    if (take_word(text, "shuffle")) return take_number(text, &plan->shuffle_seed);
    if (take_word(text, "draw"))
        return take_size(text, &plan->draws) && take_size(text, &plan->draw_span) &&
               take_size(text, &plan->drawable) && take_number(text, &plan->draw_seed) &&
               plan->draws <= MOST_AT_ONCE;
    return plan->count < MOST_AT_ONCE && take_disturbance(text, &plan->disturbances[plan->count++]);
}

int rouse_plan_parse(const char *text, run_plan *plan) {
    static const char blanks[] = " \t\r\n";
    *plan = (run_plan){0};
    const char *rest = text + strspn(text, blanks);
    (void)take_word(&rest, "rouse_replay="); /* as it is pasted from a failure */
    size_t rules;
    bool is_valid = take_name(&rest, rule_names, COUNT_OF(rule_names), &rules);
    plan->has_windows_rules = rules == 1;
    while (is_valid && take_word(&rest, ","))
        is_valid = take_item(&rest, plan);
    if (is_valid && !rest[strspn(rest, blanks)] && plan->count + plan->draws <= MOST_AT_ONCE)
        return 0;
    return rouse_fail(
        ROUSE_EINVAL,
        "rouse_explore: the replay text is not one that a failure gave: it goes wrong "
        "at character %zu",
        (size_t)(rest - text) + 1);
}
