/* The known-bad controls. Two faults lie in the peer, and are here; the others are in subjects/. */
#include "base/clock.h"
#include "cases/plan.h"
#include "subjects/subjects.h"

#include <stdlib.h>

enum { CONTROL_TIMEOUT_MS = 250, CONTROL_PATIENCE_MS = 2000 };

/* Both faulty peers keep their socket in a counted handle, which closes it at the last release. */
static void release_handle(struct wire *wire) {
    int *references = wire->layer;
    if (--*references == 0) plain_wire_operations.close(wire);
}

static void retain_handle(struct wire *wire) {
    ++*(int *)wire->layer;
}

static void destroy_handle(struct wire *wire) {
    free(wire->layer);
    plain_wire_operations.destroy(wire);
}

static void open_handle(struct wire *wire) {
    wire->layer = allocate(1, sizeof(int));
    wire->operations.close = release_handle;
    wire->operations.destroy = destroy_handle;
    retain_handle(wire);
}

/* The fault: a send holds the handle while it runs, and releases it only when it fails. */
static enum wire_status send_and_leak(struct wire *wire, const char *data, size_t size, bool last,
                                      size_t *count) {
    retain_handle(wire);
    enum wire_status status = plain_wire_operations.send(wire, data, size, last, count);
    if (status != WIRE_OK) release_handle(wire);
    return status;
}

static void leak_references(struct wire *wire) {
    open_handle(wire);
    wire->operations.send = send_and_leak;
}

/* The fault: closing the write half only drops its share of the handle, and calls no shutdown. */
static void split_into_halves(struct wire *wire) {
    open_handle(wire);
    retain_handle(wire);
    wire->operations.half_close = release_handle;
}

static const struct control {
    const char *name;
    const char *subject;
    const char *peer;
    void (*adapt_wire)(struct wire *);
    enum diagnosis planted;
} controls[] = {
    {"leaked-reference", "sound", "part.close.parked", leak_references, DIAGNOSIS_PEER_OPEN},
    {"split-stream", "sound", "part.half-close.parked", split_into_halves, DIAGNOSIS_PEER_OPEN},
    {"full-channel", "full-channel", "part.silence", NULL, DIAGNOSIS_STUCK_AFTER_WAKE},
    {"edge-triggered", "edge-triggered", "part.half-close.with-data", NULL, DIAGNOSIS_EOF_MISSED},
    {"shared-one-shot", "shared-one-shot", "request.half-close", NULL, DIAGNOSIS_EOF_MISSED},
    {"dropped-read", "dropped-read", "trickle.half-close", NULL, DIAGNOSIS_DATA_LOST},
    {"forgotten-cancel", "forgotten-cancel", "part.silence", NULL, DIAGNOSIS_DEADLINE_MISSED},
    {"first-read-only", "first-read-only", "part.silence", NULL, DIAGNOSIS_DEADLINE_MISSED},
    {"reset-as-end", "reset-as-end", "part.reset.parked", NULL, DIAGNOSIS_TRUNCATION_HIDDEN},
    {"zero-as-again", "zero-as-again", "part.half-close.parked", NULL, DIAGNOSIS_SPINNING},
    {"fatal-end", "fatal-end", "part.half-close.parked", NULL, DIAGNOSIS_CRASHED}};

void plan_add_controls(struct plan *plan) {
    for (size_t index = 0; index < COUNT_OF(controls); index++) {
        const struct control *control = &controls[index];
        if (!find_control_subject(control->subject)) continue; /* its API is another platform's */
        struct text name = {0};
        text_format(&name, "control/%s", control->name);
        plan_add(plan, name.data,
                 (struct test_case){.backend = BACKEND_CONTROL,
                                    .script = plan_builtin_script(plan, control->peer),
                                    .adapt_wire = control->adapt_wire,
                                    .subject = {control->subject},
                                    .planted = control->planted,
                                    .timeout_ms = CONTROL_TIMEOUT_MS,
                                    .patience_ms =
                                        smaller(plan->settings->patience_ms, CONTROL_PATIENCE_MS)});
        text_free(&name);
    }
}
