/* The cases for a user's client or server. */
#include "cases/plan.h"

#include <string.h>

/* When a case is run. These share a word with the traits. */
enum {
    FOR_STREAMS = 1 << 16, /* with no --protocol, or with tls */
    FOR_HTTP = 1 << 17,    /* with http or https */
    FOR_ALL = FOR_STREAMS | FOR_HTTP,
    IF_TLS = 1 << 18,
    IF_STRICT = 1 << 19,
    IF_TOTAL = 1 << 20,
    BEFORE_TLS = 1 << 21 /* it breaks the handshake, so its script starts on plain TCP */
};

/* The first of each protocol is the healthy one. Left out are a flood, which a program that holds
   its output back could not survive, and a reset that comes with the data, which some runtimes hide
   before the program can see it. So are http/early-headers.cut, http/unsized.no-notify and
   http/unsized.reset, which standard libraries accept without telling their caller. */
static const struct client_case {
    const char *name;
    unsigned flags;
} client_cases[] = {{"part.half-close.parked", FOR_STREAMS},
                    {"nothing.half-close.parked", FOR_STREAMS},
                    {"part.half-close.early", FOR_STREAMS},
                    {"part.half-close.with-data", FOR_STREAMS},
                    {"parts.half-close.with-data", FOR_STREAMS},
                    {"parts.half-close.parked", FOR_STREAMS},
                    {"trickle.half-close", FOR_STREAMS},
                    {"long-pause.half-close", FOR_STREAMS},
                    {"megabyte.half-close.with-data", FOR_STREAMS},
                    {"mid-line.half-close", FOR_STREAMS},
                    {"split-character.half-close", FOR_STREAMS},
                    {"nothing.close.early", FOR_STREAMS},
                    {"part.close.parked", FOR_STREAMS},
                    {"nothing.reset.parked", FOR_STREAMS},
                    {"part.reset.parked", FOR_STREAMS},
                    {"nothing.silence", FOR_STREAMS},
                    {"part.silence", FOR_STREAMS},
                    {"mid-line.silence", FOR_STREAMS},
                    {"retry.after-reset.served", FOR_STREAMS | TRAIT_AWAITS_RETRY},
                    {"retry.after-reset.stalled", FOR_STREAMS | TRAIT_AWAITS_RETRY},
                    {"part.drip", FOR_STREAMS | IF_TOTAL},
                    {"long-line.half-close", FOR_STREAMS | IF_STRICT},
                    {"control-bytes.half-close", FOR_STREAMS | IF_STRICT},
                    {"http/sized.whole", FOR_HTTP},
                    {"http/sized.in-pieces", FOR_HTTP},
                    {"http/sized.megabyte", FOR_HTTP | TRAIT_BODY},
                    {"http/sized.kept-open", FOR_HTTP | TRAIT_BODY},
                    {"http/chunked.in-pieces", FOR_HTTP | TRAIT_CHUNKS},
                    {"http/chunked.kept-open", FOR_HTTP | TRAIT_BODY | TRAIT_CHUNKS},
                    {"http/unsized.whole", FOR_HTTP},
                    {"http/reused.close", FOR_HTTP | TRAIT_BODY | TRAIT_NEED_NOT_RETRY},
                    {"http/reused.reset", FOR_HTTP | TRAIT_BODY | TRAIT_NEED_NOT_RETRY},
                    {"http/nothing.cut", FOR_HTTP},
                    {"http/status.cut", FOR_HTTP},
                    {"http/headers.cut", FOR_HTTP},
                    {"http/sized.cut", FOR_HTTP | TRAIT_BODY},
                    {"http/chunked.cut", FOR_HTTP | TRAIT_BODY | TRAIT_CHUNKS},
                    {"http/last-chunk.cut", FOR_HTTP | TRAIT_BODY | TRAIT_CHUNKS},
                    {"http/sized.reset", FOR_HTTP | TRAIT_BODY},
                    {"http/sized.no-notify", FOR_HTTP | IF_TLS | TRAIT_BODY},
                    {"http/nothing.silence", FOR_HTTP},
                    {"http/status.silence", FOR_HTTP},
                    {"http/headers.silence", FOR_HTTP},
                    {"http/sized.silence", FOR_HTTP | TRAIT_BODY},
                    {"http/chunked.silence", FOR_HTTP | TRAIT_BODY | TRAIT_CHUNKS},
                    {"http/headers.drip", FOR_HTTP | IF_TOTAL},
                    {"http/unsized.drip", FOR_HTTP | IF_TOTAL | TRAIT_BODY},
                    {"tls/part.no-notify", FOR_STREAMS | IF_TLS},
                    {"tls/record.silence", FOR_STREAMS | IF_TLS},
                    {"tls/handshake.cut", FOR_ALL | IF_TLS | BEFORE_TLS},
                    {"tls/handshake.silence", FOR_ALL | IF_TLS | BEFORE_TLS},
                    {"upload.read-late", FOR_STREAMS | IF_STRICT | TRAIT_CHECKS_UPLOAD},
                    {"upload.never-read", FOR_ALL | IF_STRICT | TRAIT_UPLOAD},
                    {"connect.never-answered", FOR_ALL | IF_STRICT | TRAIT_UNANSWERED}};

