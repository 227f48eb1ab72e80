/* A run whose first scheduler takes its turns from someone else's loop. */
#include "rouse/guest.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/run/runtime.h"
#include "core/scope/cancel.h"
#include "core/scope/token.h"

/* How soon to try again if the thread cannot become a fiber, which takes memory on Windows. */
#define RETRY_NS ROUSE_MS(10)

typedef struct {
    rouse_runtime *runtime;
    rouse_scope_fn body;
    rouse_verdict_fn done;
    void *arg;
    rouse_token *token;
} guest;

static int run_root_scope(void *arg) {
    guest *self = arg;
    return rouse_scope_run(self->body, self->arg, rouse_never(), self->token);
}

static int64_t take_turn(void *arg, bool evicted) {
    guest *self = arg;
    rouse_scheduler *scheduler = self->runtime->group.schedulers, *outer = rouse_here;
    if (rouse_os_fiber_enter(&scheduler->loop)) return rouse_os_now_ns() + RETRY_NS;
    rouse_here = scheduler;
    atomic_store_explicit(&self->runtime->host_thread, rouse_this_thread(), memory_order_relaxed);
    /* A host that has cancelled the token too gets the verdict that goes with the token. */
    if (evicted && !rouse_token_has_posted(self->token))
        rouse_scope_cancel_here(&self->runtime->root, ROUSE_CAUSE_CANCEL);
    int64_t until_ns = rouse_scheduler_turn(scheduler);
    rouse_here = outer;
    rouse_os_fiber_leave(&scheduler->loop);
    if (scheduler->finished) {
        rouse_token_destroy(self->token);
        self->done(rouse_runtime_finish(self->runtime), self->arg);
        free(self);
    }
    return until_ns;
}

static int check_options(rouse_options *complete, const rouse_options *options, size_t size) {
    int status = rouse_options_complete(complete, options, size);
    if (status) return status;
    if (complete->backend && strcmp(complete->backend, "libuv") != 0)
        return rouse_fail(ROUSE_EINVAL, "rouse_guest_start: the back end is libuv, not \"%.64s\"",
                          complete->backend);
    if (complete->flags & (ROUSE_VIRTUAL_CLOCK | ROUSE_WINDOWS_RULES))
        return rouse_fail(ROUSE_EINVAL,
                          "rouse_guest_start: a guest cannot use the virtual clock or simulate");
    return 0;
}

int rouse_guest_start_sized(struct uv_loop_s *loop, rouse_scope_fn body, rouse_verdict_fn done,
                            void *arg, rouse_token *token, const rouse_options *options,
                            size_t options_size) {
    static const char call[] = "rouse_guest_start";
    if (!loop || !body || !done) return rouse_fail_null(call, "loop, body or done");
    rouse_options complete;
    int status = check_options(&complete, options, options_size);
    if (status) return status;
    guest *self = malloc(sizeof *self);
    if (!self) return rouse_fail(ROUSE_ENOMEM, "%s: no memory for a guest", call);
    *self = (guest){.body = body, .done = done, .arg = arg, .token = token};
    io_backend *backend;
    int error = rouse_io_guest_create(&backend, loop, take_turn, self);
    status = error ? rouse_fail_os(error, "%s: joining a libuv loop", call)
                   : rouse_runtime_start(&self->runtime, &complete, backend, run_root_scope, self);
    if (status) {
        free(self);
        return status;
    }
    self->runtime->group.schedulers->is_guest = true;
    rouse_token_retain(token);
    return 0;
}
