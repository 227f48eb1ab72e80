/* The errands other than a conversation. */
#include "mixture.h"

typedef struct {
    rouse_task_fn call;
    void *arg;
    int status;
} attempt;

static int make_attempt(rouse_scope *scope, void *arg) {
    (void)scope;
    attempt *self = arg;
    return self->status = self->call(self->arg);
}

int despite_interruptions(dice *from, rouse_task_fn call, void *arg) {
    attempt self = {.call = call, .arg = arg};
    for (rouse_duration timeout = 1000 + roll_delay(from) / 64;; timeout *= 2) {
        int verdict = rouse_scope_run(make_attempt, &self, rouse_after(timeout), NULL);
        if (self.status != ROUSE_ECANCELED) EXPECT_STATUS(verdict, self.status);
        if (verdict != ROUSE_EDEADLINE) return verdict;
    }
}

/* A fetch. It closes with input unread, which the server takes for a reset. */

int fetch_an_echo(world *self, dice *from) {
    const mixed_server *server = &self->servers[roll(from, SERVERS)];
    struct {
        header wanted;
        char pattern[3000];
    } request = {.wanted = {sizeof request.pattern, (uint32_t)roll(from, 1000)}};
    test_fill_pattern(request.pattern, sizeof request.pattern, request.wanted.offset);
    if (server->is_local || begin_connecting(self)) return 0;
    char reply[100];
    size_t count;
    int status = server->tls
                     ? rouse_fetch_reply_tls(server->address, server->tls->client, &request,
                                             sizeof request, reply, sizeof reply, &count, TEST_LONG)
                     : rouse_fetch_reply(server->address, &request, sizeof request, reply,
                                         sizeof reply, &count, TEST_LONG);
    end_connecting(self);
    EXPECT_EQ(count > 0, status == 0);
    EXPECT(test_is_pattern(reply, count, request.wanted.offset));
    return is_loss(status) && self->is_stopping ? 0 : status;
}

/* Channels. Each producer numbers its items, so a loss, a repeat or a swap shows. */

enum { PRODUCERS = 3, ITEMS = 30 };

typedef struct {
    size_t producer, number;
} item;

typedef struct {
    dice dice;
    rouse_channel *channel;
    item next;
} producer;

typedef struct {
    rouse_channel *channels[2];
    size_t counts[PRODUCERS];
} consumer;

static int send_item(void *arg) {
    producer *self = arg;
    return rouse_channel_send(self->channel, &self->next);
}

static int produce(void *arg) {
    producer *self = arg;
    for (; self->next.number < ITEMS; self->next.number++) {
        int status = despite_interruptions(&self->dice, send_item, self);
        if (status) return status;
    }
    return 0;
}

static void count_item(consumer *self, item got) {
    REQUIRE(got.producer < PRODUCERS);
    EXPECT_EQ(got.number, self->counts[got.producer]++);
}

static int take_item(void *arg) {
    consumer *self = arg;
    item got;
    const rouse_arm arms[] = {rouse_arm_recv(self->channels[0], &got),
                              rouse_arm_recv(self->channels[1], &got)};
    size_t chosen;
    int status = rouse_select(arms, COUNT_OF(arms), &chosen);
    if (!status) count_item(self, got);
    return status;
}

int pass_items(world *self, dice *from) {
    (void)self;
    consumer taker = {0};
    producer producers[PRODUCERS];
    for (size_t i = 0; i < COUNT_OF(taker.channels); i++)
        REQUIRE_OK(rouse_channel_create(&taker.channels[i], sizeof(item), roll(from, 3)));
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < PRODUCERS; i++) {
        producers[i] = (producer){split(from), taker.channels[i % 2], {.producer = i}};
        REQUIRE_OK(rouse_spawn_on(scope, roll_thread(from), produce, &producers[i]));
    }
    int status = 0;
    for (int taken = 0; !status && taken < PRODUCERS * ITEMS; taken++)
        status = despite_interruptions(from, take_item, &taker);
    status = rouse_scope_close(scope, status);
    for (size_t i = 0; i < COUNT_OF(taker.channels); i++) {
        for (item got; !rouse_channel_try_recv(taker.channels[i], &got);)
            count_item(&taker, got);
        rouse_channel_destroy(taker.channels[i]);
    }
    for (size_t i = 0; i < PRODUCERS; i++)
        EXPECT_EQ(taker.counts[i], producers[i].next.number);
    return status;
}