static const struct {
    const char *peer;
    const char *neighbour;
} server_cases[] = {{"server/nothing.half-close", NULL},
                    {"server/part.half-close.with-data", NULL},
                    {"server/part.half-close.parked", NULL},
                    {"server/parts.half-close", NULL},
                    {"server/megabytes.half-close", NULL},
                    {"server/slow-reader.half-close", NULL},
                    {"server/nothing.close", NULL},
                    {"server/part.close", NULL},
                    {"server/part.half-close.parked", "server/neighbour.resets"},
                    {"server/part.half-close.parked", "server/neighbour.vanishes"},
                    {"server/part.half-close.parked", "server/neighbour.stalls"},
                    {"server/part.half-close.parked", "server/neighbour.never-reads"}};

static unsigned timeout_traits(const struct settings *settings, const struct script *script) {
    unsigned traits = settings->deadline_is_total ? TRAIT_TOTAL : 0;
    if (settings->strict) traits |= TRAIT_PUNCTUAL;
    if (program_takes_timeout(settings)) return traits;
    bool is_declared =
        script->timeout_ms || (settings->timeout_ms && (settings->strict || settings->protocol));
    return traits | (is_declared ? TRAIT_OWN_TIMEOUT : TRAIT_NO_TIMEOUT);
}

void plan_add_program_script(struct plan *plan, const char *name, struct test_case test_case) {
    const struct settings *settings = plan->settings;
    test_case.traits |= timeout_traits(settings, test_case.script);
    if (test_case.script->want == WANT_TIMEOUT && (test_case.traits & TRAIT_NO_TIMEOUT))
        test_case.skip_reason =
            settings->strict || settings->protocol
                ? "needs a timeout: pass {timeout_ms} or {timeout_s}, or declare the program's own "
                  "with --timeout"
                : "needs a timeout, and no argument holds {timeout_ms} or {timeout_s}";
    test_case.resets_blur = system_blurs_resets();
    test_case.backend = settings->command == COMMAND_CLIENT ? "client" : "server";
    if (!settings->backends.count) plan_add(plan, name, test_case);
    for (size_t index = 0; index < settings->backends.count; index++) {
        test_case.backend = settings->backends.items[index];
        plan_add(plan, name, test_case);
    }
}

struct test_case plan_client_case(struct plan *plan, const char *name, bool with_tls) {
    struct test_case test_case = {.script = plan_builtin_script(plan, name),
                                  .traits = TRAIT_BUILT_IN};
    for (size_t index = 0; index < COUNT_OF(client_cases); index++)
        if (strcmp(client_cases[index].name, name) == 0)
            test_case.traits |= client_cases[index].flags;
    if (with_tls && !(test_case.traits & BEFORE_TLS)) test_case.traits |= TRAIT_TLS;
    return test_case;
}

static void list_name(struct text *names, const char *name) {
    text_format(names, "%s%s", names->size ? ", " : "", name);
}

/* Frees `names`. */
static void note_left_out(struct plan *plan, struct text *names, const char *reason,
                          const char *more) {
    if (names->size)
        text_format(&plan->notes, "%s, this run left out %s%s.\n", reason, names->data, more);
    text_free(names);
}

static void add_client_cases(struct plan *plan) {
    const struct settings *settings = plan->settings;
    bool with_tls = protocol_has_tls(settings->protocol);
    unsigned family = protocol_has_http(settings->protocol) ? FOR_HTTP : FOR_STREAMS;
    struct text not_strict = {0};
    struct text not_total = {0};
    struct text too_slow = {0};
    for (const struct client_case *row = client_cases; row < client_cases + COUNT_OF(client_cases);
         row++) {
        if (!(row->flags & family) || ((row->flags & IF_TLS) && !with_tls) ||
            !name_is_selected(settings, row->name))
            continue;
        struct test_case test_case = plan_client_case(plan, row->name, with_tls);
        bool has_own_timeout = timeout_traits(settings, test_case.script) & TRAIT_OWN_TIMEOUT;
        bool is_slow = test_case.script->want == WANT_SUCCESS && test_case.script->pause_ms > 200;
        if ((row->flags & IF_STRICT) && !settings->strict)
            list_name(&not_strict, row->name);
        else if ((row->flags & IF_TOTAL) && !settings->deadline_is_total)
            list_name(&not_total, row->name);
        else if (has_own_timeout && is_slow &&
                 3 * test_case.script->pause_ms > settings->timeout_ms)
            list_name(&too_slow, row->name);
        else
            plan_add_program_script(plan, row->name, test_case);
    }
    note_left_out(plan, &not_strict, "Without --strict",
                  ", and the checks that a timeout comes on time and closes its socket");
    note_left_out(plan, &not_total, "Without --deadline total", "");
    note_left_out(plan, &too_slow, "Because the program's own timeout is too short for them", "");
}

void plan_add_program_cases(struct plan *plan) {
    bool is_client = plan->settings->command == COMMAND_CLIENT;
    if (is_client) add_client_cases(plan);
    for (size_t index = 0; !is_client && index < COUNT_OF(server_cases); index++) {
        const char *peer = server_cases[index].peer;
        const char *neighbour = server_cases[index].neighbour;
        struct test_case test_case = {.script = plan_builtin_script(plan, peer)};
        if (neighbour) test_case.neighbour = plan_builtin_script(plan, neighbour);
        plan_add_program_script(plan, neighbour ? neighbour : peer, test_case);
    }
}
