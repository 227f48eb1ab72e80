/* The public calls on a process. */
#include <stdio.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/base/options.h"
#include "core/sched/simulation.h"
#include "core/scope/wait.h"
#include "core/sync/inner_waits.h"
#include "net/process/process.h"

#define DEFAULT_GRACE ROUSE_SEC(5)
/* A shield needs a finite deadline, and nobody will see this one come. */
#define LONGEST_GRACE ROUSE_SEC(100LL * 365 * 24 * 3600)

static const char start_call[] = "rouse_process_start";

static int check_environment(const char *const *environment) {
    for (; environment && *environment; environment++)
        /* Windows has names that start with "=". */
        if (!**environment || !strchr(*environment + 1, '='))
            return rouse_fail(ROUSE_EINVAL, "%s: \"%.100s\" in the environment is not NAME=value",
                              start_call, *environment);
    return 0;
}

static int read_options(rouse_process_options *options, const rouse_process_options *given,
                        size_t given_size) {
    int status = rouse_options_copy(start_call, options, sizeof *options, given, given_size);
    if (status) return status;
    if (options->flags & ~(size_t)ROUSE_PROCESS_FOREGROUND)
        return rouse_fail(ROUSE_EINVAL, "%s: unknown flags", start_call);
    if (options->grace < 0) return rouse_fail(ROUSE_EINVAL, "%s: grace is negative", start_call);
    if (!options->grace) options->grace = DEFAULT_GRACE;
    if (options->grace > LONGEST_GRACE) options->grace = LONGEST_GRACE;
    status = check_environment(options->environment);
    return status ? status : rouse_process_check_redirects(options);
}

static int launch(rouse_process *process, const char *const *arguments,
                  const rouse_process_options *options, const process_handles *handles) {
    os_process_plan plan = {.arguments = arguments,
                            .environment = options->environment,
                            .folder = options->folder,
                            .in_foreground = options->flags & ROUSE_PROCESS_FOREGROUND};
    memcpy(plan.streams, handles->theirs, sizeof plan.streams);
    memcpy(plan.must_empty, handles->must_empty, sizeof plan.must_empty);
    const char *culprit = NULL;
    int error = rouse_os_process_start(&process->os, &plan, &culprit);
    if (!culprit) return rouse_fail_os(error, "%s: %.200s", start_call, arguments[0]);
    if (culprit == plan.folder)
        return rouse_fail_os(error, "%s: %.50s: its folder %.150s", start_call, arguments[0],
                             culprit);
    return rouse_fail_os(error, "%s: %.200s: %s", start_call, arguments[0], culprit);
}

/* All that can fail comes before the launch, so that a failed start has run no program. */
static int start(rouse_process **started, rouse_scope *scope, const char *const *arguments,
                 const rouse_process_options *options) {
    char name[PIPE_NAME_SIZE + sizeof "process "];
    snprintf(name, sizeof name, "process %.*s", (int)PIPE_NAME_SIZE, arguments[0]);
    rouse_process *process;
    int status = rouse_process_create(&process, scope, name);
    if (status) return status;
    process->grace = options->grace;
    process_handles handles;
    status = rouse_process_open_handles(process, options, &handles);
    if (!status) status = launch(process, arguments, options, &handles);
    rouse_process_finish_handles(process, &handles, name, !status);
    if (!status) *started = process;
    rouse_process_tell(process, status ? NEWS_NOT_STARTED : NEWS_STARTED);
    return status;
}

int rouse_process_start_sized(rouse_process **process, rouse_scope *scope,
                              const char *const *arguments, const rouse_process_options *options,
                              size_t options_size) {
    if (!process) return rouse_fail_null(start_call, "process");
    *process = NULL;
    if (!arguments || !arguments[0] || !*arguments[0])
        return rouse_fail(ROUSE_EINVAL, "%s: the arguments name no program", start_call);
    rouse_process_options complete;
    int status = read_options(&complete, options, options_size);
    if (!status) status = rouse_scope_check_usable(start_call, scope);
    if (!status) status = rouse_refuse_if_simulated(start_call);
    if (status) return status;
    status = rouse_call_begin(start_call);
    return rouse_call_end(status ? status : start(process, scope, arguments, &complete));
}

static rouse_stream *stream_of(const rouse_process *process, size_t which) {
    rouse_pipe_stream *pipe = process ? process->streams[which].pipe : NULL;
    return pipe ? &pipe->stream : NULL;
}

rouse_stream *rouse_process_stream(rouse_process *process) {
    return stream_of(process, MAIN_STREAM);
}

rouse_stream *rouse_process_error_stream(rouse_process *process) {
    return stream_of(process, ERROR_STREAM);
}

int64_t rouse_process_id(const rouse_process *process) {
    return process ? process->os.id : 0;
}

int rouse_process_wait(rouse_process *process, int *exit_status) {
    static const char call[] = "rouse_process_wait";
    if (exit_status) *exit_status = 0;
    if (!process) return rouse_fail_null(call, "process");
    if (!rouse_current_task()) return rouse_fail_outside(call);
    int status = rouse_event_wait_in(process->exited, call);
    if (status) return status;
    if (process->exit_error)
        return rouse_fail_os(process->exit_error,
                             "%s: the exit status is lost, as happens when SIGCHLD is ignored",
                             call);
    if (exit_status) *exit_status = process->exit_status;
    return 0;
}
