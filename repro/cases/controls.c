/* The known-bad controls. Two faults lie in the peer, and are here; the others are in subjects/. */
#include "base/clock.h"
#include "cases/plan.h"
#include "subjects/pairs.h"

#include <stdlib.h>

enum { CONTROL_TIMEOUT_MS = 250, CONTROL_PATIENCE_MS = 2000, PUNCTUAL_PATIENCE_MS = 20000 };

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

/* Each of these plays one of the usual cases for a client, as a user's program would meet it. */
static const struct pair {
    const char *name;
    const char *client_case;
    unsigned traits;
    enum diagnosis planted;
} pairs[] = {
    {"untimed-line", "mid-line.silence", 0, DIAGNOSIS_DEADLINE_MISSED},
    {"last-line-dropped", "mid-line.half-close", 0, DIAGNOSIS_DATA_LOST},
    {"split-character", "split-character.half-close", 0, DIAGNOSIS_DATA_LOST},
    {"polls-for-bytes", "part.half-close.with-data", 0, DIAGNOSIS_EOF_MISSED},
    {"untimed-write", "upload.never-read", 0, DIAGNOSIS_WRITE_BLOCKED},
    {"short-write", "upload.read-late", 0, DIAGNOSIS_DATA_LOST},
    {"untimed-retry", "retry.after-reset.stalled", 0, DIAGNOSIS_DEADLINE_MISSED},
    {"stale-offset", "retry.after-reset.served", 0, DIAGNOSIS_DATA_LOST},
    {"untimed-connect", "connect.never-answered", 0, DIAGNOSIS_DEADLINE_MISSED},
    {"late-timeout", "part.silence", TRAIT_PUNCTUAL, DIAGNOSIS_DEADLINE_MISSED},
    {"socket-left-open", "part.silence", TRAIT_PUNCTUAL, DIAGNOSIS_STUCK_AFTER_WAKE},
    {"leaky-retry", "part.silence", TRAIT_PUNCTUAL, DIAGNOSIS_STUCK_AFTER_WAKE},
    {"renewed-deadline", "part.drip", TRAIT_TOTAL, DIAGNOSIS_DEADLINE_MISSED},
    {"length-unchecked", "http/sized.cut", 0, DIAGNOSIS_TRUNCATION_HIDDEN},
    {"waits-for-close", "http/sized.kept-open", 0, DIAGNOSIS_EOF_MISSED},
    {"stale-connection", "http/reused.close", 0, DIAGNOSIS_TRUNCATION_HIDDEN},
    {"untimed-handshake", "tls/handshake.silence", 0, DIAGNOSIS_DEADLINE_MISSED},
    {"bare-fin-accepted", "tls/part.no-notify", TRAIT_TLS, DIAGNOSIS_TRUNCATION_HIDDEN},
    {"abandoned-read", "part.silence", TRAIT_PIPE | TRAIT_ONE_CONNECTION, DIAGNOSIS_DATA_LOST},
    {"grandchild-holds-pipe", "part.silence", 0, DIAGNOSIS_DEADLINE_MISSED}};

static bool add_pair(struct plan *plan, const struct pair *pair) {
    /* Long enough for a handshake or a request on a busy machine, which the other controls lack. */
    enum { PAIR_TIMEOUT_MS = 500 };
    struct text name = {0};
    text_format(&name, "control/%s", pair->name);
    struct test_case test_case = plan_client_case(plan, pair->client_case, false);
    test_case.traits |= pair->traits;
    test_case.resumes = (pair->traits & TRAIT_PIPE) != 0;
    test_case.timeout_ms = PAIR_TIMEOUT_MS;
    test_case.subject[0] = pair->name;
    struct test_case twin = test_case;
    test_case.backend = BACKEND_CONTROL;
    test_case.subject[1] = SUBJECT_FAULTY;
    test_case.planted = pair->planted;
    /* A late timeout must be caught as late, and not as a hang. */
    test_case.patience_ms = pair->traits & TRAIT_PUNCTUAL
                                ? PUNCTUAL_PATIENCE_MS
                                : smaller(plan->settings->patience_ms, CONTROL_PATIENCE_MS);
    twin.backend = BACKEND_TWIN;
    twin.subject[1] = SUBJECT_FIXED;
    plan_add(plan, name.data, test_case);
    plan_add(plan, name.data, twin);
    text_free(&name);
    return !(pair->traits & TRAIT_TLS) || plan_need_identity(plan);
}

bool plan_add_controls(struct plan *plan) {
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
    for (size_t index = 0; index < COUNT_OF(pairs); index++)
        if (find_control_pair(pairs[index].name) && !add_pair(plan, &pairs[index])) return false;
    return true;
}
