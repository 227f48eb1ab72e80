/* The rows of the matrix: a peer, the place of the read, and what bounds it. */
#include "cases/peers.h"
#include "cases/plan.h"
#include "peer/tls_wire.h"
#include "subjects/subjects.h"

#include <rouse.h>

/* What lies between the script and the socket. */
struct layer {
    const char *prefix;
    void (*adapt_wire)(struct wire *);
    enum { ROWS_USUAL, ROWS_FEW, ROWS_FEWEST } rows; /* without --full */
};

static const struct layer layers[] = {
    {"", NULL, ROWS_USUAL},
#ifdef ROUSE_HAS_OPENSSL
    {"tls1.3/", wire_serve_tls13, ROWS_FEW},
    {"tls1.2/", wire_serve_tls12, ROWS_FEWEST},
#endif
};

struct row {
    const char *peer;
    const struct script *script;
    enum place place;
    enum bound bound;
    bool reads_late;
    const struct layer *layer;
};

static void add_row(struct plan *plan, struct row row) {
    struct text name = {0};
    text_format(&name, "%s%s/%s/%s", row.layer->prefix, row.peer, place_names[row.place],
                bound_names[row.bound]);
    struct test_case test_case = {.script = row.script,
                                  .adapt_wire = row.layer->adapt_wire,
                                  .subject = {row.layer->adapt_wire ? SUBJECT_ROUSE_TLS : "rouse",
                                              NULL, place_names[row.place], bound_names[row.bound],
                                              row.reads_late ? "late" : "at-once"},
                                  .resumes = row.script->want == WANT_TIMEOUT,
                                  .traits = TRAIT_ONE_CONNECTION,
                                  .peer_is_deaf = row.place == PLACE_WRITER,
                                  .timeout_ms =
                                      plan->settings->scripts.count ? 0 : MATRIX_TIMEOUT_MS};
    for (size_t index = 0; rouse_backend_name(index); index++) {
        test_case.backend = test_case.subject[1] = rouse_backend_name(index);
        plan_add(plan, name.data, test_case);
    }
    if (row.place == PLACE_BODY && row.bound <= BOUND_DEADLINE && !row.layer->adapt_wire) {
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
static void add_rows_of_peer(struct plan *plan, const struct layer *layer, struct peer_shape shape,
                             size_t *rotation) {
    enum {
        READ_COUNT = (int)PLACE_COUNT * (int)BOUND_COUNT,
        STRIDE = 5 /* shares no factor with that */
    };
    struct text peer = {0};
    shape_name(shape, &peer);
    size_t plainest = shape.finale >= FINALE_SILENCE ? BOUND_DEADLINE : BOUND_NONE;
    do {
        *rotation = (*rotation + STRIDE) % READ_COUNT;
    } while (*rotation < BOUND_COUNT || !can_combine(shape, (enum place)(*rotation / BOUND_COUNT),
                                                     (enum bound)(*rotation % BOUND_COUNT)));
    bool all = plan->settings->full || (layer->rows == ROWS_USUAL && is_field_report(shape));
    for (size_t read = 0; read < READ_COUNT; read++) {
        struct row row = {peer.data,
                          plan_builtin_script(plan, peer.data),
                          (enum place)(read / BOUND_COUNT),
                          (enum bound)(read % BOUND_COUNT),
                          shape.timing == TIMING_EARLY,
                          layer};
        if (can_combine(shape, row.place, row.bound) &&
            (all || read == plainest || read == *rotation))
            add_row(plan, row);
    }
    text_free(&peer);
}

static bool is_wanted(const struct plan *plan, const struct layer *layer, struct peer_shape shape) {
    if (plan->settings->full || layer->rows == ROWS_USUAL) return true;
    return layer->rows == ROWS_FEW ? shape.opening == OPENING_PART : is_field_report(shape);
}

void plan_add_matrix(struct plan *plan) {
    size_t rotation = 0;
    for (const struct layer *layer = layers; layer < layers + COUNT_OF(layers); layer++) {
        for (size_t number = 0; number < SHAPE_COUNT; number++) {
            struct peer_shape shape;
            if (shape_at(number, &shape) && is_wanted(plan, layer, shape))
                add_rows_of_peer(plan, layer, shape, &rotation);
        }
    }
#ifdef ROUSE_HAS_OPENSSL
    static const struct layer truncated = {"tls-no-notify/", wire_serve_truncated_tls, ROWS_FEWEST};
    static const char peer[] = "part.cut-short";
    add_row(plan, (struct row){peer, plan_builtin_script(plan, peer), PLACE_BODY, BOUND_NONE, false,
                               &truncated});
#endif
}

void plan_add_matrix_script(struct plan *plan, const char *name, const struct script *script) {
    add_row(plan, (struct row){name, script, PLACE_BODY, BOUND_DEADLINE, false, layers});
}