/* UDP. Only one datagram is under way at a time, so loopback loses none. */

typedef struct {
    rouse_udp *udp;
    char data[1200];
    size_t size;
    rouse_address sender;
} mailbox;

typedef struct {
    dice dice;
    char address[32];
    rouse_scope *race;
    bool is_done;
} pinger;

static int receive_datagram(void *arg) {
    mailbox *self = arg;
    return rouse_udp_recv(self->udp, self->data, sizeof self->data, &self->size, &self->sender);
}

static int ping(void *arg) {
    pinger *self = arg;
    mailbox box;
    REQUIRE_OK(rouse_udp_connect(&box.udp, self->address));
    int status = 0;
    for (size_t number = 0; !status && number < 8; number++) {
        size_t size = roll(&self->dice, sizeof box.data);
        test_fill_pattern(box.data, size, number);
        status = rouse_udp_send(box.udp, box.data, size, NULL);
        memset(box.data, 0, size);
        if (!status) status = despite_interruptions(&self->dice, receive_datagram, &box);
        if (!status) EXPECT(box.size == size && test_is_pattern(box.data, size, number));
    }
    rouse_udp_close(box.udp);
    self->is_done = !status;
    if (!status) rouse_scope_cancel(self->race);
    return status;
}

int exchange_datagrams(world *self, dice *from) {
    (void)self;
    mailbox box;
    rouse_address local;
    pinger client = {.dice = split(from)};
    bool is_named = roll(from, 2);
    REQUIRE_OK(rouse_udp_bind(&box.udp, is_named ? "localhost:0" : "127.0.0.1:0"));
    REQUIRE_OK(rouse_udp_local_address(box.udp, &local));
    (void)snprintf(client.address, sizeof client.address, "%s:%d",
                   is_named && test_has_ipv6() && roll(from, 2) ? "[::1]" : "127.0.0.1",
                   local.port);
    REQUIRE_OK(rouse_race_open(&client.race, rouse_never()));
    REQUIRE_OK(rouse_spawn_on(client.race, roll_thread(from), ping, &client));
    int status = 0;
    while (!status && !(status = despite_interruptions(from, receive_datagram, &box)))
        status = rouse_udp_send(box.udp, box.data, box.size, &box.sender);
    status = rouse_race_close(client.race, status);
    rouse_udp_close(box.udp);
    EXPECT(status || client.is_done);
    return status;
}

/* The pool of threads. */

typedef struct {
    rouse_duration duration;
    int runs;
} chore;

static int do_chore(void *arg) {
    chore *self = arg;
    test_block_thread(self->duration);
    self->runs++;
    return 0;
}

static int call_blocking(void *arg) {
    return rouse_call_blocking(do_chore, arg);
}

int call_the_pool(world *self, dice *from) {
    (void)self;
    int status = 0;
    for (int round = 0; !status && round < 4; round++) {
        chore work = {.duration = roll_delay(from) / 8};
        status = despite_interruptions(from, call_blocking, &work);
        EXPECT_EQ(work.runs, status ? 0 : 1);
    }
    return status;
}

/* Timers, in the jobs of a policy. */

static int sleep_and_check(void *duration) {
    rouse_instant start = rouse_now();
    int status = rouse_sleep(*(rouse_duration *)duration);
    if (!status) EXPECT_GE(rouse_now().ns - start.ns, *(rouse_duration *)duration);
    return status;
}

int keep_time(world *self, dice *from) {
    (void)self;
    rouse_duration durations[5];
    rouse_job jobs[COUNT_OF(durations)];
    size_t needed = 1 + roll(from, COUNT_OF(jobs)), kept = 0;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        durations[i] = i < needed || roll(from, 2) ? roll_delay(from) : TEST_LONG;
        jobs[i] = (rouse_job){sleep_and_check, &durations[i], .thread = roll_thread(from)};
    }
    int status = rouse_quorum(jobs, COUNT_OF(jobs), needed, rouse_never());
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        kept += jobs[i].outcome == ROUSE_JOB_KEPT;
    EXPECT_EQ(kept, status ? 0 : needed);
    /* Losers that a cancel from outside reached before the result do count as work cut short. */
    return status ? status : rouse_checkpoint();
}
