#include "core/timer.h"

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

void rouse_timer_arm(rouse_timers *timers, rouse_timer *timer, int64_t due_ns) {
    if (due_ns == ROUSE_NEVER_NS) return;
    timer->due_ns = due_ns;
    timer->serial = ++timers->last_serial;
    timer->child = NULL;
    timers->earliest = meld(timers->earliest, timer);
}

void rouse_timer_disarm(rouse_timers *timers, rouse_timer *timer) {
    if (!timer->serial) return;
    timer->serial = 0;
    rouse_timer *later = meld_siblings(timer->child);
    if (timer == timers->earliest) {
        timers->earliest = later;
        return;
    }
    if (timer->previous->child == timer)
        timer->previous->child = timer->next;
    else
        timer->previous->next = timer->next;
    if (timer->next) timer->next->previous = timer->previous;
    timers->earliest = meld(timers->earliest, later);
}

void rouse_timers_fire(rouse_timers *timers, int64_t now_ns) {
    while (timers->earliest && timers->earliest->due_ns <= now_ns) {
        rouse_timer *timer = timers->earliest;
        rouse_timer_disarm(timers, timer);
        timer->fire(timer);
    }
}
