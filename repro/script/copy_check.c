#include "script/copy_check.h"

#include <string.h>

void copy_check_start(struct copy_check *check, const struct script *script) {
    *check = (struct copy_check){.cursor = {.script = script}, .parting_offset = -1};
    if (script->wanted_output != OUTPUT_TEXT) return;
    check->send = (struct step){.amount = (int64_t)script->output.size, .text = script->output};
    check->cursor.next = script->step_count;
}

/* How many bytes the current send still holds, after moving on to the next one if need be. */
static int64_t bytes_ahead(struct copy_check *check) {
    int64_t offset = check->facts.matched;
    bool parts = check->parting_offset >= 0 && check->cursor.script->wanted_output == OUTPUT_STREAM;
    if (parts && offset == check->parting_offset) {
        check->send = (struct step){.amount = NUMBERED_LINE_SIZE};
        check->done = 0;
        check->cursor.next = check->cursor.script->step_count;
    }
    while (check->done == check->send.amount) {
        const struct step *step = cursor_next(&check->cursor);
        if (!step) return 0;
        if (step->kind != STEP_SEND) continue;
        check->send = *step;
        check->done = 0;
    }
    int64_t ahead = check->send.amount - check->done;
    int64_t until_parting = parts ? check->parting_offset - offset : 0;
    return until_parting > 0 && until_parting < ahead ? until_parting : ahead;
}

static size_t at_most(size_t size, int64_t limit) {
    return (int64_t)size < limit ? size : (size_t)limit;
}

static void record_difference(struct copy_check *check, const char *data, size_t size) {
    struct copy_facts *facts = &check->facts;
    facts->differs = true;
    facts->got_size = at_most(size, COPY_SAMPLE_SIZE);
    memcpy(facts->got, data, facts->got_size);
    facts->wanted_size = at_most(COPY_SAMPLE_SIZE, bytes_ahead(check));
    step_bytes(&check->send, check->done, facts->matched, facts->wanted, facts->wanted_size);
}

void copy_check_feed(struct copy_check *check, const char *data, size_t size) {
    struct copy_facts *facts = &check->facts;
    facts->seen += (int64_t)size;
    if (check->cursor.script->wanted_output == OUTPUT_ANY) return;
    while (size > 0 && !facts->differs) {
        char wanted[4096];
        size_t count = at_most(at_most(size, sizeof wanted), bytes_ahead(check));
        step_bytes(&check->send, check->done, facts->matched, wanted, count);
        size_t same = memcmp(wanted, data, count) == 0 ? count : 0;
        while (same < count && wanted[same] == data[same])
            same++;
        facts->matched += (int64_t)same;
        check->done += (int64_t)same;
        data += same;
        size -= same;
        if (same < count || count == 0) record_difference(check, data, size);
    }
}
