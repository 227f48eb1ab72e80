/* The rows of the matrix in which the stream is a pipe or a local socket. Neither has a reset. */
#include "cases/plan.h"
#include "peer/local_wire.h"
#include "subjects/subjects.h"

#include <rouse.h>
#include <string.h>

static const struct transport {
    const char *prefix;
    const char *subject;
    unsigned trait;
    bool half_closes;
} transports[] = {{"pipe", SUBJECT_ROUSE_PIPE, TRAIT_PIPE, false},
                  {"local", SUBJECT_ROUSE_LOCAL, TRAIT_LOCAL_SOCKET, LOCAL_SOCKETS_HALF_CLOSE}};

/* With --full, each peer meets every place and bound that it can, and not only the one here. */
static const struct local_peer {
    const char *name;
    enum place place;
    enum bound bound;
} peers[] = {{"nothing.close.parked", PLACE_BODY, BOUND_NONE},
             {"part.close.early", PLACE_CHILD, BOUND_DEADLINE},
             {"part.close.with-data", PLACE_BODY, BOUND_NONE},
             {"part.close.parked", PLACE_BODY, BOUND_NONE},
             {"parts.close.parked", PLACE_NESTED, BOUND_TOKEN},
             {"megabyte.close.with-data", PLACE_CHILD, BOUND_SIBLING},
             {"part.half-close.with-data", PLACE_BODY, BOUND_NONE},
             {"part.half-close.parked", PLACE_WRITER, BOUND_NONE},
             {"nothing.silence", PLACE_CHILD, BOUND_SIBLING},
             {"part.silence", PLACE_BODY, BOUND_DEADLINE},
             {"part.drip", PLACE_NESTED, BOUND_TOKEN},
             {"part.flood", PLACE_BODY, BOUND_DEADLINE}};

static void add_row(struct plan *plan, const struct transport *transport, struct local_peer row) {
    const struct script *script = plan_builtin_script(plan, row.name);
    bool never_ends = script->want == WANT_TIMEOUT;
    bool needs_half_close = strstr(row.name, "half-close") != NULL;
    if ((never_ends && row.bound == BOUND_NONE) || (needs_half_close && !transport->half_closes))
        return;
    /* A writer must outlast the end of what is read, which only a half-close allows. */
    if (row.place == PLACE_WRITER && !(transport->half_closes && (needs_half_close || never_ends)))
        return;
    struct text name = {0};
    text_format(&name, "%s/%s/%s/%s", transport->prefix, row.name, place_names[row.place],
                bound_names[row.bound]);
    struct test_case test_case = {.script = script,
                                  .subject = {transport->subject, NULL, place_names[row.place],
                                              bound_names[row.bound],
                                              strstr(row.name, ".early") ? "late" : "at-once"},
                                  .resumes = never_ends,
                                  .traits = TRAIT_ONE_CONNECTION | transport->trait,
                                  .timeout_ms = MATRIX_TIMEOUT_MS};
    for (size_t index = 0; rouse_backend_name(index); index++) {
        test_case.backend = test_case.subject[1] = rouse_backend_name(index);
        plan_add(plan, name.data, test_case);
    }
    text_free(&name);
}

static void add_rows_of_peer(struct plan *plan, const struct transport *transport,
                             const struct local_peer *peer) {
    for (enum place place = 0; place < PLACE_COUNT; place++)
        for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
            if (plan->settings->full || (place == peer->place && bound == peer->bound))
                add_row(plan, transport, (struct local_peer){peer->name, place, bound});
}

void plan_add_local_rows(struct plan *plan) {
    for (size_t transport = 0; transport < COUNT_OF(transports); transport++)
        for (size_t peer = 0; peer < COUNT_OF(peers); peer++)
            add_rows_of_peer(plan, &transports[transport], &peers[peer]);
}
