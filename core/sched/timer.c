#include "core/sched/timer.h"

#include <stddef.h>

static bool comes_before(const rouse_timer *one, const rouse_timer *other) {
    return one->due_ns != other->due_ns ? one->due_ns < other->due_ns : one->serial < other->serial;
}

/* Joins two heaps. The `next` and `previous` of a heap's root mean nothing. */
static rouse_timer *meld(rouse_timer *one, rouse_timer *other) {
    if (!one || !other) return one ? one : other;
    rouse_timer *parent = comes_before(one, other) ? one : other;
    rouse_timer *child = parent == one ? other : one;
    child->previous = parent;
    child->next = parent->child;
    if (child->next) child->next->previous = child;
    parent->child = child;
    return parent;
}

/* In pairs from the left, then those from the right, which keeps removal logarithmic on average. */
static rouse_timer *meld_siblings(rouse_timer *first) {
    rouse_timer *pairs = NULL, *heap = NULL;
    while (first) {
        rouse_timer *second = first->next;
        rouse_timer *rest = second ? second->next : NULL;
        rouse_timer *pair = meld(first, second);
        pair->next = pairs;
        pairs = pair;
        first = rest;
    }
    while (pairs) {
        rouse_timer *rest = pairs->next;
        heap = meld(heap, pairs);
        pairs = rest;
    }
    return heap;
}

/* A server gives every read the same timeout, so each new timer is due after the one armed before
   it. It is then made that one's child, and a timer in such a chain is disarmed in constant time.
 */
void rouse_timer_arm(rouse_timers *timers, rouse_timer *timer, int64_t due_ns) {
    if (due_ns == ROUSE_NEVER_NS) return;
    timer->due_ns = due_ns;
    timer->serial = ++timers->last_serial;
    timer->child = NULL;
    if (timers->newest && comes_before(timers->newest, timer))
        meld(timers->newest, timer);
    else
        timers->earliest = meld(timers->earliest, timer);
    timers->newest = timer;
}

/* The heap of its children takes its place. */
void rouse_timer_remove(rouse_timers *timers, rouse_timer *timer) {
    timer->serial = 0;
    bool is_root = timer == timers->earliest;
    if (timer == timers->newest) timers->newest = is_root ? NULL : timer->previous;
    rouse_timer *later = meld_siblings(timer->child);
    if (is_root) {
        timers->earliest = later;
        return;
    }
    rouse_timer *previous = timer->previous, *next = timer->next;
    if (later) {
        later->previous = previous;
        later->next = next;
    }
    *(previous->child == timer ? &previous->child : &previous->next) = later ? later : next;
    if (next) next->previous = later ? later : previous;
}

void rouse_timers_fire(rouse_timers *timers, int64_t now_ns) {
    while (timers->earliest && timers->earliest->due_ns <= now_ns) {
        rouse_timer *timer = timers->earliest;
        rouse_timer_remove(timers, timer);
        timer->fire(timer);
    }
}
