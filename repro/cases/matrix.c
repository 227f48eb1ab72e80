/* The rows of the matrix: a peer, the place of the read, and what bounds it. */
#include "cases/peers.h"
#include "cases/plan.h"
#include "subjects/subjects.h"

#include <rouse.h>

enum { MATRIX_TIMEOUT_MS = 250 };

struct row {
    const char *peer;
    const struct script *script;
    enum place place;
    enum bound bound;
    bool reads_late;
};

static void add_row(struct plan *plan, struct row row) {
    struct text name = {0};
    text_format(&name, "%s/%s/%s", row.peer, place_names[row.place], bound_names[row.bound]);
    struct test_case test_case = {
        .script = row.script,
        .subject = {"rouse", NULL, place_names[row.place], bound_names[row.bound],
                    row.reads_late ? "late" : "at-once"},
        .resumes = row.script->want == WANT_TIMEOUT,
        .peer_is_deaf = row.place == PLACE_WRITER,
        .timeout_ms = plan->settings->scripts.count ? 0 : MATRIX_TIMEOUT_MS};
    for (size_t index = 0; rouse_backend_name(index); index++) {
        test_case.backend = test_case.subject[1] = rouse_backend_name(index);
        plan_add(plan, name.data, test_case);
    }
    if (row.place == PLACE_BODY && row.bound <= BOUND_DEADLINE) {
        test_case.backend = test_case.subject[0] = BACKEND_BARE_LIBUV;
        test_case.subject[1] = "none";
        test_case.resets_blur = system_blurs_resets();
        plan_add(plan, name.data, test_case);
    }
    text_free(&name);
}

static bool can_combine(struct peer_shape shape, enum place place, enum bound bound) {
    if (shape.finale >= FINALE_SILENCE) return bound != BOUND_NONE;
    /* A close on the writer's unread bytes is a reset, which has rows of its own. */
    return shape.finale != FINALE_CLOSE || place != PLACE_WRITER;
}

/* The shape of the field report: a part, then the end or silence while the second read waits. */
static bool is_field_report(struct peer_shape shape) {
    return shape.opening == OPENING_PART && shape.timing == TIMING_PARKED &&
           (shape.finale == FINALE_HALF_CLOSE || shape.finale == FINALE_SILENCE);
}

/* By default each peer meets the plainest read, and one more that rotates through the others. */
static void add_rows_of_peer(struct plan *plan, struct peer_shape shape, size_t *rotation) {
    enum { READ_COUNT = PLACE_COUNT * BOUND_COUNT, STRIDE = 5 /* shares no factor with that */ };
    struct text peer = {0};
    shape_name(shape, &peer);
    size_t plainest = shape.finale >= FINALE_SILENCE ? BOUND_DEADLINE : BOUND_NONE;
    do {
        *rotation = (*rotation + STRIDE) % READ_COUNT;
    } while (*rotation < BOUND_COUNT || !can_combine(shape, (enum place)(*rotation / BOUND_COUNT),
                                                     (enum bound)(*rotation % BOUND_COUNT)));
    bool all = plan->settings->full || is_field_report(shape);
    for (size_t read = 0; read < READ_COUNT; read++) {
        struct row row = {peer.data, plan_builtin_script(plan, peer.data),
                          (enum place)(read / BOUND_COUNT), (enum bound)(read % BOUND_COUNT),
                          shape.timing == TIMING_EARLY};
        if (can_combine(shape, row.place, row.bound) &&
            (all || read == plainest || read == *rotation))
            add_row(plan, row);
    }
    text_free(&peer);
}

void plan_add_matrix(struct plan *plan) {
    size_t rotation = 0;
    for (size_t number = 0; number < SHAPE_COUNT; number++) {
        struct peer_shape shape;
        if (shape_at(number, &shape)) add_rows_of_peer(plan, shape, &rotation);
    }
}

void plan_add_matrix_script(struct plan *plan, const char *name, const struct script *script) {
    add_row(plan, (struct row){name, script, PLACE_BODY, BOUND_DEADLINE, false});
}
