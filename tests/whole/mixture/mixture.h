/* Features mixed at random. A round is one run, in which a few servers serve while actors do their
 * errands side by side. rounds.c plays a round and judges each actor's verdict, servers.c and
 * partners.c have the echoes, conversation.c the errand that talks to them, and errands.c the other
 * errands. */
#ifndef MIXTURE_H
#define MIXTURE_H

#include "tls_fixtures.h"

#include <stdatomic.h>

#include "../../../core/base/random.h"

/* A conversation ends with a half-close, which a named pipe lacks. */
#ifdef _WIN32
#define LOCAL_SOCKETS_HALF_CLOSE false
#else
#define LOCAL_SOCKETS_HALF_CLOSE true
#endif

/* Each task draws from dice of its own, so a seed fixes the choices, though not their timing. */
typedef struct {
    uint64_t state;
} dice;

static inline size_t roll(dice *from, size_t sides) {
    return (size_t)(rouse_random_next(&from->state) % sides);
}

static inline dice split(dice *from) {
    return (dice){rouse_random_next(&from->state)};
}

static inline size_t roll_thread(dice *from) {
    return roll(from, rouse_thread_count());
}

/* Up to 30 ms, and mostly far less, so that it can fall in any step of an errand. */
static inline rouse_duration roll_delay(dice *from) {
    return (rouse_duration)(roll(from, ROUSE_MS(30)) >> roll(from, 8));
}

typedef struct world world;

typedef struct mixed_server {
    world *world;
    const test_tls *tls;                 /* NULL for none */
    const struct mixed_server *upstream; /* NULL if it echoes by itself */
    rouse_copy_options copying;
    rouse_serve_options options;
    rouse_listener *listener;
    bool is_local;
    char address[128]; /* or the path */
} mixed_server;

enum { SERVERS = 4 };

struct world {
    dice dice;
    const test_tls *tls; /* two: one for each version */
    mixed_server servers[SERVERS];
    rouse_scope *serving;
    rouse_token *stop;
    bool stops_by_token;
    rouse_duration grace;
    atomic_bool is_stopping;
    atomic_int connecting;
};

/* What a client sends first. A pattern of `size` bytes follows, and comes back. */
typedef struct {
    uint32_t size, offset;
} header;

/* How often each outcome came about, over all rounds. */
typedef enum { SEEN_WHOLE, SEEN_CUT_SHORT, SEEN_LOST, SEEN_ECHO, SEEN_OUTCOMES } outcome;
extern atomic_size_t seen[SEEN_OUTCOMES];

/* servers.c */

void start_servers(world *self);
/* Asks them to stop, once no client is connecting. */
void stop_servers(world *self);

/* Between these two the servers keep their ports. If they are stopping already it gives
   ROUSE_ECONNREFUSED, since another program might have such a port by now. */
int begin_connecting(world *self);
void end_connecting(world *self);

int connect_to_server(const mixed_server *server, rouse_stream **stream);

/* The handler of a mixed_server. */
int serve_client(rouse_stream *stream, void *server);

/* Whether a stream gives this when its peer has cut it off. */
bool is_loss(int status);

/* partners.c */

typedef struct {
    mixed_server server; /* the caller sets its world */
    rouse_stream *stream;
    rouse_process *process; /* if it is one */
} partner;

/* Starts it in `scope`, and gives the stream that leads to it. */
int start_partner(partner *self, dice *from, rouse_scope *scope, rouse_stream **stream);
void judge_exit(rouse_process *process);

int maybe_wrap_in_driver(dice *from, rouse_stream **stream);

/* An errand checks its own results. It gives 0 if it is done, and ROUSE_ECANCELED if it was cut
   short. It never hides that, so its caller can judge the verdict of the scope. */
typedef int (*errand)(world *self, dice *from);

int converse(world *self, dice *from);
int fetch_an_echo(world *self, dice *from);
int pass_items(world *self, dice *from);
int exchange_datagrams(world *self, dice *from);
int call_the_pool(world *self, dice *from);
int keep_time(world *self, dice *from);

/* Calls `call(arg)` under one short deadline after another, until it is not interrupted. */
int despite_interruptions(dice *from, rouse_task_fn call, void *arg);

#endif
