/* The client of the matrix. It checks rouse's statuses itself; the harness checks the bytes. */
#include "common/text.h"
#include "peer/local_wire.h"
#include "subjects/subjects.h"

#include <rouse.h>
#include <stdio.h>

enum { SIBLING_FAILURE = 42, SURPRISE = 43 };

struct job {
    const struct assignment *assignment;
    rouse_stream *stream;
    rouse_token *token;
    rouse_scope *bounded;
    rouse_instant deadline;
    int read_status; /* the one that ended the copying */
    int write_status;
};

static int check(const char *what, int status, int wanted) {
    if (status == wanted) return 0;
    (void)fprintf(stderr, "%s gave %d (%s), not %d (%s): %s\n", what, status,
                  rouse_strerror(status), wanted, rouse_strerror(wanted), rouse_error_detail());
    return SURPRISE;
}

static int copy(struct job *job) {
    for (;;) {
        char buffer[16384];
        size_t count = 0;
        job->read_status = rouse_read(job->stream, buffer, sizeof buffer, &count);
        if (job->read_status) return job->read_status;
        subject_emit(buffer, count);
    }
}

static int reader(void *argument) {
    struct job *job = argument;
    if (copy(job) == ROUSE_ECANCELED) return ROUSE_ECANCELED;
    rouse_scope_cancel(job->bounded); /* the stream is over, so a sibling need wait no longer */
    return 0;
}

static int nested_reader(rouse_scope *scope, void *argument) {
    (void)scope;
    return reader(argument);
}

static int writer(void *argument) {
    static const char filler[16384];
    struct job *job = argument;
    while (!job->write_status)
        job->write_status = rouse_write(job->stream, filler, sizeof filler);
    return 0;
}

static int sleep_past_deadline(const struct job *job) {
    return rouse_sleep(job->deadline.ns - rouse_now().ns);
}

static int failing_sibling(void *argument) {
    int status = sleep_past_deadline(argument);
    return status ? status : SIBLING_FAILURE;
}

static int token_holder(void *argument) {
    struct job *job = argument;
    int status = sleep_past_deadline(job);
    if (!status) rouse_token_cancel(job->token);
    return status;
}

static int bounded_body(rouse_scope *scope, void *argument) {
    struct job *job = argument;
    job->bounded = scope;
    if (job->assignment->bound == BOUND_SIBLING) {
        int status = rouse_spawn(scope, failing_sibling, job);
        if (status) return status;
    }
    switch (job->assignment->place) {
    case PLACE_CHILD: return rouse_spawn(scope, reader, job);
    case PLACE_NESTED: return rouse_scope_run(nested_reader, job, rouse_never(), NULL);
    default: return reader(job);
    }
}

static int resume_after_interruption(struct job *job, int verdict) {
    static const int verdicts[BOUND_COUNT] = {
        [BOUND_DEADLINE] = ROUSE_EDEADLINE, [BOUND_TOKEN] = 0, [BOUND_SIBLING] = SIBLING_FAILURE};
    if (check("the interrupted scope", verdict, verdicts[job->assignment->bound])) return SURPRISE;
    if (rouse_now().ns < job->deadline.ns) {
        (void)fputs("the read was interrupted early\n", stderr);
        return SURPRISE;
    }
    subject_announce(SUBJECT_INTERRUPTED);
    (void)copy(job);
    return 0;
}

static int read_under_bound(struct job *job) {
    enum bound bound = job->assignment->bound;
    int verdict =
        rouse_scope_run(bounded_body, job, bound == BOUND_DEADLINE ? job->deadline : rouse_never(),
                        bound == BOUND_TOKEN ? job->token : NULL);
    int status = job->read_status == ROUSE_ECANCELED ? resume_after_interruption(job, verdict)
                                                     : check("the scope", verdict, 0);
    if (status) return status;
    int end = job->read_status;
    bool is_cut_off =
        end == ROUSE_ECONNRESET || (end == ROUSE_ETRUNCATED && job->assignment->uses_tls);
    if (!is_cut_off && check("the last read", end, ROUSE_EOF)) return SURPRISE;
    return check("a read after the end", copy(job), end);
}

/* The writer and the token's holder stand outside the scope that bounds the read. */
static int session(rouse_scope *scope, void *argument) {
    struct job *job = argument;
    const struct assignment *assignment = job->assignment;
    int status = assignment->place == PLACE_WRITER ? rouse_spawn(scope, writer, job) : 0;
    if (!status) status = rouse_sleep(assignment->reads_late ? ROUSE_MS(SUBJECT_LATE_MS) : 0);
    job->deadline = rouse_after(ROUSE_MS(assignment->timeout_ms));
    if (!status && assignment->bound == BOUND_TOKEN) status = rouse_spawn(scope, token_holder, job);
    if (!status) status = read_under_bound(job);
    /* A reset has to wake the writer too, with no help from a cancel. */
    bool resets_writer = assignment->place == PLACE_WRITER && job->read_status == ROUSE_ECONNRESET;
    while (!status && resets_writer && !job->write_status)
        status = rouse_sleep(ROUSE_MS(5));
    if (!status)
        status = check("the write", job->write_status, resets_writer ? ROUSE_ECONNRESET : 0);
    rouse_scope_cancel(scope);
    return status;
}

/* The peer has only just made its certificate, so there is nothing to check that against. */
static int connect_with_tls(rouse_stream **stream, const char *address) {
    const rouse_tls_options options = {.flags = ROUSE_TLS_INSECURE};
    rouse_tls_context *context;
    int status = rouse_tls_context_create(&context, ROUSE_TLS_CLIENT, &options);
    if (!status) status = rouse_tls_connect(stream, address, context);
    rouse_tls_context_destroy(context);
    return status;
}

static int open_stream(const struct assignment *assignment, rouse_stream **stream) {
    struct text address = {0};
    int status;
    if (assignment->transport == TRANSPORT_PIPE) {
        status = rouse_stdio_open(stream);
        subject_announce(SUBJECT_OPENED);
    } else if (assignment->transport == TRANSPORT_LOCAL) {
        local_wire_path(assignment->port, &address);
        status = rouse_local_connect(stream, address.data);
    } else {
        text_format(&address, WIRE_HOST ":%d", assignment->port);
        status = assignment->uses_tls ? connect_with_tls(stream, address.data)
                                      : rouse_tcp_connect(stream, address.data);
    }
    text_free(&address);
    return status;
}

static int connect_and_read(void *argument) {
    struct job *job = argument;
    int status = open_stream(job->assignment, &job->stream);
    if (status == ROUSE_ECONNRESET) {
        job->read_status = status; /* on a busy machine an early reset overtakes the connect */
        return 0;
    }
    if (!status) status = rouse_token_create(&job->token);
    if (!status) status = rouse_scope_run(session, job, rouse_never(), NULL);
    rouse_token_destroy(job->token);
    rouse_close(job->stream);
    return status == SURPRISE ? status : check("the session", status, 0);
}

int rouse_subject(const struct assignment *assignment) {
    struct job job = {.assignment = assignment};
    const rouse_options options = {.backend = assignment->backend};
    int status = rouse_run(connect_and_read, &job, &options);
    if (status == SURPRISE || check("rouse_run", status, 0)) return SUBJECT_SURPRISED;
    return job.read_status == ROUSE_EOF ? SUBJECT_CLEAN_END : SUBJECT_CUT_OFF;
}
