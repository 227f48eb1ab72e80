#include "rouse/dump.h"

#include "core/base/detail.h"
#include "core/run/snapshot.h"
#include "core/scope/wait.h"

typedef struct {
    rouse_waiter waiter;
    rouse_snapshot *snapshot;
} dumper;

static bool withdraw(rouse_waiter *waiter) {
    rouse_snapshot_abandon(ROUSE_CONTAINER(waiter, dumper, waiter)->snapshot);
    return true;
}

static void on_snapshot(rouse_snapshot *snapshot, void *waiter) {
    (void)snapshot;
    rouse_wake(waiter, 0);
}

int rouse_dump(rouse_node_fn visit, void *arg) {
    if (!visit) return rouse_fail_null("rouse_dump", "visit");
    if (!rouse_current_task()) return rouse_fail_outside("rouse_dump");
    rouse_scheduler_read_mail(rouse_here);
    dumper self;
    rouse_waiter_init(&self.waiter, "rouse_dump", withdraw);
    bool whole = rouse_snapshot_begin(&self.snapshot, on_snapshot, &self.waiter);
    if (whole) {
        int status = rouse_park(&self.waiter);
        if (status) return rouse_call_end(status);
        whole = rouse_snapshot_visit(self.snapshot, visit, arg);
        rouse_snapshot_free(self.snapshot);
    }
    if (!whole) return rouse_fail(ROUSE_ENOMEM, "rouse_dump: no memory for a copy of the tree");
    return rouse_call_end(0);
}
