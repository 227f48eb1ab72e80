/* Connecting to a local socket, and listening on one. */
#include "rouse/local.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/sched/simulation.h"
#include "core/scope/wait.h"
#include "net/pipe/pipe_stream.h"
#include "net/socket/listener.h"
#include "platform/error.h"

#define FIRST_BACK_OFF ROUSE_MS(1)
#define LONGEST_BACK_OFF ROUSE_MS(50)
/* Another server needs the folder's lock for a moment only. Whoever keeps it is no server. */
#define FOLDER_LOCK_PATIENCE ROUSE_SEC(1)

typedef struct {
    rouse_listener listener;
    char path[];
} local_listener;

static int begin(const char *call, const char *path) {
    if (!path) return rouse_fail_null(call, "path");
    const char *wrong = rouse_os_local_check(path);
    if (wrong) return rouse_fail(ROUSE_EINVAL, "%s: the path \"%.200s\" %s", call, path, wrong);
    return rouse_refuse_if_simulated(call) ? ROUSE_ENOTSUP : rouse_call_begin(call);
}

/* Repeats `open` while it gives ROUSE_EAGAIN, up to `give_up`. It gives a platform error. */
static int keep_trying(int (*open)(os_socket *handle, const char *path), os_socket *handle,
                       const char *path, rouse_instant give_up) {
    for (rouse_duration back_off = FIRST_BACK_OFF;;) {
        int error = open(handle, path);
        if (error != ROUSE_EAGAIN || rouse_now().ns >= give_up.ns) return error;
        if ((error = rouse_sleep(back_off))) return error;
        back_off = back_off < LONGEST_BACK_OFF / 2 ? 2 * back_off : LONGEST_BACK_OFF;
    }
}

static int fail(const char *call, const char *path, int error) {
    return error == ROUSE_ECANCELED ? error : rouse_fail_os(error, "%s: %s", call, path);
}

static rouse_stream *stream_of(rouse_pipe_stream *pipe, const os_socket *connection,
                               const char *path) {
    rouse_copy_text(pipe->name, sizeof pipe->name, path);
    return rouse_pipe_stream_init(pipe, connection, connection);
}

int rouse_local_connect(rouse_stream **stream, const char *path) {
    static const char call[] = "rouse_local_connect";
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    int status = begin(call, path);
    if (status) return rouse_call_end(status);
    rouse_pipe_stream *pipe = calloc(1, sizeof *pipe);
    os_socket connection;
    int error =
        pipe ? keep_trying(rouse_os_local_connect, &connection, path, rouse_never()) : ROUSE_ENOMEM;
    if (error)
        free(pipe);
    else
        *stream = stream_of(pipe, &connection, path);
    status = fail(call, path, error);
    /* A server that is not running may or may not have left its file. Callers see one status. */
    return rouse_call_end(status == ROUSE_ENOTFOUND ? ROUSE_ECONNREFUSED : status);
}

/* The memory comes first, so that no connection is taken and then dropped for want of it. */
static int accept_local(rouse_listener *listener, rouse_stream **stream, const char *call) {
    rouse_pipe_stream *pipe = calloc(1, sizeof *pipe);
    os_socket connection;
    int error =
        pipe ? rouse_accept_socket(&listener->bound, &connection, NULL, call) : ROUSE_ENOMEM;
    if (error)
        free(pipe);
    else
        *stream = stream_of(pipe, &connection, listener->bound.path);
    return rouse_bound_fail(&listener->bound, call, error);
}

int rouse_local_listen(rouse_listener **listener, const char *path) {
    static const char call[] = "rouse_local_listen";
    if (!listener) return rouse_fail_null(call, "listener");
    *listener = NULL;
    int status = begin(call, path);
    if (status) return rouse_call_end(status);
    size_t path_size = strlen(path) + 1;
    local_listener *local = calloc(1, sizeof *local + path_size);
    os_socket handle;
    int error =
        local ? keep_trying(rouse_os_local_listen, &handle, path, rouse_after(FOLDER_LOCK_PATIENCE))
              : ROUSE_ENOMEM;
    if (error) {
        free(local);
        return rouse_call_end(fail(call, path, error == ROUSE_EAGAIN ? ROUSE_EADDRINUSE : error));
    }
    *listener = &local->listener;
    local->listener.accept_local = accept_local;
    local->listener.bound.path = memcpy(local->path, path, path_size);
    rouse_bound_init(&local->listener.bound, &handle);
    return rouse_call_end(0);
}
