#include "cases/peers.h"

#include <string.h>

#define LET_IT_PARK "settle\npause 50ms\n"
#define PART "send 96 bytes\n"
#define BROKEN_FIRST PART LET_IT_PARK "reset\nnext-connection\n"
#define PARTS "repeat 3\n    send 96 bytes\n    settle\n    pause 20ms\nend\n" PART

static const struct fragment openings[] = {
    {"nothing", ""}, {"part", PART}, {"parts", PARTS}, {"megabyte", "send 1 MB\n"}};

static const struct fragment finales[] = {
    {"half-close", "half-close\nwant success\n"},
    {"close", "close\nwant success\n"},
    {"reset", "reset\nwant failure\n"},
    {"silence", "stall\nwant timeout\n"},
    {"drip", "repeat forever\n    send 1 byte\n    pause 20ms\nend\nwant timeout\n"},
    {"flood", "repeat forever\n    send 64 KB\nend\nwant timeout\n"}};

static const char *const timings[] = {"early", "with-data", "parked"};

static const struct fragment written_out[] = {
    {"trickle.half-close",
     "repeat 8\n    send 32 bytes\n    settle\n    pause 60ms\nend\nhalf-close\nwant success\n"},
    {"request.half-close", "expect \"\\n\"\npause 50ms\n" PART "half-close\nwant success\n"},
    {"part.cut-short", PART LET_IT_PARK "half-close\nwant failure\n"},
    {"long-pause.half-close",
     "send 112 bytes\nsettle\npause 1200ms\nsend 80 bytes\nhalf-close\nwant success\n"},
    {"mid-line.half-close",
     "send \"one line\\n\\n  an indented line, in \"\nsettle\npause 100ms\n"
     "send \"two pieces \\nand no newline at the end\"\n" LET_IT_PARK "half-close\nwant success\n"},
    {"mid-line.silence", "send 112 bytes\nstall\nwant timeout\n"},
    {"split-character.half-close",
     "send \"caf\\xC3\"\n" LET_IT_PARK "send \"\\xA9, 3 \\xE2\\x82\"\n" LET_IT_PARK
     "send \"\\xAC, \\xF0\\x9F\"\n" LET_IT_PARK
     "send \"\\x94\\x94\\n\"\nhalf-close\nwant success\n"},
    {"long-line.half-close",
     "repeat 4096\n    send \"a line of 128 KB without an end \"\nend\nsend \"\\n\"\n" PART
     "half-close\nwant success\n"},
    {"control-bytes.half-close", "send \"a NUL \\0, a CR LF \\r\\n, a Ctrl-Z \\x1A and a format "
                                 "%s%%\\n\"\nhalf-close\nwant success\n"},
    {"upload.never-read", "stop-reading\nstall\nwant timeout\nwant output any\n"},
    {"upload.read-late",
     "# As one of the usual cases, this lets an upload of stdin finish before it answers.\n"
     "stop-reading\npause 400ms\nstart-reading\n" PART "half-close\nwant success\n"},
    {"retry.after-reset.served", BROKEN_FIRST "send 192 bytes\nhalf-close\nwant success\n"},
    {"retry.after-reset.stalled", BROKEN_FIRST "send 192 bytes\nstall\nwant timeout\n"},
    {"connect.never-answered",
     "# As one of the usual cases, this never even answers the connect.\nstall\nwant timeout\n"},
    {"echo", "echo\nclose\n"},
    /* For `server`, where the peer is the side that connects. */
    {"server/nothing.half-close", "half-close\n"},
    {"server/part.half-close.with-data", "pause 50ms\n" PART "half-close\n"},
    {"server/part.half-close.parked", PART LET_IT_PARK "half-close\n"},
    {"server/parts.half-close", PARTS "half-close\n"},
    {"server/megabytes.half-close", "send 4 MB\nhalf-close\n"},
    {"server/slow-reader.half-close",
     "stop-reading\nsend 32 KB\nhalf-close\npause 300ms\nstart-reading\n"},
    {"server/nothing.close", "pause 50ms\nclose\n"},
    {"server/part.close", PART "settle\npause 200ms\nclose\n"},
    {"server/neighbour.resets", PART LET_IT_PARK "reset\n"},
    {"server/neighbour.vanishes", "stop-reading\nsend 32 KB\nclose\n"},
    {"server/neighbour.stalls", PART LET_IT_PARK "stall\n"},
    {"server/neighbour.never-reads", "stop-reading\nsend 16 MB\nstall\n"}};

bool shape_at(size_t number, struct peer_shape *shape) {
    *shape = (struct peer_shape){(enum opening)(number / TIMING_COUNT / FINALE_COUNT),
                                 (enum finale)(number / TIMING_COUNT % FINALE_COUNT),
                                 (enum timing)(number % TIMING_COUNT)};
    if (shape->finale >= FINALE_SILENCE) return shape->timing == TIMING_PARKED;
    if (shape->opening == OPENING_NOTHING) return shape->timing != TIMING_WITH_DATA;
    /* Several parts, or more than the buffers hold, cannot all come before the first read. */
    return shape->opening == OPENING_PART || shape->timing != TIMING_EARLY;
}

void shape_name(struct peer_shape shape, struct text *name) {
    text_format(name, "%s.%s", openings[shape.opening].name, finales[shape.finale].name);
    if (shape.finale < FINALE_SILENCE) text_format(name, ".%s", timings[shape.timing]);
}

static void shape_source(struct peer_shape shape, struct text *source) {
    bool ends = shape.finale < FINALE_SILENCE;
    /* A reset any sooner would fail the connect, and no read would meet it. */
    bool resets_early = shape.timing == TIMING_EARLY && shape.finale == FINALE_RESET;
    if (shape.timing == TIMING_WITH_DATA || resets_early) text_add(source, "pause 50ms\n");
    text_add(source, openings[shape.opening].source);
    if (ends && shape.timing == TIMING_PARKED)
        text_add(source, shape.opening == OPENING_NOTHING ? "pause 200ms\n" : LET_IT_PARK);
    text_add(source, finales[shape.finale].source);
}

static bool peer_at(size_t index, struct text *name, struct text *source) {
    for (size_t number = 0; number < SHAPE_COUNT; number++) {
        struct peer_shape shape;
        if (!shape_at(number, &shape) || index-- > 0) continue;
        if (name) shape_name(shape, name);
        if (source) shape_source(shape, source);
        return true;
    }
    if (index >= COUNT_OF(written_out) + protocol_peer_count) return false;
    const struct fragment *peer = index < COUNT_OF(written_out)
                                      ? &written_out[index]
                                      : &protocol_peers[index - COUNT_OF(written_out)];
    if (name) text_add(name, peer->name);
    if (source) text_add(source, peer->source);
    return true;
}

bool builtin_peer_name(size_t index, struct text *name) {
    return peer_at(index, name, NULL);
}

bool builtin_peer_source(const char *name, struct text *source) {
    struct text candidate = {0};
    size_t index = 0;
    for (; peer_at(index, &candidate, NULL) && strcmp(text_string(&candidate), name) != 0; index++)
        candidate.size = 0;
    text_free(&candidate);
    return peer_at(index, NULL, source);
}
