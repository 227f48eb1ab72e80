/* Where a process's three streams lead, and what the close of our side of them means. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "net/process/process.h"

static const char call[] = "rouse_process_start";
static const char *const names[] = {"input", "output", "errors"};

static const char *find_mistake(const rouse_redirect *redirect, os_standard which) {
    size_t to = redirect->to;
    bool is_input = which == OS_STANDARD_INPUT, is_errors = which == OS_STANDARD_ERROR;
    bool needs_path = to == ROUSE_REDIRECT_FILE || to == ROUSE_REDIRECT_APPEND;
    bool needs_process = to == ROUSE_REDIRECT_PROCESS && is_input;
    if (to > ROUSE_REDIRECT_PROCESS || (to == ROUSE_REDIRECT_APPEND && is_input) ||
        (to == ROUSE_REDIRECT_OUTPUT && !is_errors) || (to == ROUSE_REDIRECT_PROCESS && is_errors))
        return "cannot be redirected that way";
    if (needs_path != (redirect->path != NULL))
        return needs_path ? "needs a path" : "has a path, but is not redirected to a file";
    if (needs_process != (redirect->process != NULL))
        return needs_process ? "needs a process" : "has a process, but does not read from one";
    return NULL;
}

int rouse_process_check_redirects(rouse_process_options *options) {
    rouse_redirect *const redirects[] = {&options->input, &options->output, &options->errors};
    for (os_standard which = OS_STANDARD_INPUT; which <= OS_STANDARD_ERROR; which++) {
        rouse_redirect *redirect = redirects[which];
        const char *mistake = find_mistake(redirect, which);
        if (mistake) return rouse_fail(ROUSE_EINVAL, "%s: `%s` %s", call, names[which], mistake);
        if (redirect->to) continue;
        redirect->to = which == OS_STANDARD_ERROR ? ROUSE_REDIRECT_INHERIT : ROUSE_REDIRECT_STREAM;
    }
    return 0;
}

static int open_pipe(rouse_process *process, process_handles *handles, os_standard which) {
    process_stream *stream =
        &process->streams[which == OS_STANDARD_ERROR ? ERROR_STREAM : MAIN_STREAM];
    if (!stream->pipe) stream->pipe = calloc(1, sizeof *stream->pipe);
    if (!stream->pipe) return ROUSE_ENOMEM;
    int error = rouse_os_pipe_to_child(&handles->ours[which], &handles->theirs[which], which);
    handles->has_ours[which] = !error;
    return error;
}

static int open_pipe_for_next(rouse_process *process, intptr_t *write_end) {
    intptr_t read_end;
    int error = rouse_os_pipe_between_children(&read_end, write_end);
    if (!error) atomic_store(&process->output_for_next, read_end);
    return error;
}

static int take_output_of(rouse_process *feeder, process_handles *handles) {
    intptr_t read_end = atomic_exchange(&feeder->output_for_next, OS_NO_HANDLE);
    if (read_end == OS_NO_HANDLE)
        return rouse_fail(ROUSE_EINVAL,
                          "%s: the output of the process that `input` names is taken, or was not "
                          "redirected with ROUSE_REDIRECT_PROCESS",
                          call);
    handles->theirs[OS_STANDARD_INPUT] = read_end;
    handles->feeder = feeder;
    return 0;
}

static os_file_use file_use(const rouse_redirect *redirect, os_standard which) {
    if (which == OS_STANDARD_INPUT) return OS_FILE_READ;
    return redirect->to == ROUSE_REDIRECT_APPEND ? OS_FILE_APPEND : OS_FILE_REPLACE;
}

static int open_file(process_handles *handles, const rouse_redirect *redirect, os_standard which) {
    const char *path = redirect->path ? redirect->path : names[which];
    intptr_t *theirs = handles->theirs;
    int error = rouse_os_file_for_child(&theirs[which], redirect->path, file_use(redirect, which));
    if (error == ROUSE_ENOTSUP)
        return rouse_fail(error, "%s: %.100s is a FIFO%s; have the process open it itself", call,
                          path,
                          which == OS_STANDARD_INPUT ? ", which is empty until its writer comes"
                                                     : " with no reader");
    if (error) return rouse_fail_os(error, "%s: %s", call, path);
    handles->is_opened[which] = true;
    if (which == OS_STANDARD_INPUT) return 0;
    if (rouse_os_is_same_file(theirs[which], theirs[OS_STANDARD_INPUT]))
        return rouse_fail(ROUSE_EINVAL, "%s: %.150s is both `input` and `%s`", call, path,
                          names[which]);
    /* Each handle would have a position of its own, and write over what the other wrote. */
    if (which == OS_STANDARD_ERROR &&
        rouse_os_is_same_file(theirs[which], theirs[OS_STANDARD_OUTPUT])) {
        rouse_os_close_child_handle(theirs[which]);
        handles->is_opened[which] = false;
        theirs[which] = theirs[OS_STANDARD_OUTPUT];
    } else {
        handles->must_empty[which] = redirect->to == ROUSE_REDIRECT_FILE;
    }
    return 0;
}

