#include "core/sync/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "core/scope/wait.h"
#include "rouse/status.h"

/* A call that waits in one queue. Its parts lie together, so that a peer can fetch them at once. */
typedef struct {
    queue_entry entry;
    exchange_waiter waiting;
} lone_waiter;

void *rouse_exchange_create(const char *call, size_t object_size, size_t item_size,
                            size_t capacity) {
    rouse_exchange *exchange = calloc(1, object_size + item_size * capacity);
    if (!exchange) {
        rouse_fail(ROUSE_ENOMEM, "%s: out of memory", call);
        return NULL;
    }
    rouse_biased_lock_init(&exchange->lock);
    rouse_list_init(&exchange->queues[EXCHANGE_SEND]);
    rouse_list_init(&exchange->queues[EXCHANGE_RECEIVE]);
    exchange->items = (unsigned char *)exchange + object_size;
    exchange->item_size = item_size;
    exchange->capacity = capacity;
    exchange->holds = 1;
    return exchange;
}

static ROUSE_NOT_INLINED void lock_among_threads(rouse_exchange *exchange) {
    rouse_prefetch_range_to_write(exchange->queues, offsetof(rouse_exchange, closed) -
                                                        offsetof(rouse_exchange, queues));
    rouse_biased_lock_take_mutex(&exchange->lock);
    for (int side = EXCHANGE_SEND; side <= EXCHANGE_RECEIVE; side++)
        if (!rouse_list_is_empty(&exchange->queues[side]))
            rouse_prefetch_range_to_write(exchange->queues[side].next, sizeof(lone_waiter));
}

static inline void lock(rouse_exchange *exchange) {
    if (ROUSE_RARELY(!rouse_biased_lock_take_as_owner(&exchange->lock)))
        lock_among_threads(exchange);
}

static inline void unlock(rouse_exchange *exchange) {
    rouse_biased_lock_release(&exchange->lock);
}

static void release_holds(rouse_exchange *exchange, size_t count) {
    lock(exchange);
    exchange->holds -= count;
    bool abandoned = exchange->holds == 0;
    unlock(exchange);
    if (!abandoned) return;
    rouse_biased_lock_destroy(&exchange->lock);
    free(exchange);
}

static bool claim(exchange_waiter *waiting, const void *winner) {
    const void *nobody = NULL;
    return atomic_compare_exchange_strong(&waiting->winner, &nobody, winner);
}

bool rouse_exchange_waiter_call_off(exchange_waiter *waiting) {
    return claim(waiting, waiting);
}

/* This must not touch the exchange, which may be gone already if a peer has won the claim. */
static bool withdraw(rouse_waiter *waiter) {
    return rouse_exchange_waiter_call_off(ROUSE_CONTAINER(waiter, exchange_waiter, waiter));
}

void rouse_exchange_waiter_init(exchange_waiter *waiting, const char *call) {
    atomic_init(&waiting->winner, NULL);
    waiting->latch = NULL;
    waiting->scheduler = rouse_here;
    waiting->is_lone = false;
    rouse_waiter_init(&waiting->waiter, call, withdraw);
}

static void wake(exchange_waiter *waiting, int status) {
    if (ROUSE_USUALLY(!waiting->latch)) {
        rouse_wake_on(waiting->scheduler, &waiting->waiter, status);
        return;
    }
    waiting->latch_status = status;
    rouse_latch_open(waiting->latch);
}

/* A waiter in one queue can be claimed only under that queue's lock, or by a cancel on its own
   thread. So a peer on that thread, which has the lock, can meet no rival. */
static inline bool claim_for(queue_entry *entry) {
    exchange_waiter *waiting = entry->waiting;
    if (ROUSE_RARELY(!waiting->is_lone || waiting->scheduler != rouse_here))
        return claim(waiting, entry);
    if (atomic_load_explicit(&waiting->winner, memory_order_relaxed)) return false;
    atomic_store_explicit(&waiting->winner, entry, memory_order_relaxed);
    return true;
}

