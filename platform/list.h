/* An intrusive ring. A list is the link at its head; a link in no list points at itself. */
#ifndef ROUSE_PLATFORM_LIST_H
#define ROUSE_PLATFORM_LIST_H

#include <stdbool.h>

#include "platform/compiler.h"

typedef struct rouse_link {
    struct rouse_link *next, *previous;
} rouse_link;

static inline void rouse_list_init(rouse_link *list) {
    list->next = list->previous = list;
}

static inline bool rouse_list_is_empty(const rouse_link *list) {
    return list->next == list;
}

static inline void rouse_list_append(rouse_link *list, rouse_link *link) {
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Moves every link of `others` to the end of `list`. */
static inline void rouse_list_append_all(rouse_link *list, rouse_link *others) {
    if (rouse_list_is_empty(others)) return;
    others->next->previous = list->previous;
    list->previous->next = others->next;
    others->previous->next = list;
    list->previous = others->previous;
    rouse_list_init(others);
}

static inline void rouse_list_remove(rouse_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    rouse_list_init(link);
}

/* Removes and returns the first link, or NULL. */
static inline rouse_link *rouse_list_take(rouse_link *list) {
    rouse_link *first = list->next;
    if (first == list) return NULL;
    list->next = first->next;
    first->next->previous = list;
    rouse_list_init(first);
    return first;
}

#endif
