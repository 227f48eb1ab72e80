/* The keeper: the task that stands for a process in its scope. It waits for the exit, ends the
 * process at a cancel or when its input is cut off, and reaps it once nothing can use it any more.
 *
 * It must get there even with no memory and no descriptor to spare. So whatever it cannot wait for
 * properly, it looks at again after a pause. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "net/process/process.h"
#include "rouse/race.h"

#define RETRY_PAUSE ROUSE_MS(10)
/* A killed process can take long to go, as on a dead network disk. The wait for it is repeated. */
#define KILL_PATIENCE ROUSE_SEC(60)

static const char waits_for[] = "a child process";

static void hear(rouse_process *process, unsigned news) {
    process->heard |= news;
    process->has_fresh_news = true;
    rouse_endpoint_interrupt(&process->watch);
    if (process->awaits_news) rouse_wake(process->awaits_news, 0);
    process->awaits_news = NULL;
}

static void deliver_news(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_process *process = ROUSE_CONTAINER(mail, rouse_process, news.mail);
    hear(process, rouse_request_take(&process->news));
}

/* Waits until one of `wanted` has been heard. No cancel interrupts that. */
static void await_news(rouse_process *process, unsigned wanted) {
    while (!(process->heard & wanted)) {
        rouse_waiter waiter;
        rouse_waiter_init(&waiter, "the end of its scope", NULL);
        process->awaits_news = &waiter;
        rouse_park(&waiter);
    }
}

static bool has_exited(rouse_process *process) {
    if (rouse_event_is_set(process->exited)) return true;
    int error = rouse_os_process_exit_status(&process->os, &process->exit_status);
    if (error == ROUSE_EAGAIN) return false;
    process->exit_error = error;
    rouse_event_set(process->exited);
    return true;
}

static int drop_output(void *arg) {
    process_stream *stream = arg;
    rouse_endpoint output;
    rouse_endpoint_init(&output, &stream->leftover);
    int error;
    do {
        char unwanted[4096];
        io_operation receive = {.kind = IO_RECEIVE, .into = unwanted, .size = sizeof unwanted};
        error = rouse_call_begin(waits_for);
        if (!error) error = rouse_call_end(rouse_endpoint_perform(&output, &receive, waits_for));
    } while (!error || (error != ROUSE_EOF && !rouse_sleep(RETRY_PAUSE)));
    rouse_endpoint_detach(&output);
    stream->leftover = output.socket;
    stream->is_drained = error == ROUSE_EOF;
    return 0;
}

/* A user who closes a stream wants no more of it, and a broken pipe tells the process so. But a
   cancelled task closes its streams too, often before the keeper has run, and the process may then
   have something to print on its way out. So only the keeper can tell whether to break the pipe. */
static void break_unwanted_pipes(rouse_process *process) {
    for (size_t index = 0; index < STREAM_COUNT; index++) {
        process_stream *stream = &process->streams[index];
        if (!(process->heard & stream->closed_news) || !stream->has_leftover ||
            !stream->was_closed_early)
            continue;
        rouse_os_socket_close(&stream->leftover, false);
        stream->has_leftover = false;
    }
}

/* False if it has to be tried again. */
static bool start_dropping_output(rouse_process *process, rouse_scope *readers) {
    for (size_t index = 0; index < STREAM_COUNT; index++) {
        process_stream *stream = &process->streams[index];
        if (!(process->heard & stream->closed_news) || !stream->has_leftover || stream->is_drained)
            continue;
        if (rouse_spawn_named(readers, "unread output", drop_output, stream)) return false;
        stream->is_drained = true;
    }
    return true;
}

/* Waits for the exit, or for a cancel of the scope that it is called in. Unless the process is
   being ended already, it also returns when the input is cut off. The race keeps its own waits from
   counting as work that was cut short. */
static void await_exit(rouse_process *process, bool is_being_ended) {
    rouse_scope *readers = NULL;
    bool must_pause = false;
    while (!has_exited(process)) {
        process->has_fresh_news = false;
        if (!readers && rouse_race_open(&readers, rouse_never())) must_pause = true;
        if (rouse_is_cancelled()) break;
        if (!is_being_ended) {
            if (process->heard & NEWS_INPUT_CUT_OFF) break;
            break_unwanted_pipes(process);
        }
        if (readers && !start_dropping_output(process, readers)) must_pause = true;
        if (process->has_fresh_news) continue;
        if (must_pause || !process->has_watch) {
            rouse_endpoint_pause(&process->watch, RETRY_PAUSE, waits_for);
            must_pause = false;
        } else {
            /* Under a debugger the watch is ready before the status is. That must not spin. */
            io_operation await = {.kind = IO_AWAIT_INPUT};
            must_pause =
                rouse_endpoint_perform(&process->watch, &await, waits_for) != ROUSE_ECLOSED;
        }
    }
    rouse_scope_cancel(readers);
    int nothing = rouse_race_close(readers, 0);
    (void)nothing;
}