/* Claims the first in the queue that still waits. A waiter that is served never touches the
   exchange again, so its hold ends here. */
static inline queue_entry *serve_next(rouse_exchange *exchange, exchange_side side) {
    for (rouse_link *link; (link = rouse_list_take(&exchange->queues[side]));) {
        queue_entry *entry = ROUSE_CONTAINER(link, queue_entry, link);
        if (!claim_for(entry)) continue;
        exchange->holds--;
        return entry;
    }
    return NULL;
}

/* Most items are a pointer, whose copy needs no call. */
static inline void copy_item(const rouse_exchange *exchange, void *to, const void *from) {
    if (ROUSE_USUALLY(exchange->item_size == sizeof(void *)))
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

static inline int send_locked(rouse_exchange *exchange, const void *item, queue_entry **peer) {
    if (exchange->closed) return exchange->closed_status;
    if ((*peer = serve_next(exchange, EXCHANGE_RECEIVE))) {
        copy_item(exchange, (*peer)->item, item);
        return 0;
    }
    if (exchange->count == exchange->capacity) return ROUSE_EAGAIN;
    push(exchange, item);
    return 0;
}

static inline int receive_locked(rouse_exchange *exchange, void *item, queue_entry **peer) {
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
static ROUSE_ALWAYS_INLINE int attempt_locked(rouse_exchange *exchange, exchange_side side,
                                              void *item) {
    queue_entry *peer = NULL;
    int status = side == EXCHANGE_SEND ? send_locked(exchange, item, &peer)
                                       : receive_locked(exchange, item, &peer);
    if (status == ROUSE_EAGAIN) return status;
    unlock(exchange);
    if (peer) wake(peer->waiting, 0);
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

static void join_locked(rouse_exchange *exchange, queue_entry *entry) {
    rouse_list_append(&exchange->queues[entry->side], &entry->link);
    exchange->holds++;
    if (ROUSE_RARELY(exchange->feeders) && entry->side == EXCHANGE_RECEIVE)
        entry->waiting->waiter.external = true;
}

/* The caller has the lock, and this gives it up. */
static inline int park_in_queue(lone_waiter *self, rouse_exchange *exchange, exchange_side side,
                                void *item, const char *call) {
    self->entry.waiting = &self->waiting;
    self->entry.side = side;
    self->entry.item = item;
    rouse_exchange_waiter_init(&self->waiting, call);
    self->waiting.is_lone = true;
    join_locked(exchange, &self->entry);
    unlock(exchange);
    return rouse_park(&self->waiting.waiter);
}

static inline bool was_served(lone_waiter *self) {
    return atomic_load(&self->waiting.winner) == &self->entry;
}

/* Goes on after a wait that nobody served, and that ended with `status`. The owner may have
   destroyed the exchange meanwhile, so the hold of each such entry is kept to the end. */
static ROUSE_NOT_INLINED int leave_or_wait_again(lone_waiter *self, rouse_exchange *exchange,
                                                 int status) {
    const queue_entry *entry = &self->entry;
    size_t holds = 0;
    do {
        holds++;
        lock(exchange);
        rouse_list_remove(&self->entry.link);
        if (status != ROUSE_EAGAIN)
            unlock(exchange);
        else
            status = attempt_locked(exchange, entry->side, entry->item);
        if (status != ROUSE_EAGAIN) break;
        status = park_in_queue(self, exchange, entry->side, entry->item, self->waiting.waiter.what);
    } while (!was_served(self));
    release_holds(exchange, holds);
    return status;
}

static int explain_refusal(int status, exchange_side side) {
    if (status != ROUSE_EMISUSE || side != EXCHANGE_SEND) return status;
    return rouse_fail(status, "%s; a plain thread sends with a rouse_feeder", rouse_error_detail());
}

int rouse_exchange_wait(rouse_exchange *exchange, exchange_side side, void *item,
                        const char *call) {
    int status = rouse_call_begin(call);
    if (ROUSE_RARELY(status)) return rouse_call_end(explain_refusal(status, side));
    lock(exchange);
    status = attempt_locked(exchange, side, item);
    if (status == ROUSE_EAGAIN) {
        lone_waiter self;
        status = park_in_queue(&self, exchange, side, item, call);
        if (ROUSE_RARELY(!was_served(&self))) status = leave_or_wait_again(&self, exchange, status);
    }
    return rouse_call_end(ROUSE_RARELY(status) ? rouse_exchange_explain(status, call) : 0);
}

int rouse_exchange_block(rouse_exchange *exchange, exchange_side side, void *item,
                         const char *call) {
    lock(exchange);
    int status = attempt_locked(exchange, side, item);
    if (status != ROUSE_EAGAIN) return rouse_exchange_explain(status, call);
    rouse_latch latch;
    rouse_latch_init(&latch);
    exchange_waiter waiting = {.latch = &latch};
    queue_entry entry = {.waiting = &waiting, .side = side, .item = item};
    join_locked(exchange, &entry);
    unlock(exchange);
    rouse_latch_pass(&latch);
    return rouse_exchange_explain(waiting.latch_status, call);
}

/* A select may send and receive on one channel, and cannot be its own peer. `self` may be NULL. */
static bool has_peer(rouse_exchange *exchange, exchange_side side, const exchange_waiter *self) {
    rouse_link *own = &exchange->queues[side], *queue = &exchange->queues[!side];
    /* With many arms on one channel, only the first of a side has to search past the others. A peer
       that came after that one would have found it, and so would have claimed the select. */
    if (!rouse_list_is_empty(own) &&
        ROUSE_CONTAINER(own->previous, queue_entry, link)->waiting == self)
        return false;
    for (rouse_link *link = queue->next, *next; link != queue; link = next) {
        next = link->next;
        exchange_waiter *waiting = ROUSE_CONTAINER(link, queue_entry, link)->waiting;
        if (waiting == self) continue;
        if (!atomic_load(&waiting->winner)) return true;
        rouse_list_remove(link);
    }
    return false;
}

static bool is_ready(rouse_exchange *exchange, exchange_side side, const exchange_waiter *self) {
    size_t blocking_count = side == EXCHANGE_SEND ? exchange->capacity : 0;
    return exchange->closed || exchange->count != blocking_count || has_peer(exchange, side, self);
}

bool rouse_exchange_looks_ready(rouse_exchange *exchange, exchange_side side) {
    lock(exchange);
    bool ready = is_ready(exchange, side, NULL);
    unlock(exchange);
    return ready;
}

bool rouse_queue_entry_join(queue_entry *entry) {
    rouse_exchange *exchange = entry->exchange;
    lock(exchange);
    bool waits = !is_ready(exchange, entry->side, entry->waiting);
    if (waits) join_locked(exchange, entry);
    unlock(exchange);
    return waits;
}

void rouse_queue_entry_leave(queue_entry *entry) {
    if (atomic_load(&entry->waiting->winner) == entry) return;
    lock(entry->exchange);
    rouse_list_remove(&entry->link);
    entry->exchange->holds--;
    unlock(entry->exchange);
}

void rouse_exchange_close(rouse_exchange *exchange, int status) {
    lock(exchange);
    if (!exchange->closed) exchange->closed_status = status;
    exchange->closed = true;
    for (queue_entry *entry; (entry = serve_next(exchange, EXCHANGE_SEND)) ||
                             (entry = serve_next(exchange, EXCHANGE_RECEIVE));)
        wake(entry->waiting, status);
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

/* While a channel has a feeder, a receiver can be woken from outside the run and is no deadlock.
   That is noted when it parks, so when the first feeder comes or the last goes, it parks again. */
static void requeue_receivers(rouse_exchange *exchange) {
    for (rouse_link *link; (link = rouse_list_take(&exchange->queues[EXCHANGE_RECEIVE]));) {
        exchange_waiter *waiting = ROUSE_CONTAINER(link, queue_entry, link)->waiting;
        if (rouse_exchange_waiter_call_off(waiting)) wake(waiting, ROUSE_EAGAIN);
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
