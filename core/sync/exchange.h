/* The exchange: a ring of items and two lines of waiters, under one lock. A channel is one. So is
 * a semaphore, whose items are empty, an event, which is set by closing it, and a mutex.
 *
 * A waiter is a "party", with a "ticket" in each line that it waits in: one, or many for a select.
 * Whoever ends the wait, a peer or a cancel, must first claim the party, and only one claim wins.
 * The winning peer moves the item itself, so nobody can overtake the party while it wakes. Tickets
 * of a party that is claimed are stale: peers drop them, and the party takes back what is left. */
#ifndef ROUSE_CORE_SYNC_EXCHANGE_H
#define ROUSE_CORE_SYNC_EXCHANGE_H

#include "core/base/latch.h"
#include "core/scope/wait.h"
#include "platform/list.h"

typedef enum { EXCHANGE_SEND, EXCHANGE_RECEIVE } exchange_side;

typedef struct {
    os_mutex lock;
    rouse_link lines[2]; /* of tickets, by side */
    unsigned char *items;
    size_t item_size, capacity;
    size_t first, count; /* of the items in the ring */
    size_t holds;        /* the owner's, and one for each ticket, feeder and waiting select */
    size_t feeders;
    bool closed;
    int closed_status; /* what calls give from then on */
} rouse_exchange;

typedef struct {
    _Atomic(const void *) winner; /* NULL until claimed; the ticket, if a peer served one */
    rouse_waiter waiter;
    rouse_latch *latch; /* set if it is a plain thread that waits */
    int latch_status;
} exchange_party;

typedef struct {
    rouse_link link;
    exchange_party *party;
    rouse_exchange *exchange;
    exchange_side side;
    void *item;
} exchange_ticket;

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

/* The rest is for select. A party that is woken with ROUSE_EAGAIN has to look again. */
void rouse_party_init(exchange_party *party, const char *call);
/* Claims the party for none of its tickets. False if it was claimed already. */
bool rouse_party_call_off(exchange_party *party);
/* Puts the ticket in line, unless an attempt might succeed. */
bool rouse_ticket_join(exchange_ticket *ticket);
/* Takes a ticket back once its party is claimed. The caller has a hold of its own. */
void rouse_ticket_leave(exchange_ticket *ticket);

#endif
