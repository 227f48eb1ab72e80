/* Where a sweep strikes. */
#include "sweep/points.h"
#include "harness.h"

#include <stdlib.h>

static bool has(const struct points *points, int64_t turn, int64_t offset) {
    const struct point wanted = {1, turn, offset};
    for (size_t index = 0; index < points->count; index++)
        if (point_compare(&points->items[index], &wanted) == 0) return true;
    return false;
}

/* Five replies, of 1, 10, 100, 1,000 and 10,000 bytes. */
static struct points choose(int64_t limit, int64_t seed) {
    struct turn turns[5];
    int64_t size = 1;
    for (int64_t index = 0; index < 5; index++, size *= 10)
        turns[index] = (struct turn){.connection = 1, .number = index + 1, .reply_size = size};
    const struct recording recording = {.turns = turns, .count = 5};
    return points_in_replies(&recording, limit ? limit : usual_point_count(&recording), seed);
}

PLAIN_CASE(every_turn_has_its_four_points_and_more_near_its_start) {
    struct points points = choose(0, -1);
    for (int64_t turn = 2, size = 10; turn <= 5; turn++, size *= 10)
        EXPECT_EQ(has(&points, turn, 0) && has(&points, turn, 1) && has(&points, turn, size / 2) &&
                      has(&points, turn, size - 1),
                  true);
    EXPECT_EQ(has(&points, 1, 0) && !has(&points, 1, 1), true);
    EXPECT_EQ(has(&points, 5, 4) && has(&points, 5, 32) && has(&points, 5, 64), true);
    free(points.items);
}

PLAIN_CASE(the_limit_holds_and_the_longest_reply_comes_first) {
    for (int64_t limit = 1; limit < 1000; limit *= 3) {
        struct points points = choose(limit, limit);
        EXPECT_EQ(points.count, (size_t)limit);
        EXPECT_EQ(points.items[0].turn, 5);
        free(points.items);
    }
}

PLAIN_CASE(a_seed_fixes_the_points_and_another_moves_them) {
    struct points points[] = {choose(0, 1), choose(0, 1), choose(0, 2)};
    size_t shared[3] = {0};
    for (size_t other = 1; other < 3; other++)
        for (size_t index = 0; index < points[0].count; index++)
            shared[other] +=
                has(&points[other], points[0].items[index].turn, points[0].items[index].offset);
    EXPECT_EQ(shared[1], points[0].count);
    EXPECT_EQ(shared[2] < points[0].count, true);
    for (size_t index = 0; index < 3; index++)
        free(points[index].items);
}

PLAIN_CASE(a_recording_stops_at_its_limits) {
    static const char block[1000] = "";
    struct recording recording = {.keeps_bytes = true};
    for (int64_t turn = 1; turn <= RECORDING_TURN_LIMIT + 5; turn++)
        (void)recording_add(&recording, 1, turn, REPLIES, block, sizeof block);
    EXPECT_EQ(recording.count, RECORDING_TURN_LIMIT);
    EXPECT_EQ(recording.lacks_turns, true);
    EXPECT_EQ(recording.byte_count <= RECORDING_BYTE_LIMIT + sizeof block, true);
    recording_free(&recording);
}
