#include "sweep/account.h"

#include "base/plural.h"
#include "run/judge.h"

#include <inttypes.h>

const char *fault_phrase(enum fault fault) {
    static const char *const phrases[FAULT_COUNT] = {
        "no fault", "a FIN", "a reset", "a stall", "a late reply", "a server that stops reading"};
    return phrases[fault];
}

void describe_place(const struct sweep *sweep, enum fault fault, struct point first, int64_t last,
                    struct text *text) {
    if (last > first.offset)
        text_format(text, "anywhere in bytes %" PRId64 " to %" PRId64 " of", first.offset, last);
    else if (first.offset)
        text_format(text, "after byte %" PRId64 " of", first.offset);
    else
        text_add(text, "at the start of");
    text_format(text, " %s %" PRId64, fault == FAULT_DEAF ? "request" : "reply", first.turn);
    if (sweep->healthy_connections > 1)
        text_format(text, " on connection %" PRId64, first.connection);
}

static void write_timeline(const struct sweep *sweep, const struct run *run,
                           struct timeline *timeline) {
    const struct proxy_facts *relay = &run->relay;
    int64_t start_ms = run->evidence.started_ms;
    struct text place = {0};
    describe_place(sweep, run->strike.fault, relay->struck_at, 0, &place);
    timeline_add(timeline, relay->first_connected_ms - start_ms, "program connected");
    timeline_add(timeline, relay->struck_ms - start_ms, "%s %s", fault_phrase(run->strike.fault),
                 place.data);
    text_free(&place);
    if (relay->sends_after_waits)
        timeline_add(timeline, relay->last_such_send_ms - start_ms,
                     "program sent more on that connection");
    if (relay->released_ms)
        timeline_add(timeline, relay->released_ms - start_ms, "the relay let the reply through");
    timeline_add(timeline, run->ended_ms - start_ms,
                 run->evidence.hung ? "program still runs" : "program exited");
}

static void describe_cut(const struct proxy_facts *relay, struct text *lines) {
    struct text around = {0};
    text_append(&around, relay->before, relay->before_size);
    text_append(&around, relay->after, relay->after_size);
    if (relay->after_size && is_plain_text(around.data, around.size)) {
        text_add(lines, "the cut: \"");
        text_escape(lines, ESCAPE_TERMINAL, relay->before, relay->before_size);
        text_add(lines, "\" | \"");
        text_escape(lines, ESCAPE_TERMINAL, relay->after, relay->after_size);
        text_add(lines, "\"\n");
    }
    text_free(&around);
}

static void write_evidence(const struct run *run, struct details *details) {
    const struct proxy_facts *relay = &run->relay;
    struct text *lines = &details->evidence;
    struct evidence evidence = run->evidence;
    int64_t opened = relay->connections - relay->connections_before;
    describe_cut(relay, lines);
    if (opened > 0)
        text_format(lines, "the program opened %" PRId64 " more connection%s after the fault\n",
                    opened, plural(opened));
    if (evidence.hung && relay->waits_for_server)
        text_add(lines, "a connection with no fault still waits for the server\n");
    if (evidence.hung && evidence.released_socket)
        text_add(lines, "if it only waits long before a retry, raise --patience\n");
    /* The line that a scripted peer sends as a probe is here the rest of the reply. */
    if (evidence.probe == PROBE_LINE) {
        text_format(lines, "when the relay went on at last, the program %s\n",
                    evidence.reaction == REACTION_WENT_ON ? "did so too" : "did not");
        evidence.probe = PROBE_NONE;
    }
    if (!evidence.hung) evidence.peer.connected_ms = 0; /* its counts of bytes add nothing */
    describe_evidence(&evidence, lines);
}

void write_program(const struct sweep *sweep, struct text *command) {
    const struct settings *settings = sweep->settings;
    replay_add_time(command, "--timeout", sweep->timeout_ms,
                    settings->timeout_ms || !sweep->timeout_ms ? 0 : DEFAULT_TIMEOUT_MS);
    replay_add_time(command, "--patience", settings->patience_ms, DEFAULT_PATIENCE_MS);
    replay_add_time(command, "--startup", settings->startup_ms, DEFAULT_STARTUP_MS);
    for (size_t index = 0; index < settings->variables.count; index++)
        replay_add_option(command, "--env", settings->variables.items[index]);
    text_add(command, " --");
    for (char **argument = settings->operands; *argument; argument++) {
        text_add(command, " ");
        system_quote(command, *argument);
    }
}

static void write_replay(const struct sweep *sweep, const struct strike *strike,
                         struct text *command) {
    const struct settings *settings = sweep->settings;
    system_quote(command, settings->invoked_as);
    text_add(command, " sweep");
    replay_add_option(command, "--upstream", settings->upstream);
    for (size_t index = 0; index < settings->results.count; index++)
        replay_add_option(command, "--result", settings->results.items[index]);
    if (settings->port) text_format(command, " --port %" PRId64, settings->port);
    text_format(command, " --fault %s --at %" PRId64 ":%" PRId64 ":%" PRId64,
                fault_name(strike->fault), strike->point.connection, strike->point.turn,
                strike->point.offset);
    write_program(sweep, command);
}

void account_for(const struct sweep *sweep, const struct run *run, struct details *details) {
    write_timeline(sweep, run, &details->timeline);
    write_evidence(run, details);
    write_replay(sweep, &run->strike, &details->replay);
}
