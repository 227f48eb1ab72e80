/* Walking one thread's part of the scope tree, without recursion: scopes may nest very deep. */
#ifndef ROUSE_CORE_SCOPE_TREE_H
#define ROUSE_CORE_SCOPE_TREE_H

#include "core/scope/scope.h"

/* Neither may end a task or close a scope. `depth` counts the scopes and tasks from the top. */
typedef struct {
    bool (*scope)(rouse_scope *scope, size_t depth, void *arg); /* false: skip what is inside */
    void (*task)(rouse_task *task, size_t depth, void *arg);    /* may be NULL */
} rouse_tree_visitor;

/* Visits `top`, then its children in order with what they opened, then what its body opened. */
void rouse_tree_walk(rouse_scope *top, const rouse_tree_visitor *visitor, void *arg);

/* A task as a dump shows it. The strings are the task's own. */
rouse_node rouse_tree_describe_task(const rouse_task *task, size_t depth, int64_t now_ns);

#endif
