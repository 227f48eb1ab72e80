#include "conversation.h"

#include "sync.h"

enum { CHUNK_MAX = 48 * 1024, TRICKLE_CHUNK = 100 };

#define TRICKLE_PAUSE ROUSE_MS(20)
/* An end that moves no byte for this long has missed a wake-up. */
#define PATIENCE ROUSE_SEC(50)

typedef struct {
    service *service;
    side side;
    plan plan;
    rouse_stream *stream;
    rouse_scope *watchdog;
    rouse_scope *scope; /* what a disturbance cancels */
    rouse_token *token;
    rouse_duration token_delay;
    bool struck;
} end;

uint64_t draw(uint64_t *state, uint64_t bound) {
    uint64_t mixed = *state += UINT64_C(0x9E3779B97F4A7C15); /* SplitMix64 */
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94D049BB133111EB);
    return (mixed ^ (mixed >> 31)) % bound;
}

/* From 1 to 2 to the power `bits`, with each order of magnitude as likely as the next. */
static uint64_t draw_size(uint64_t *state, uint64_t bits) {
    return 1 + draw(state, UINT64_C(1) << draw(state, bits + 1));
}

static rouse_duration draw_delay(uint64_t *state) {
    return ROUSE_US((int64_t)draw_size(state, 11));
}

plan brief_plan(uint64_t seed) {
    plan made = {.seed = seed};
    /* One in fifty may be large enough to fill the socket's buffers, so that writes park. */
    uint64_t bits = draw(&seed, 50) ? 18 : 24;
    made.sizes[CLIENT] = draw_size(&seed, bits);
    made.sizes[SERVER] = draw_size(&seed, bits);
    made.disturbance = draw(&seed, 3) ? (uint32_t)draw(&seed, DISTURBANCES) : UNDISTURBED;
    made.victim = made.disturbance == EARLY_DEADLINE ? CLIENT : (uint32_t)draw(&seed, 2);
    made.strike_at = draw(&seed, made.sizes[!made.victim]);
    return made;
}

plan lasting_plan(uint64_t seed, rouse_duration duration) {
    uint64_t size = (uint64_t)(duration / TRICKLE_PAUSE + 5) * TRICKLE_CHUNK;
    return (plan){.seed = seed, .sizes = {size, size}, .pause = TRICKLE_PAUSE};
}

/* Each direction of each connection has a pattern of its own, so that a stray byte shows. */
static size_t pattern_start(const plan *agreed, side sender) {
    return (size_t)(agreed->seed >> (sender == CLIENT ? 0 : 32)) & 0xFFFFFF;
}

static void complain(const end *self, const char *problem, int status) {
    FAIL("%s %s of connection %llu, disturbance %u: %s (%s: %s)", self->service->name,
         self->side == CLIENT ? "client" : "server", (unsigned long long)self->plan.seed,
         self->plan.disturbance, problem, rouse_strerror(status), rouse_error_detail());
}

static int cancel_token_soon(void *arg) {
    const end *self = arg;
    int status = rouse_sleep(self->token_delay);
    rouse_token_cancel(self->token);
    return status;
}

static void strike(end *self, uint64_t *random) {
    self->struck = true;
    switch (self->plan.disturbance) {
    case DEADLINE: rouse_scope_set_deadline(self->scope, rouse_after(draw_delay(random))); break;
    case CANCEL: rouse_scope_cancel(self->scope); break;
    case ABORT: rouse_abort(self->stream); break;
    case TOKEN_FROM_ANOTHER_THREAD:
        self->token_delay = draw_delay(random);
        test_spawn_away(self->scope, cancel_token_soon, self);
        break;
    default: break;
    }
}

/* A scope for one call, which one time in two expires at about the moment that the call waits. */
static rouse_scope *open_hurried(uint64_t *random) {
    return draw(random, 2) ? test_scope_within(draw_delay(random)) : test_scope();
}

/* Gives 0 if the scope's own deadline interrupted the call, which must then have had no effect. */
static int close_hurried(const end *self, rouse_scope *scope, int status) {
    status = rouse_scope_close(scope, status);
    if (status != ROUSE_EDEADLINE) return status;
    self->service->interrupted_calls++;
    return 0;
}

static int write_somehow(const end *self, const char *data, size_t size, size_t *count,
                         uint64_t *random) {
    *count = size;
    if (draw(random, 2)) return rouse_write(self->stream, data, size);
    rouse_scope *scope = open_hurried(random);
    return close_hurried(self, scope, rouse_write_some(self->stream, data, size, count));
}

static int read_somehow(const end *self, char *buffer, size_t size, bool all_due, size_t *count,
                        uint64_t *random) {
    rouse_scope *scope = open_hurried(random);
    uint64_t way = draw(random, 4);
    int status;
    *count = 0;
    if (way == 0) {
        status = rouse_wait_readable(self->stream);
    } else if (way == 1 && all_due) {
        status = rouse_read_exactly(self->stream, buffer, size);
        if (!status) *count = size;
    } else {
        status = rouse_read(self->stream, buffer, size, count);
    }
    return close_hurried(self, scope, status);
}

