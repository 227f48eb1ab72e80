#include "run/serve.h"

#include "base/clock.h"
#include "base/loop.h"
#include "common/files.h"
#include "run/connection.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { CONNECTION_LIMIT = 256, CHECK_EVERY_MS = 25 };

struct server {
    const struct plan *plan;
    const struct script *first_part;
    struct upstream upstream;
    int64_t started_ms;
    struct visit *visits[CONNECTION_LIMIT]; /* oldest first */
    size_t count;
    int64_t accepted;
    int64_t unused; /* of the connections that are over */
    bool missed_expect;
    bool missed_expect_unused; /* on a connection that was closed unused */
};

struct visit {
    struct connection connection;
    const struct server *server;
    int64_t number;
};

static void log_moment(void *context, const char *what) {
    const struct visit *visit = context;
    if (visit->server->plan->settings->quiet) return;
    (void)fprintf(stderr, "%7" PRId64 " ms  connection %" PRId64 ": %s\n",
                  now_ms() - visit->server->started_ms, visit->number, what);
    (void)fflush(stderr);
}

/* A stall outlasts the client's FIN, which may be only a half-close, until its place is needed. */
static bool is_over(struct peer *peer, bool needs_place) {
    struct peer_facts facts = peer_facts(peer);
    bool client_ended = facts.other_ending != ENDING_NONE;
    return facts.finished ? facts.closed || client_ended
                          : needs_place && facts.endless && client_ended;
}

static void show_what_came(const struct heard *heard) {
    struct text shown = {0};
    text_escape(&shown, ESCAPE_TERMINAL, heard->bytes, heard->size);
    (void)fprintf(stderr, "rouse-repro: what came begins with \"%s\"\n", text_string(&shown));
    text_free(&shown);
}

static void end_visit(struct server *server, struct visit *visit) {
    peer_stop(visit->connection.peer);
    connection_watch(&visit->connection);
    struct peer_facts facts = peer_facts(visit->connection.peer);
    bool is_unused = connection_is_unused(&visit->connection);
    server->unused += is_unused;
    if (facts.expecting_line && (!facts.endless || facts.missed_within_ms)) {
        *(is_unused ? &server->missed_expect_unused : &server->missed_expect) = true;
        (void)complain("connection %" PRId64 " %s what line %d of the script expects%s%s",
                       visit->number,
                       is_unused                ? "was closed unused, without"
                       : facts.missed_within_ms ? "was too late with"
                                                : "never sent",
                       facts.expecting_line, facts.tls_failure ? ": " : "",
                       facts.tls_failure ? facts.tls_failure : "");
        if (facts.heard.size && !facts.in_handshake) show_what_came(&facts.heard);
    }
    peer_destroy(visit->connection.peer);
    free(visit);
}

static void end_finished_visits(struct server *server, bool no_more_will_come) {
    size_t kept = 0;
    for (size_t index = 0; index < server->count; index++) {
        struct visit *visit = server->visits[index];
        bool is_full = server->count == CONNECTION_LIMIT && kept == index;
        connection_watch(&visit->connection);
        if (is_over(visit->connection.peer, no_more_will_come || is_full))
            end_visit(server, visit);
        else
            server->visits[kept++] = visit;
    }
    server->count = kept;
}

static const struct script *next_part(struct server *server) {
    int64_t used = server->accepted - server->unused;
    for (size_t index = 0; server->first_part->next && index < server->count; index++)
        used -= connection_turns_out_unused(&server->visits[index]->connection);
    return script_part(server->first_part, used);
}

static void begin_visit(struct server *server, struct wire *wire) {
    const struct settings *settings = server->plan->settings;
    struct visit *visit = allocate(1, sizeof *visit);
    struct peer_setup setup = {.script = next_part(server),
                               .identity = server->plan->identity,
                               .delay_ms = server->first_part->next ? CONNECTION_GRACE_MS : 0,
                               .upstream = &server->upstream,
                               .log = log_moment,
                               .context = visit};
    *visit = (struct visit){connection_on(wire), server, ++server->accepted};
    if (settings->seed >= 0) setup.seed = (uint64_t)settings->seed + (uint64_t)visit->number;
    log_moment(visit, "program connected");
    visit->connection.peer = peer_start(&setup, wire);
    if (visit->connection.peer)
        server->visits[server->count++] = visit;
    else
        free(visit);
}

static void play_to_all(struct server *server, struct wire *listener,
                        struct interruptions *interruptions) {
    while ((listener->is_open || server->count) && !interruptions_check(interruptions)) {
        struct wire wire;
        end_finished_visits(server, !listener->is_open);
        if (!listener->is_open || server->count == CONNECTION_LIMIT) {
            uv_sleep(CHECK_EVERY_MS);
            continue;
        }
        listener->operations.wait(listener, true, false, CHECK_EVERY_MS);
        if (!wire_accept(listener, &wire)) continue;
        begin_visit(server, &wire);
        if (server->accepted == server->plan->settings->connections)
            listener->operations.close(listener);
    }
    while (server->count)
        end_visit(server, server->visits[--server->count]);
}

static bool write_authority(const struct plan *plan) {
    const char *path = plan->settings->ca_path;
    if (!path) return true;
    if (!plan->identity) return complain("--ca needs a script with a 'tls' step");
    int status = file_write(path, tls_identity_authority(plan->identity));
    return !status || complain("cannot write to %s: %s", path, uv_strerror(status));
}

static bool find_upstream(struct upstream *upstream, const struct settings *settings) {
    const char *cause = settings->upstream ? upstream_find(upstream, settings->upstream) : NULL;
    return !cause || complain("cannot use the upstream %s: %s", settings->upstream, cause);
}

int serve(const struct plan *plan, const struct script *script) {
    const struct settings *settings = plan->settings;
    struct server server = {.plan = plan, .first_part = script, .started_ms = now_ms()};
    struct wire listener;
    struct interruptions interruptions;
    if (!find_upstream(&server.upstream, settings) || !write_authority(plan))
        return STATUS_WRONG_USE;
    int status = wire_listen(&listener, (int)settings->port);
    if (status) {
        (void)complain("cannot listen on " WIRE_HOST ":%d: %s", (int)settings->port,
                       uv_strerror(status));
        return STATUS_WRONG_USE;
    }
    interruptions_open(&interruptions);
    (void)printf("%d\n", listener.local_port);
    (void)fflush(stdout);
    play_to_all(&server, &listener, &interruptions);
    listener.operations.destroy(&listener);
    close_loop(&interruptions.loop);
    /* A check that the port is open is no failure, unless nothing else ever came. */
    bool failed =
        server.missed_expect || (server.missed_expect_unused && server.unused == server.accepted);
    return failed ? STATUS_CASE_FAILED : STATUS_AS_EXPECTED;
}
