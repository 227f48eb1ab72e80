#include "core/sync/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "rouse/status.h"

void *rouse_exchange_create(const char *call, size_t object_size, size_t item_size,
                            size_t capacity) {
    rouse_exchange *exchange = calloc(1, object_size + item_size * capacity);
    if (!exchange) {
        rouse_fail(ROUSE_ENOMEM, "%s: out of memory", call);
        return NULL;
    }
    rouse_os_mutex_init(&exchange->lock);
    rouse_list_init(&exchange->lines[EXCHANGE_SEND]);
    rouse_list_init(&exchange->lines[EXCHANGE_RECEIVE]);
    exchange->items = (unsigned char *)exchange + object_size;
    exchange->item_size = item_size;
    exchange->capacity = capacity;
    exchange->holds = 1;
    return exchange;
}

static void lock(rouse_exchange *exchange) {
    rouse_os_mutex_lock(&exchange->lock);
}

static void unlock(rouse_exchange *exchange) {
    rouse_os_mutex_unlock(&exchange->lock);
}

static void release_holds(rouse_exchange *exchange, size_t count) {
    lock(exchange);
    exchange->holds -= count;
    bool abandoned = exchange->holds == 0;
    unlock(exchange);
    if (!abandoned) return;
    rouse_os_mutex_destroy(&exchange->lock);
    free(exchange);
}

static bool claim(exchange_party *party, const void *winner) {
    const void *nobody = NULL;
    return atomic_compare_exchange_strong(&party->winner, &nobody, winner);
}

bool rouse_party_call_off(exchange_party *party) {
    return claim(party, party);
}

/* It leaves the exchange alone, which may be gone if a peer has won. */
static bool withdraw(rouse_waiter *waiter) {
    return rouse_party_call_off(ROUSE_CONTAINER(waiter, exchange_party, waiter));
}

void rouse_party_init(exchange_party *party, const char *call) {
    atomic_init(&party->winner, NULL);
    party->latch = NULL;
    rouse_waiter_init(&party->waiter, call, withdraw);
}

static void wake(exchange_party *party, int status) {
    if (!party->latch) {
        rouse_wake(&party->waiter, status);
        return;
    }
    party->latch_status = status;
    rouse_latch_open(party->latch);
}

/* Claims the first in line that still waits. It will not come back, so its hold ends here. */
static inline exchange_ticket *serve_next(rouse_exchange *exchange, exchange_side side) {
    for (rouse_link *link; (link = rouse_list_take(&exchange->lines[side]));) {
        exchange_ticket *ticket = ROUSE_CONTAINER(link, exchange_ticket, link);
        if (!claim(ticket->party, ticket)) continue;
        exchange->holds--;
        return ticket;
    }
    return NULL;
}

/* Most items are a pointer, whose copy needs no call. */
static inline void copy_item(const rouse_exchange *exchange, void *to, const void *from) {
    if (exchange->item_size == sizeof(void *))
        memmove(to, from, sizeof(void *));
    else if (exchange->item_size)
        memmove(to, from, exchange->item_size);
}

static void push(rouse_exchange *exchange, const void *item) {
    size_t index = exchange->first + exchange->count++;
    if (index >= exchange->capacity) index -= exchange->capacity;
    copy_item(exchange, exchange->items + index * exchange->item_size, item);
}

static void pop(rouse_exchange *exchange, void *item) {
    copy_item(exchange, item, exchange->items + exchange->first * exchange->item_size);
    exchange->count--;
    if (++exchange->first == exchange->capacity) exchange->first = 0;
}

static inline int send_locked(rouse_exchange *exchange, const void *item, exchange_ticket **peer) {
    if (exchange->closed) return exchange->closed_status;
    if ((*peer = serve_next(exchange, EXCHANGE_RECEIVE))) {
        copy_item(exchange, (*peer)->item, item);
        return 0;
    }
    if (exchange->count == exchange->capacity) return ROUSE_EAGAIN;
    push(exchange, item);
    return 0;
}

static inline int receive_locked(rouse_exchange *exchange, void *item, exchange_ticket **peer) {
    *peer = serve_next(exchange, EXCHANGE_SEND);
    if (exchange->count) {
        pop(exchange, item);
        if (*peer) push(exchange, (*peer)->item);
        return 0;
    }
    if (!*peer) return exchange->closed ? exchange->closed_status : ROUSE_EAGAIN;
    copy_item(exchange, item, (*peer)->item);
    return 0;
}

/* Unless it gives ROUSE_EAGAIN, it has unlocked. The peer is woken after that, so that one on
   another thread does not run straight into the lock. */
static inline int attempt_locked(rouse_exchange *exchange, exchange_side side, void *item) {
    exchange_ticket *peer = NULL;
    int status = side == EXCHANGE_SEND ? send_locked(exchange, item, &peer)
                                       : receive_locked(exchange, item, &peer);
    if (status == ROUSE_EAGAIN) return status;
    unlock(exchange);
    if (peer) wake(peer->party, 0);
    return status;
}

int rouse_exchange_attempt(rouse_exchange *exchange, exchange_side side, void *item) {
    lock(exchange);
    int status = attempt_locked(exchange, side, item);
    if (status == ROUSE_EAGAIN) unlock(exchange);
    return status;
}

int rouse_exchange_explain(int status, const char *call) {
    if (status == ROUSE_ECLOSED) return rouse_fail(status, "%s: it is closed or destroyed", call);
    if (status == ROUSE_EAGAIN) return rouse_fail(status, "%s: it would have had to wait", call);
    return status;
}

