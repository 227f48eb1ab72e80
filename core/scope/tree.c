#include "core/scope/tree.h"

void rouse_tree_walk(rouse_scope *top, const rouse_tree_visitor *visitor, void *arg) {
    size_t depth = 0;
    if (!visitor->scope(top, depth, arg)) return;
    rouse_scope *scope = top;
    rouse_link *link = top->children.next;
    for (;;) {
        if (link != &scope->children) {
            rouse_task *child = ROUSE_CONTAINER(link, rouse_task, sibling);
            if (link->next != &scope->children)
                rouse_task_prefetch_beyond(child, ROUSE_CONTAINER(link->next, rouse_task, sibling));
            if (visitor->task) visitor->task(child, depth + 1, arg);
            link = link->next;
            if (!child->outermost || !visitor->scope(child->outermost, depth + 2, arg)) continue;
            scope = child->outermost;
            link = scope->children.next;
            depth += 2;
        } else if (scope->nested && visitor->scope(scope->nested, depth + 1, arg)) {
            scope = scope->nested;
            link = scope->children.next;
            depth++;
        } else {
            for (; scope != top && scope->parent->nested == scope; depth--)
                scope = scope->parent;
            if (scope == top) return;
            link = scope->owner->sibling.next;
            scope = scope->parent;
            depth -= 2;
        }
    }
}

rouse_node rouse_tree_describe_task(const rouse_task *task, size_t depth, int64_t now_ns) {
    const char *unparked = task == task->scheduler->current ? "running" : "ready";
    rouse_duration waited = task->waiter ? now_ns - task->waiter->since_ns : 0;
    return (rouse_node){.depth = depth,
                        .thread = task->scheduler->index,
                        .name = task->name,
                        .note = task->note ? task->note : "",
                        .waits_for = task->waiter ? task->waiter->what : unparked,
                        .remaining = rouse_time_left(task->scope->deadline_ns, now_ns),
                        .cancelled = task->scope->cause != ROUSE_CAUSE_NONE,
                        .waited = waited > 0 ? waited : 0};
}
