#include "rouse/await.h"

#include "core/base/detail.h"
#include "core/sched/scheduler.h"
#include "core/scope/wait.h"
#include "platform/compiler.h"

struct rouse_completion {
    rouse_waiter waiter;
    rouse_withdraw_fn withdraw;
    void *arg;
};

/* The user's hook runs inside the call of whichever task cancels the scope. It is run as if outside
   a task, so that it can neither park that task nor change its error detail. */
static bool call_withdraw(rouse_waiter *waiter) {
    rouse_completion *completion = ROUSE_CONTAINER(waiter, rouse_completion, waiter);
    rouse_task *canceller = rouse_here->current;
    rouse_here->current = NULL;
    bool withdrawn = completion->withdraw(completion->arg);
    rouse_here->current = canceller;
    return withdrawn;
}

int rouse_await(const char *what, rouse_start_fn start, rouse_withdraw_fn withdraw, void *arg) {
    if (!start) return rouse_fail_null("rouse_await", "start");
    if (!what) what = "rouse_await";
    int status = rouse_call_begin(what);
    if (status) return rouse_call_end(status);
    rouse_completion completion = {.withdraw = withdraw, .arg = arg};
    rouse_waiter_init(&completion.waiter, what, withdraw ? call_withdraw : NULL);
    completion.waiter.external = true;
    status = start(&completion, arg);
    if (!status) {
        status = rouse_park(&completion.waiter);
        rouse_fail(status, "%s: it completed with status %d", what, status);
    }
    return rouse_call_end(status);
}

void rouse_complete(rouse_completion *completion, int status) {
    if (completion) rouse_wake(&completion->waiter, status);
}
