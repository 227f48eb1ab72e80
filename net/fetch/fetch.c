#include "net/fetch/fetch.h"

#include "core/base/detail.h"
#include "core/sched/task.h"
#include "rouse/run.h"
#include "rouse/tcp.h"

static int connect_plainly(rouse_stream **stream, const char *address, rouse_tls_context *context) {
    (void)context;
    return rouse_tcp_connect(stream, address);
}

static int converse(rouse_scope *scope, void *arg) {
    (void)scope;
    fetch_job *job = arg;
    rouse_stream *stream;
    job->stage =
        job->connect == connect_plainly ? "while connecting" : "while connecting or shaking hands";
    int status = job->connect(&stream, job->address, job->context);
    if (!status && job->request_size) {
        job->stage = "while sending the request";
        status = rouse_write(stream, job->request, job->request_size);
    }
    if (!status) {
        job->stage = "before the peer sent anything";
        status = rouse_read(stream, job->buffer, job->capacity, job->count);
    }
    rouse_close(stream);
    return status;
}

static int converse_in_time(void *arg) {
    fetch_job *job = arg;
    int status = rouse_scope_run(converse, job, job->deadline, NULL);
    if (status != ROUSE_EDEADLINE) return status;
    return rouse_fail(status, "%s: %s: the timeout passed %s", job->call, job->address, job->stage);
}

int rouse_fetch_perform(fetch_job *job, void *buffer, size_t capacity, size_t *count,
                        rouse_duration timeout) {
    if (!count) return rouse_fail_null(job->call, "count");
    *count = 0;
    if (!buffer) return rouse_fail_null(job->call, "buffer");
    if (!capacity) return rouse_fail(ROUSE_EINVAL, "%s: the capacity is 0", job->call);
    if (!job->request && job->request_size) return rouse_fail_null(job->call, "request");
    job->buffer = buffer;
    job->capacity = capacity;
    job->count = count;
    job->deadline = rouse_after(timeout);
    return rouse_current_task() ? converse_in_time(job) : rouse_run(converse_in_time, job, NULL);
}

int rouse_fetch_head(const char *address, void *buffer, size_t capacity, size_t *count,
                     rouse_duration timeout) {
    fetch_job job = {"rouse_fetch_head", connect_plainly, .address = address};
    return rouse_fetch_perform(&job, buffer, capacity, count, timeout);
}

int rouse_fetch_reply(const char *address, const void *request, size_t request_size, void *buffer,
                      size_t capacity, size_t *count, rouse_duration timeout) {
    fetch_job job = {"rouse_fetch_reply", connect_plainly, .address = address, .request = request,
                     .request_size = request_size};
    return rouse_fetch_perform(&job, buffer, capacity, count, timeout);
}
