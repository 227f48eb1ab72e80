/* The relay of one run. On a thread of its own it passes every connection to the upstream, records
   the turns, and lets one fault strike once. */
#ifndef REPRO_PROXY_H
#define REPRO_PROXY_H

#include "run/connection.h"
#include "sweep/recording.h"
#include "sweep/strike.h"

enum { PROXY_LINK_LIMIT = 256, CUT_TEXT_SIZE = 32 };

/* Instants are now_ms(), or 0 for "has not happened". */
struct proxy_facts {
    int64_t connections;
    int64_t first_connected_ms;
    int64_t progress_ms;      /* the last traffic that the fault left free */
    int64_t longest_quiet_ms; /* between two such instants */
    int upstream_status;      /* why a connect to the upstream failed, or 0 */
    bool waits_for_server;    /* a connection that nothing holds up has yet to get its reply */

    /* The rest is about the connection that was struck. */
    int64_t struck_ms;
    struct point struck_at; /* can lie in a later turn than was planned */
    int64_t connections_before;
    struct connection connection;
    struct peer_facts peer; /* the relay, as the program's peer */
    int64_t reacted_ms;     /* the program ended it, sent on it after a wait, or opened another */
    int64_t sends_after_waits;
    int64_t last_such_send_ms;
    int64_t released_ms;
    bool was_reused;            /* at the release it was open, and the program had sent again */
    bool moved_since;           /* bytes have got through since the release */
    int64_t written;            /* in all, by a program that is not read; known only at the stop */
    char before[CUT_TEXT_SIZE]; /* the reply's bytes on either side of the point */
    char after[CUT_TEXT_SIZE];
    size_t before_size;
    size_t after_size;
};

struct proxy_setup {
    const struct upstream *upstream;
    int port; /* 0: a free one */
    struct strike strike;
    int64_t wait_ms;    /* a send after this much silence shows that a timeout has fired */
    int64_t latency_ms; /* of every reply */
    struct recording *recording;
};

struct proxy;

/* Returns 0 or a libuv error code. */
int proxy_start(struct proxy **proxy, const struct proxy_setup *setup);
int proxy_port(const struct proxy *proxy);
struct proxy_facts proxy_facts(struct proxy *proxy);
/* The probes for a program that hangs. The first lets through whatever the fault holds up. */
void proxy_release(struct proxy *proxy);
void proxy_reset(struct proxy *proxy);
/* Closes every connection, and gives the last facts. Only now may the recording be read. */
struct proxy_facts proxy_stop(struct proxy *proxy);

#endif
