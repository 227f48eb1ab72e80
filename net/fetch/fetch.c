#include "net/fetch/fetch.h"

#include "core/base/detail.h"
#include "core/sched/task.h"
#include "rouse/race.h"
#include "rouse/run.h"
#include "rouse/tcp.h"

static int connect_plainly(rouse_stream **stream, const char *address, rouse_tls_context *context) {
    (void)context;
    return rouse_tcp_connect(stream, address);
}

/* The request and the answer, which may cross. */
typedef struct {
    fetch_job *job;
    rouse_stream *stream;
} exchange;

/* A server that rejects a request answers at once and hangs up, and on Windows the reset that
   follows destroys an answer that has not been read. A server that answers as it reads stops
   reading if its answer is not taken. So this reads while the request is written, and drops what
   does not fit. */
static int read_early_answer(void *arg) {
    const exchange *self = arg;
    fetch_job *job = self->job;
    for (int status = 0; !status;) {
        char unwanted[4096];
        size_t room = job->capacity - *job->count, count;
        status = room ? rouse_read(self->stream, (char *)job->buffer + *job->count, room, &count)
                      : rouse_read(self->stream, unwanted, sizeof unwanted, &count);
        if (room) *job->count += count;
    }
    return 0; /* a failure that matters comes again, to the write or to the next read */
}

/* An early answer does not end the write, since it may be a greeting or a "100 Continue". */
static int send_request(fetch_job *job, rouse_stream *stream) {
    exchange self = {job, stream};
    rouse_scope *scope;
    int status = rouse_race_open(&scope, rouse_never());
    if (status) return status;
    status = rouse_spawn_named(scope, "early answer", read_early_answer, &self);
    if (!status) status = rouse_write(stream, job->request, job->request_size);
    rouse_scope_cancel(scope);
    return rouse_race_close(scope, status);
}

static int send_and_read(fetch_job *job, rouse_stream *stream) {
    job->stage = "while sending the request";
    int status = job->request_size ? send_request(job, stream) : 0;
    if (*job->count && status != ROUSE_ECANCELED && status != ROUSE_ENOMEM) return 0;
    /* Linux keeps what came before a reset, and the write may have met the reset first. */
    if (status && status != ROUSE_ECONNRESET) return status;
    job->stage = "before the peer sent anything";
    return rouse_read(stream, job->buffer, job->capacity, job->count);
}

static int converse(rouse_scope *scope, void *arg) {
    (void)scope;
    fetch_job *job = arg;
    rouse_stream *stream;
    job->stage =
        job->connect == connect_plainly ? "while connecting" : "while connecting or shaking hands";
    int status = job->connect(&stream, job->address, job->context);
    if (!status) status = send_and_read(job, stream);
    rouse_close(stream);
    return status;
}

static int converse_in_time(void *arg) {
    fetch_job *job = arg;
    int status = rouse_scope_run(converse, job, job->deadline, NULL);
    /* A server that answers and then reads no more has still answered. */
    if (status == ROUSE_EDEADLINE && *job->count) return 0;
    if (status) *job->count = 0;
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
