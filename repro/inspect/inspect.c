#include "inspect/inspect.h"

#include "base/clock.h"
#include "inspect/inspection.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A short watch is enough to clear a healthy process, and too little to convict a slow one. */
enum { SHORT_WATCH_MS = 1000, LONG_WATCH_MS = 3000, SETTLING_MS = 300, DEAR_LOOK_MS = 100 };

struct watch {
    int id;
    struct scene first, last;
    /* A look can take seconds, and reads its counts last. So the watch runs from the end of one. */
    int64_t began_ms;
};

static bool parse_id(const char *word, int *id) {
    long long number = strspn(word, "0123456789") == strlen(word) ? strtoll(word, NULL, 10) : 0;
    *id = (int)number;
    return (number > 0 && number <= INT_MAX) ||
           complain("'inspect' needs the id of a process, not '%s'", word);
}

static bool look_first(struct watch *watch) {
    bool found = scene_take(&watch->first, watch->id);
    watch->began_ms = now_ms();
    return found;
}

static bool look_again(struct watch *watch, int64_t after_ms) {
    int id = watch->id;
    scene_free(&watch->last);
    uv_sleep((unsigned)larger(0, watch->began_ms + after_ms - now_ms()));
    if (!scene_take(&watch->last, id))
        return complain("process %d was there when the watch began", id);
    return scene_process(&watch->last, id)->started_ms ==
               scene_process(&watch->first, id)->started_ms ||
           complain("process %d has ended, and another has taken its id", id);
}

/* It was made, filled its queue or got its FIN after the watch began, and then fell quiet. */
static bool may_have_just_stuck(const struct inspection *inspection,
                                const struct subject *subject) {
    const struct tcp_socket *socket = subject->ours.socket;
    return subject->reason == REASON_MOVING && subject->quiet_ms > SETTLING_MS &&
           (socket->unsent > 0 || socket->unread > 0 || socket->state != STATE_ESTABLISHED ||
            !scene_same_socket(inspection->before, socket));
}

static bool watch_until_sure(struct watch *watch) {
    /* With thousands of connections, a look in between would cost more time than it could save. */
    if (watch->began_ms - watch->first.at_ms > DEAR_LOOK_MS)
        return look_again(watch, LONG_WATCH_MS);
    if (!look_again(watch, SHORT_WATCH_MS)) return false;
    struct inspection inspection;
    inspection_make(&inspection, &watch->first, &watch->last, watch->id);
    bool stuck = inspection.counts[STANDING_STUCK] > 0;
    bool start_over = false;
    for (size_t index = 0; index < inspection.subject_count && !stuck; index++)
        start_over |= may_have_just_stuck(&inspection, &inspection.subjects[index]);
    inspection_free(&inspection);
    if (start_over) {
        scene_free(&watch->first);
        watch->first = watch->last;
        watch->last = (struct scene){0};
        watch->began_ms = now_ms();
    }
    return !(stuck || start_over) || look_again(watch, LONG_WATCH_MS);
}

int inspect(const struct settings *settings, struct text *report, struct text *text) {
    struct watch watch = {0};
    int status = STATUS_WRONG_USE;
    if (parse_id(settings->operands[0], &watch.id) && look_first(&watch) &&
        (settings->watch_ms ? look_again(&watch, settings->watch_ms) : watch_until_sure(&watch))) {
        struct inspection inspection;
        inspection_make(&inspection, &watch.first, &watch.last, watch.id);
        inspection_text(&inspection, settings->full, text);
        if (settings->format == FORMAT_JSON)
            inspection_json(&inspection, report);
        else
            text_append(report, text->data, text->size);
        status = inspection.counts[STANDING_STUCK] ? STATUS_CASE_FAILED : STATUS_AS_EXPECTED;
        inspection_free(&inspection);
    }
    scene_free(&watch.first);
    scene_free(&watch.last);
    return status;
}