int rouse_exchange_try(rouse_exchange *exchange, exchange_side side, void *item, const char *call) {
    return rouse_exchange_explain(rouse_exchange_attempt(exchange, side, item), call);
}

static void join_locked(rouse_exchange *exchange, exchange_ticket *ticket) {
    rouse_list_append(&exchange->lines[ticket->side], &ticket->link);
    exchange->holds++;
    if (exchange->feeders && ticket->side == EXCHANGE_RECEIVE)
        ticket->party->waiter.external = true;
}

/* A ticket that nobody served passes its hold to this call, since the owner's may have gone. */
static int park_in_line(rouse_exchange *exchange, exchange_side side, void *item,
                        const char *call) {
    int status;
    size_t holds = 0;
    lock(exchange);
    while ((status = attempt_locked(exchange, side, item)) == ROUSE_EAGAIN) {
        exchange_party party;
        exchange_ticket ticket = {.party = &party, .side = side, .item = item};
        rouse_party_init(&party, call);
        join_locked(exchange, &ticket);
        unlock(exchange);
        status = rouse_park(&party.waiter);
        if (atomic_load(&party.winner) == &ticket) break;
        holds++;
        lock(exchange);
        rouse_list_remove(&ticket.link);
        if (status == ROUSE_EAGAIN) continue;
        unlock(exchange);
        break;
    }
    if (holds) release_holds(exchange, holds);
    return status;
}

int rouse_exchange_wait(rouse_exchange *exchange, exchange_side side, void *item,
                        const char *call) {
    int status = rouse_call_begin(call);
    if (!status)
        status = rouse_exchange_explain(park_in_line(exchange, side, item, call), call);
    else if (status == ROUSE_EMISUSE && side == EXCHANGE_SEND)
        rouse_fail(status, "%s; a plain thread sends with a rouse_feeder", rouse_error_detail());
    return rouse_call_end(status);
}

int rouse_exchange_block(rouse_exchange *exchange, exchange_side side, void *item,
                         const char *call) {
    lock(exchange);
    int status = attempt_locked(exchange, side, item);
    if (status != ROUSE_EAGAIN) return rouse_exchange_explain(status, call);
    rouse_latch latch;
    rouse_latch_init(&latch);
    exchange_party party = {.latch = &latch};
    exchange_ticket ticket = {.party = &party, .side = side, .item = item};
    join_locked(exchange, &ticket);
    unlock(exchange);
    rouse_latch_pass(&latch);
    return rouse_exchange_explain(party.latch_status, call);
}

/* A select may send and receive on one channel, and cannot be its own peer. */
static bool has_peer_for(rouse_exchange *exchange, const exchange_ticket *ticket) {
    rouse_link *line = &exchange->lines[!ticket->side];
    for (rouse_link *link = line->next, *next; link != line; link = next) {
        next = link->next;
        exchange_party *party = ROUSE_CONTAINER(link, exchange_ticket, link)->party;
        if (party == ticket->party) continue;
        if (!atomic_load(&party->winner)) return true;
        rouse_list_remove(link);
    }
    return false;
}

bool rouse_ticket_join(exchange_ticket *ticket) {
    rouse_exchange *exchange = ticket->exchange;
    lock(exchange);
    size_t blocking_count = ticket->side == EXCHANGE_SEND ? exchange->capacity : 0;
    bool waits =
        !exchange->closed && exchange->count == blocking_count && !has_peer_for(exchange, ticket);
    if (waits) join_locked(exchange, ticket);
    unlock(exchange);
    return waits;
}

void rouse_ticket_leave(exchange_ticket *ticket) {
    if (atomic_load(&ticket->party->winner) == ticket) return;
    lock(ticket->exchange);
    rouse_list_remove(&ticket->link);
    ticket->exchange->holds--;
    unlock(ticket->exchange);
}

void rouse_exchange_close(rouse_exchange *exchange, int status) {
    lock(exchange);
    if (!exchange->closed) exchange->closed_status = status;
    exchange->closed = true;
    for (exchange_ticket *ticket; (ticket = serve_next(exchange, EXCHANGE_SEND)) ||
                                  (ticket = serve_next(exchange, EXCHANGE_RECEIVE));)
        wake(ticket->party, status);
    unlock(exchange);
}

void rouse_exchange_hold(rouse_exchange *exchange) {
    lock(exchange);
    exchange->holds++;
    unlock(exchange);
}

void rouse_exchange_release(rouse_exchange *exchange) {
    release_holds(exchange, 1);
}

void rouse_exchange_destroy(rouse_exchange *exchange) {
    rouse_exchange_close(exchange, ROUSE_ECLOSED);
    rouse_exchange_release(exchange);
}

/* Whether a wait can be a deadlock is settled when it parks, so these have to park again. */
static void requeue_receivers(rouse_exchange *exchange) {
    for (rouse_link *link; (link = rouse_list_take(&exchange->lines[EXCHANGE_RECEIVE]));) {
        exchange_party *party = ROUSE_CONTAINER(link, exchange_ticket, link)->party;
        if (rouse_party_call_off(party)) wake(party, ROUSE_EAGAIN);
    }
}

void rouse_exchange_add_feeder(rouse_exchange *exchange) {
    lock(exchange);
    exchange->holds++;
    if (exchange->feeders++ == 0) requeue_receivers(exchange);
    unlock(exchange);
}

void rouse_exchange_remove_feeder(rouse_exchange *exchange) {
    lock(exchange);
    if (--exchange->feeders == 0) requeue_receivers(exchange);
    unlock(exchange);
    rouse_exchange_release(exchange);
}
