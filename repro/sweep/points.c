#include "sweep/points.h"

#include "base/clock.h"
#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { MAIN_POINTS = 4 };

struct chooser {
    struct points points;
    int64_t limit;
    uint64_t random;
    bool is_seeded;
};

int point_compare(const struct point *one, const struct point *other) {
    if (one->connection != other->connection) return one->connection < other->connection ? -1 : 1;
    if (one->turn != other->turn) return one->turn < other->turn ? -1 : 1;
    return (one->offset > other->offset) - (one->offset < other->offset);
}

static bool is_full(const struct chooser *chooser) {
    return (int64_t)chooser->points.count >= chooser->limit;
}

static void add(struct chooser *chooser, const struct turn *turn, int64_t offset, int64_t size) {
    struct points *points = &chooser->points;
    const struct point point = {turn->connection, turn->number, offset};
    if (is_full(chooser) || offset < 0 || offset >= size) return;
    for (size_t index = 0; index < points->count; index++)
        if (point_compare(&points->items[index], &point) == 0) return;
    points->items = make_room(points->items, points->count, sizeof point);
    points->items[points->count++] = point;
}

static int64_t anywhere(struct chooser *chooser, const struct turn *turn) {
    int64_t high = random_below(&chooser->random, INT32_MAX);
    return (high << 31 | random_below(&chooser->random, INT32_MAX)) % turn->reply_size;
}

static int64_t main_offset(struct chooser *chooser, const struct turn *turn, size_t kind) {
    switch (kind % MAIN_POINTS) {
    case 0: return chooser->is_seeded ? anywhere(chooser, turn) : turn->reply_size / 2;
    case 1: return 0;
    case 2: return turn->reply_size - 1;
    default: return 1;
    }
}

/* Of each four, two lie near the start, where the headers are. */
static int64_t further_offset(struct chooser *chooser, const struct turn *turn, size_t round) {
    static const int64_t near_start[] = {32, 4,   64,  16,  128, 8,   256, 2,    96, 5,    48,
                                         24, 192, 512, 3,   12,  160, 384, 1024, 6,  2048, 80,
                                         20, 40,  320, 768, 10,  112, 224, 4096, 7,  16384};
    static const int64_t near_end[] = {2, 5, 16, 3, 64};
    size_t pass = round / 4;
    if (round % 4 == 1 && pass < turn->line_count) return turn->line_ends[pass];
    if (round % 4 == 3 && pass % 2 == 0 && pass / 2 < COUNT_OF(near_end))
        return turn->reply_size - near_end[pass / 2];
    if (round % 2) return anywhere(chooser, turn);
    size_t index = round / 2;
    if (index >= COUNT_OF(near_start)) return (int64_t)(index - COUNT_OF(near_start));
    int64_t offset = near_start[index];
    return chooser->is_seeded ? offset * 3 / 4 + random_below(&chooser->random, offset / 2 + 1)
                              : offset;
}

static void swap(const struct turn **one, const struct turn **other) {
    const struct turn *kept = *one;
    *one = *other;
    *other = kept;
}

/* If the points do not go round, the longest reply, the last and the first get theirs, and the
   others are drawn by lot. Returns how many turns have a reply. */
static size_t rank_turns(struct chooser *chooser, const struct recording *recording,
                         const struct turn **turns) {
    size_t count = 0;
    for (size_t index = 0; index < recording->count; index++)
        if (recording->turns[index].reply_size) turns[count++] = &recording->turns[index];
    if (count > 2) swap(&turns[1], &turns[count - 1]);
    for (size_t index = 2; index < count; index++)
        swap(&turns[index],
             &turns[index + (size_t)random_below(&chooser->random, (int64_t)(count - index))]);
    size_t longest = 0;
    for (size_t index = 0; index < count; index++)
        if (turns[index]->reply_size > turns[longest]->reply_size) longest = index;
    for (; longest > 0; longest--)
        swap(&turns[longest], &turns[longest - 1]);
    return count;
}

int64_t usual_point_count(const struct recording *recording) {
    enum { FURTHER_POINTS = 28, MOST_POINTS = 200 };
    int64_t count = FURTHER_POINTS;
    for (size_t index = 0; index < recording->count; index++)
        count += recording->turns[index].reply_size ? MAIN_POINTS : 0;
    return smaller(count, MOST_POINTS);
}

struct points points_in_replies(const struct recording *recording, int64_t limit, int64_t seed) {
    struct chooser chooser = {.random = (uint64_t)seed, .is_seeded = seed >= 0};
    const struct turn **turns = allocate(recording->count, sizeof *turns);
    size_t count = rank_turns(&chooser, recording, turns);
    for (size_t index = 0; index < count; index++)
        chooser.limit = smaller(chooser.limit + turns[index]->reply_size, limit);
    for (size_t round = 0; round < MAIN_POINTS; round++)
        for (size_t index = 0; index < count; index++)
            add(&chooser, turns[index], main_offset(&chooser, turns[index], round + index),
                turns[index]->reply_size);
    chooser.points.main_count = chooser.points.count;
    /* This ends, since the later rounds count through every offset. */
    for (size_t round = 0; !is_full(&chooser); round++)
        for (size_t index = 0; index < count; index++)
            add(&chooser, turns[index], further_offset(&chooser, turns[index], round),
                turns[index]->reply_size);
    free(turns);
    return chooser.points;
}

/* A small request fits into the socket's buffer, and then a server that does not read looks just
   like one that does not answer. Of those, only the first and any that get no reply are tried. */
struct points points_in_requests(const struct recording *recording, int64_t limit) {
    enum { LARGE = 65536 };
    struct chooser chooser = {.limit = limit};
    for (size_t index = 0; index < recording->count; index++) {
        const struct turn *turn = &recording->turns[index];
        if (turn->request_size < LARGE) continue;
        add(&chooser, turn, 0, turn->request_size);
        add(&chooser, turn, turn->request_size / 2, turn->request_size);
    }
    for (size_t index = 0; index < recording->count; index++) {
        const struct turn *turn = &recording->turns[index];
        if (!chooser.points.count || !turn->reply_size) add(&chooser, turn, 0, turn->request_size);
    }
    return chooser.points;
}

bool point_parse(struct point *point, const char *string) {
    enum { DIGIT_LIMIT = 15 };
    int64_t numbers[3];
    size_t count = 0;
    for (const char *at = string;; at++) {
        size_t digits = strspn(at, "0123456789");
        if (!digits || digits > DIGIT_LIMIT || count == COUNT_OF(numbers)) return false;
        numbers[count++] = strtoll(at, NULL, 10);
        at += digits;
        if (!*at) break;
        if (*at != ':') return false;
    }
    if (count < 2) return false;
    *point = (struct point){count == 3 ? numbers[0] : 1, numbers[count - 2], numbers[count - 1]};
    return point->connection > 0 && point->turn > 0;
}
