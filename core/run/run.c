#include "rouse/run.h"

#include "core/base/detail.h"
#include "core/run/runtime.h"
#include "platform/simulator.h"

static int run(rouse_task_fn fn, void *arg, const rouse_options *options,
               const io_backend_type *type, const os_fiber *thread) {
    io_backend *backend;
    int error = type->create(&backend);
    if (error) return rouse_fail_os(error, "rouse_run: starting the %s back end", type->name);
    rouse_runtime *runtime;
    int status = rouse_runtime_start(&runtime, options, backend, fn, arg);
    if (status) return status;
    rouse_here = runtime->group.schedulers;
    rouse_here->loop = *thread;
    rouse_scheduler_loop(rouse_here);
    rouse_here = NULL;
    return rouse_runtime_finish(runtime);
}

int rouse_run_sized(rouse_task_fn fn, void *arg, const rouse_options *options,
                    size_t options_size) {
    if (!fn) return rouse_fail_null("rouse_run", "fn");
    rouse_options complete;
    const io_backend_type *type = NULL;
    int status = rouse_options_complete(&complete, options, options_size);
    if (!status) status = rouse_options_find_backend(complete.backend, &type);
    if (status) return status;
    if (type == &rouse_io_sim && complete.threads > 1)
        return rouse_fail(ROUSE_EINVAL,
                          "options: the back end \"sim\" needs threads to be 1, not %zu",
                          complete.threads);
    if (type != &rouse_io_sim && (complete.flags & ROUSE_WINDOWS_RULES))
        return rouse_fail(ROUSE_EINVAL,
                          "options.flags: ROUSE_WINDOWS_RULES needs the back end \"sim\"");
    if (rouse_here)
        return rouse_fail(ROUSE_EMISUSE, "rouse_run: called inside a task; open a scope instead");
    os_fiber thread = {0};
    int error = rouse_os_fiber_enter(&thread);
    if (error) return rouse_fail_os(error, "rouse_run: making this thread a fiber");
    status = run(fn, arg, &complete, type, &thread);
    rouse_os_fiber_leave(&thread);
    return status;
}
