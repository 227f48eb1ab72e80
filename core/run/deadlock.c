/* What happens once every scheduler has stalled: say who waits for what, then cancel them all. */
#include <stdio.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/run/runtime.h"
#include "core/run/snapshot.h"
#include "core/scope/cancel.h"

typedef struct {
    char *text;
    size_t listed, unlisted;
} wait_list;

static void list_task(const rouse_node *node, void *arg) {
    enum { LONGEST_ITEM = 2 * ROUSE_NAME_SIZE + 16, LONGEST_ENDING = 32 };
    wait_list *list = arg;
    if (node->is_scope) return;
    size_t used = strlen(list->text);
    if (used + LONGEST_ITEM + LONGEST_ENDING > ROUSE_DETAIL_SIZE)
        list->unlisted++;
    else
        snprintf(list->text + used, ROUSE_DETAIL_SIZE - used, "%s%s in %s",
                 list->listed++ ? ", " : ": ", *node->name ? node->name : "a task",
                 node->waits_for);
}

static void describe_and_cancel(rouse_snapshot *snapshot, void *arg) {
    rouse_runtime *runtime = arg;
    if (runtime->root.child_count && !runtime->deadlocked) {
        runtime->deadlocked = true;
        wait_list list = {.text = runtime->detail};
        rouse_copy_text(list.text, ROUSE_DETAIL_SIZE,
                        "deadlock: every task waits and nothing can wake one");
        if (snapshot) rouse_snapshot_visit(snapshot, list_task, &list);
        size_t used = strlen(list.text);
        if (list.unlisted)
            snprintf(list.text + used, ROUSE_DETAIL_SIZE - used, " and %zu more", list.unlisted);
        rouse_scope_cancel_here(&runtime->root, ROUSE_CAUSE_CANCEL);
    }
    if (snapshot) rouse_snapshot_free(snapshot);
}

void rouse_runtime_on_deadlock(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_request_take(ROUSE_CONTAINER(mail, rouse_request, mail));
    rouse_snapshot *snapshot;
    if (!rouse_snapshot_begin(&snapshot, describe_and_cancel, rouse_runtime_of(scheduler)))
        describe_and_cancel(NULL, rouse_runtime_of(scheduler));
}
