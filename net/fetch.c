#include "rouse/fetch.h"

#include "core/detail.h"
#include "core/task.h"
#include "rouse/run.h"
#include "rouse/tcp.h"

typedef struct {
    const char *address;
    void *buffer;
    size_t capacity;
    size_t *count;
    rouse_instant deadline;
    bool connected;
} fetch_job;

static int connect_and_read(rouse_scope *scope, void *arg) {
    (void)scope;
    fetch_job *job = arg;
    rouse_stream *stream;
    int status = rouse_tcp_connect(&stream, job->address);
    job->connected = !status;
    if (!status) status = rouse_read(stream, job->buffer, job->capacity, job->count);
    rouse_close(stream);
    return status;
}

static int fetch(void *arg) {
    fetch_job *job = arg;
    int status = rouse_scope_run(connect_and_read, job, job->deadline, NULL);
    if (status != ROUSE_EDEADLINE) return status;
    return rouse_fail(status, "rouse_fetch_head: %s: the timeout passed %s", job->address,
                      job->connected ? "before the peer sent anything" : "while connecting");
}

int rouse_fetch_head(const char *address, void *buffer, size_t capacity, size_t *count,
                     rouse_duration timeout) {
    static const char call[] = "rouse_fetch_head";
    if (!count) return rouse_fail_null(call, "count");
    *count = 0;
    if (!buffer) return rouse_fail_null(call, "buffer");
    if (!capacity) return rouse_fail(ROUSE_EINVAL, "%s: the capacity is 0", call);
    fetch_job job = {address, buffer, capacity, count, rouse_after(timeout), false};
    return rouse_current_task() ? fetch(&job) : rouse_run(fetch, &job, NULL);
}