static size_t draw_chunk(const end *self, uint64_t *random) {
    if (self->plan.pause) return TRICKLE_CHUNK;
    return (size_t)(draw(random, 2) ? draw_size(random, 15) : 1 + draw(random, CHUNK_MAX));
}

static int send_all(void *arg) {
    const end *self = arg;
    char data[CHUNK_MAX];
    uint64_t random = self->plan.seed + 1 + self->side;
    size_t total = (size_t)self->plan.sizes[self->side];
    rouse_instant due = rouse_now();
    int status = 0;
    for (size_t sent = 0, count = 0; !status && sent < total; sent += count) {
        size_t size = draw_chunk(self, &random);
        if (size > total - sent) size = total - sent;
        test_fill_pattern(data, size, pattern_start(&self->plan, self->side) + sent);
        status = write_somehow(self, data, size, &count, &random);
        if (count) due.ns += self->plan.pause;
        if (!status && self->plan.pause) status = rouse_sleep(due.ns - rouse_now().ns);
        if (!status && !draw(&random, 8)) status = rouse_sleep(draw_delay(&random));
        if (count) rouse_scope_set_deadline(self->watchdog, rouse_after(PATIENCE));
    }
    return status ? status : rouse_shutdown(self->stream);
}

static int receive_all(end *self) {
    char data[CHUNK_MAX];
    side sender = self->side == CLIENT ? SERVER : CLIENT;
    uint64_t random = self->plan.seed + 3 + self->side;
    size_t total = (size_t)self->plan.sizes[sender], received = 0;
    int status = 0;
    for (size_t count = 0; !status; received += count) {
        if (!self->struck && self->plan.victim == self->side && received >= self->plan.strike_at)
            strike(self, &random);
        size_t size = draw_chunk(self, &random);
        status = read_somehow(self, data, size, received + size <= total, &count, &random);
        if (received + count > total ||
            !test_is_pattern(data, count, pattern_start(&self->plan, sender) + received)) {
            complain(self, "read bytes that were not sent", status);
            return TEST_FAILURE;
        }
        if (count) rouse_scope_set_deadline(self->watchdog, rouse_after(PATIENCE));
    }
    self->service->bytes += received;
    if (status != ROUSE_EOF) return status;
    if (received < total) complain(self, "took a cut-off stream for a whole one", status);
    return 0;
}

static int send_and_receive(rouse_scope *scope, void *self) {
    REQUIRE_OK(rouse_spawn(scope, send_all, self));
    return receive_all(self);
}

static int begin_as_client(end *self) {
    uint64_t random = self->plan.seed;
    if (self->plan.disturbance == EARLY_DEADLINE)
        rouse_scope_set_deadline(self->scope, rouse_after(draw_delay(&random)));
    const char *address = self->service->server.address;
    rouse_tls_context *context = self->service->contexts[CLIENT];
    int status = context ? rouse_tls_connect(&self->stream, address, context)
                         : rouse_tcp_connect(&self->stream, address);
    return status ? status : rouse_write(self->stream, &self->plan, sizeof self->plan);
}

static int begin_as_server(end *self) {
    rouse_tls_context *context = self->service->contexts[SERVER];
    int status = context ? rouse_tls_server(&self->stream, self->stream, context) : 0;
    return status ? status : rouse_read_exactly(self->stream, &self->plan, sizeof self->plan);
}

static void judge(const end *self, int status) {
    bool explained = status == ROUSE_ECANCELED || status == ROUSE_ECONNRESET ||
                     status == ROUSE_ETRUNCATED || status == ROUSE_EOF ||
                     (status == ROUSE_ECLOSED && self->plan.disturbance == ABORT);
    if (status && (self->plan.disturbance == UNDISTURBED || !explained))
        complain(self, "failed for no reason", status);
    if (self->side == SERVER) return;
    if (status)
        self->service->cut_short++;
    else
        self->service->whole++;
}

static void converse(end *self, int (*begin)(end *)) {
    self->watchdog = test_scope_within(PATIENCE);
    REQUIRE_OK(rouse_token_create(&self->token));
    REQUIRE_OK(rouse_scope_open(&self->scope, rouse_never(), self->token));
    int status = begin(self);
    if (!status) status = rouse_scope_run(send_and_receive, self, rouse_never(), NULL);
    judge(self, status);
    /* No abort: the close itself must see to it that the peer is not misled. */
    rouse_close(self->stream);
    status = rouse_scope_close(self->scope, 0);
    if (rouse_scope_close(self->watchdog, 0) == ROUSE_EDEADLINE) complain(self, "hung", status);
    rouse_token_destroy(self->token);
}

void converse_as_client(service *with, const plan *agreed) {
    converse(&(end){.service = with, .side = CLIENT, .plan = *agreed}, begin_as_client);
}

int converse_as_server(rouse_stream *stream, void *arg) {
    service *with = arg;
    /* The plan of a client that gave up before it had sent its own. */
    plan unheard = {.disturbance = EARLY_DEADLINE};
    with->handlers++;
    converse(&(end){.service = with, .side = SERVER, .plan = unheard, .stream = stream},
             begin_as_server);
    with->handlers--;
    return 0;
}