static void await_exit_shielded(rouse_process *process, rouse_duration timeout) {
    rouse_scope *shield;
    if (rouse_shield_open(&shield, rouse_after(timeout))) return;
    await_exit(process, true);
    int at_most_a_timeout = rouse_scope_close(shield, 0);
    (void)at_most_a_timeout;
}

static void end_by_force_if_need_be(rouse_process *process) {
    if (rouse_os_process_ask_to_end(&process->os)) await_exit_shielded(process, process->grace);
    rouse_os_process_kill(&process->os);
    while (!has_exited(process)) {
        await_exit_shielded(process, KILL_PATIENCE);
        rouse_task_step_aside(rouse_here); /* in case there was no memory for the shield */
    }
}

/* The streams end here, but their memory stays until the release, for deferred actions. */
static void dismiss(rouse_attendant *attendant) {
    rouse_process *process = ROUSE_CONTAINER(attendant, rouse_process, attendant);
    unsigned how = process->scope->cause ? END_CLOSE | END_WHILE_CANCELLED : END_CLOSE;
    atomic_store(&process->scope_is_ending, true);
    for (size_t index = 0; index < STREAM_COUNT; index++)
        if (process->streams[index].pipe)
            rouse_handle_end(&process->streams[index].pipe->stream.handle, how);
    rouse_os_close_child_handle(atomic_exchange(&process->output_for_next, OS_NO_HANDLE));
    hear(process, NEWS_DISMISSED);
}

static void destroy(rouse_process *process) {
    rouse_event_destroy(process->exited);
    free(process);
}

static void release(rouse_attendant *attendant) {
    rouse_process *process = ROUSE_CONTAINER(attendant, rouse_process, attendant);
    for (size_t index = 0; index < STREAM_COUNT; index++) {
        rouse_pipe_stream *pipe = process->streams[index].pipe;
        if (pipe) rouse_close(rouse_stream_of(rouse_handle_take_back(&pipe->stream.handle)));
    }
    rouse_os_process_reap(&process->os);
    destroy(process);
}

/* The descendants go before the cut-off input is closed, since they may be reading it too. */
static void clear_away(rouse_process *process) {
    while (!(process->heard & NEWS_DISMISSED)) {
        break_unwanted_pipes(process); /* a descendant may still be writing */
        await_news(process, ~process->heard);
    }
    for (size_t index = 0; index < STREAM_COUNT; index++)
        if (process->streams[index].pipe) await_news(process, process->streams[index].closed_news);
    rouse_os_process_kill(&process->os);
    if (process->heard & NEWS_INPUT_CUT_OFF) rouse_os_socket_close(&process->cut_input, true);
    for (size_t index = 0; index < STREAM_COUNT; index++)
        if (process->streams[index].has_leftover)
            rouse_os_socket_close(&process->streams[index].leftover, false);
}

static int keep(void *arg) {
    rouse_process *process = arg;
    await_news(process, NEWS_STARTED | NEWS_NOT_STARTED);
    if (process->heard & NEWS_NOT_STARTED) {
        destroy(process);
        return 0;
    }
    rouse_attend(&process->attendant);
    os_socket watch;
    process->has_watch = rouse_os_process_watch(&process->os, &watch);
    if (process->has_watch) rouse_endpoint_init(&process->watch, &watch);

    await_exit(process, false);
    int status = 0;
    if (!has_exited(process)) {
        status = rouse_call_begin(waits_for); /* after a cancel, this marks the work as cut short */
        end_by_force_if_need_be(process);
    }
    if (process->has_watch) rouse_endpoint_close(&process->watch, false);
    clear_away(process);
    return status;
}

int rouse_process_create(rouse_process **created, rouse_scope *scope, const char *name) {
    rouse_process *process = *created = calloc(1, sizeof *process);
    if (!process) return rouse_fail_os(ROUSE_ENOMEM, "rouse_process_start");
    process->scope = scope;
    process->scheduler = scope->scheduler;
    process->streams[MAIN_STREAM].closed_news = NEWS_STREAM_CLOSED;
    process->streams[ERROR_STREAM].closed_news = NEWS_ERRORS_CLOSED;
    process->news.mail.deliver = deliver_news;
    process->attendant = (rouse_attendant){.dismiss = dismiss, .release = release};
    atomic_init(&process->output_for_next, OS_NO_HANDLE);
    rouse_list_init(&process->watch.waits);
    int status = rouse_event_create(&process->exited);
    if (!status) status = rouse_spawn_named(scope, name, keep, process);
    if (status) destroy(process);
    return status;
}
