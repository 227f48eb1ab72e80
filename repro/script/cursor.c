#include "script/cursor.h"

#include <string.h>

const struct step *cursor_next(struct cursor *cursor) {
    while (cursor->next < cursor->script->step_count) {
        const struct step *step = &cursor->script->steps[cursor->next++];
        if (step->kind == STEP_REPEAT) {
            cursor->loops[cursor->depth].first = cursor->next;
            cursor->loops[cursor->depth++].passes_left = step->amount;
        } else if (step->kind == STEP_END) {
            int64_t *passes_left = &cursor->loops[cursor->depth - 1].passes_left;
            if (*passes_left == 0 || --*passes_left > 0)
                cursor->next = cursor->loops[cursor->depth - 1].first;
            else
                cursor->depth--;
        } else {
            return step;
        }
    }
    return NULL;
}

bool cursor_is_endless(const struct cursor *cursor) {
    return cursor->depth > 0 && cursor->loops[0].passes_left == 0;
}

static void numbered_lines(int64_t offset, char *bytes, size_t size) {
    while (size > 0) {
        char line[] = "rouse-repro offset 000000000000\n";
        size_t skip = (size_t)(offset % NUMBERED_LINE_SIZE);
        int64_t number = offset - (int64_t)skip;
        for (size_t digit = NUMBERED_LINE_SIZE - 2; number > 0; digit--, number /= 10)
            line[digit] = (char)('0' + number % 10);
        size_t count = size < NUMBERED_LINE_SIZE - skip ? size : NUMBERED_LINE_SIZE - skip;
        memcpy(bytes, line + skip, count);
        bytes += count;
        offset += (int64_t)count;
        size -= count;
    }
}

void step_bytes(const struct step *send, int64_t done, int64_t offset, char *bytes, size_t size) {
    if (send->text.size)
        memcpy(bytes, send->text.data + done, size);
    else
        numbered_lines(offset, bytes, size);
}
