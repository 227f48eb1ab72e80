/* The exchange: a ring of items, a queue of senders and a queue of receivers, under one lock. A
 * channel is one. So is a semaphore, whose items are empty, an event, which is set by closing it,
 * and a mutex.
 *
 * A call that has to wait puts an entry in a queue, and a select puts one in many. Whoever wants to
 * end the wait, a peer or a cancel, must first claim the waiter, and only one claim wins. The
 * winning peer moves the item itself, so nobody can overtake the waiter while it wakes. The other
 * entries of a claimed waiter are stale: peers drop them, and the waiter takes back what is left.
 */
#ifndef ROUSE_CORE_SYNC_EXCHANGE_H
#define ROUSE_CORE_SYNC_EXCHANGE_H

#include "core/base/latch.h"
#include "core/scope/wait.h"
#include "core/sync/biased_lock.h"
#include "platform/list.h"

typedef enum { EXCHANGE_SEND, EXCHANGE_RECEIVE } exchange_side;

typedef struct {
    rouse_biased_lock lock;
    rouse_link queues[2]; /* of entries, by side */
    unsigned char *items;
    size_t item_size, capacity;
    size_t first, count; /* of the items in the ring */
    size_t holds; /* keep it from being freed: the owner's, and one for each entry, feeder and
                     waiting select */
    size_t feeders;
    bool closed;
    int closed_status; /* what calls give from then on */
} rouse_exchange;

typedef struct {
    _Atomic(const void *) winner; /* NULL until claimed; the entry, if a peer served one */
    rouse_scheduler *scheduler;   /* its task's */
    rouse_latch *latch;           /* set if it is a plain thread that waits */
    int latch_status;
    bool is_lone; /* it is a task's, and in one queue alone */
    rouse_waiter waiter;
} exchange_waiter;

typedef struct {
    rouse_link link;
    exchange_waiter *waiting;
    rouse_exchange *exchange;
    exchange_side side;
    void *item;
} queue_entry;

/* Allocates `object_size` zeroed bytes that begin with the exchange, and room for the items. */
void *rouse_exchange_create(const char *call, size_t object_size, size_t item_size,
                            size_t capacity);
/* Only the first close counts. */
void rouse_exchange_close(rouse_exchange *exchange, int status);
/* Closes it and gives up the owner's hold. The last hold to go frees the object. */
void rouse_exchange_destroy(rouse_exchange *exchange);
void rouse_exchange_hold(rouse_exchange *exchange);
void rouse_exchange_release(rouse_exchange *exchange);
void rouse_exchange_add_feeder(rouse_exchange *exchange);
void rouse_exchange_remove_feeder(rouse_exchange *exchange);

/* Sends or receives, or gives ROUSE_EAGAIN. It sets no detail. */
int rouse_exchange_attempt(rouse_exchange *exchange, exchange_side side, void *item);

/* Each is the whole of the public call named `call`, after its arguments are checked. */
int rouse_exchange_try(rouse_exchange *exchange, exchange_side side, void *item, const char *call);
int rouse_exchange_wait(rouse_exchange *exchange, exchange_side side, void *item, const char *call);
int rouse_exchange_block(rouse_exchange *exchange, exchange_side side, void *item,
                         const char *call);

/* Gives `status`, with the detail that goes with it. */
int rouse_exchange_explain(int status, const char *call);

/* The rest is for select. A waiter that is woken with ROUSE_EAGAIN has to look again. */
void rouse_exchange_waiter_init(exchange_waiter *waiting, const char *call);
/* Claims the waiter for none of its entries. False if it was claimed already. */
bool rouse_exchange_waiter_call_off(exchange_waiter *waiting);
/* Whether an attempt would succeed, unless another thread comes first. */
bool rouse_exchange_looks_ready(rouse_exchange *exchange, exchange_side side);
/* Puts the entry in its queue, unless an attempt might succeed. */
bool rouse_queue_entry_join(queue_entry *entry);
/* Takes an entry back once its waiter is claimed. The caller has a hold of its own. */
void rouse_queue_entry_leave(queue_entry *entry);

#endif