static int open_one(rouse_process *process, process_handles *handles,
                    const rouse_redirect *redirect, os_standard which) {
    intptr_t *theirs = &handles->theirs[which];
    int error;
    switch (redirect->to) {
    case ROUSE_REDIRECT_INHERIT: *theirs = rouse_os_standard_handle(which); return 0;
    case ROUSE_REDIRECT_OUTPUT: *theirs = handles->theirs[OS_STANDARD_OUTPUT]; return 0;
    case ROUSE_REDIRECT_STREAM: error = open_pipe(process, handles, which); break;
    case ROUSE_REDIRECT_PROCESS:
        if (redirect->process) return take_output_of(redirect->process, handles);
        error = open_pipe_for_next(process, theirs);
        break;
    default: return open_file(handles, redirect, which);
    }
    handles->is_opened[which] = !error;
    return rouse_fail_os(error, "%s: %s", call, names[which]);
}

int rouse_process_open_handles(rouse_process *process, const rouse_process_options *options,
                               process_handles *handles) {
    *handles = (process_handles){0};
    int status = open_one(process, handles, &options->input, OS_STANDARD_INPUT);
    if (!status) status = open_one(process, handles, &options->output, OS_STANDARD_OUTPUT);
    return status ? status : open_one(process, handles, &options->errors, OS_STANDARD_ERROR);
}

/* A pipe has no reset. Closing a cut-off input would show the process an ordinary end, and `sort`
   or `psql` would go on with half of their data. So the keeper gets it, and ends the process first.
 */
static void on_stream_close(rouse_pipe_stream *pipe, bool reset) {
    rouse_process *process = pipe->owner;
    bool is_main = pipe == process->streams[MAIN_STREAM].pipe;
    process_stream *stream = &process->streams[is_main ? MAIN_STREAM : ERROR_STREAM];
    bool cuts_input_off =
        reset && pipe->output && !rouse_os_pipe_has_lost_its_reader(&pipe->output->socket);
    if (cuts_input_off) rouse_pipe_stream_give_away(&pipe->output, &process->cut_input);
    stream->has_leftover = rouse_pipe_stream_give_away(&pipe->input, &stream->leftover);
    stream->was_closed_early = !atomic_load(&process->scope_is_ending);
    rouse_pipe_stream_close(pipe, reset);
    rouse_process_tell(process, stream->closed_news | (cuts_input_off ? NEWS_INPUT_CUT_OFF : 0));
}

static void make_stream(rouse_process *process, process_stream *stream, const char *name,
                        const os_socket *input, const os_socket *output) {
    rouse_pipe_stream *pipe = stream->pipe;
    if (!pipe) return;
    rouse_copy_text(pipe->name, sizeof pipe->name, name);
    pipe->on_close = on_stream_close;
    pipe->owner = process;
    rouse_handle_lend(&rouse_pipe_stream_init(pipe, input, output)->handle);
}

static void undo(rouse_process *process, process_handles *handles) {
    if (handles->feeder)
        atomic_store(&handles->feeder->output_for_next, handles->theirs[OS_STANDARD_INPUT]);
    for (os_standard which = OS_STANDARD_INPUT; which <= OS_STANDARD_ERROR; which++)
        if (handles->has_ours[which]) rouse_os_socket_close(&handles->ours[which], false);
    rouse_os_close_child_handle(atomic_load(&process->output_for_next));
    free(process->streams[MAIN_STREAM].pipe);
    free(process->streams[ERROR_STREAM].pipe);
}

void rouse_process_finish_handles(rouse_process *process, process_handles *handles,
                                  const char *name, bool has_started) {
    const os_socket *ours[3];
    for (os_standard which = OS_STANDARD_INPUT; which <= OS_STANDARD_ERROR; which++) {
        if (handles->is_opened[which]) rouse_os_close_child_handle(handles->theirs[which]);
        ours[which] = handles->has_ours[which] ? &handles->ours[which] : NULL;
    }
    if (!has_started) {
        undo(process, handles);
        return;
    }
    if (handles->feeder) rouse_os_close_child_handle(handles->theirs[OS_STANDARD_INPUT]);
    make_stream(process, &process->streams[MAIN_STREAM], name, ours[OS_STANDARD_OUTPUT],
                ours[OS_STANDARD_INPUT]);
    make_stream(process, &process->streams[ERROR_STREAM], name, ours[OS_STANDARD_ERROR], NULL);
}
