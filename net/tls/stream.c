/* The TLS kind of stream. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "net/tls/session.h"
#include "net/tls/trust.h"
#include "rouse/race.h"

/* Four records to a write of the transport: few system calls, and all of it stays in the cache. */
enum { BATCH_BYTES = 4 * SSL3_RT_MAX_PLAIN_LENGTH };

/* After a reset a socket's reads do not wait, but a driver's may. */
#define ALERT_TIMEOUT ROUSE_MS(250)

static tls_session *session_of(rouse_stream *stream) {
    return ROUSE_CONTAINER(stream, tls_session, stream);
}

static SSL *prepare(const tls_session *session) {
    rouse_tls_prepare_thread();
    return session->ssl;
}

/* Judges a call into OpenSSL that failed with `result`, straight after it: ROUSE_EAGAIN if it needs
   input, ROUSE_EOF for close_notify, else the status that it has put in `failure`. */
static int classify(tls_session *session, int result) {
    int error = SSL_get_error(session->ssl, result);
    int refusal = session->buffers.failure;
    if (!refusal && error == SSL_ERROR_WANT_READ) return ROUSE_EAGAIN;
    if (!refusal && error == SSL_ERROR_ZERO_RETURN) return ROUSE_EOF;
    tls_reason *failure = &session->failure;
    rouse_tls_take_reason(failure, session->ssl);
    if (refusal) {
        failure->status = refusal == ROUSE_ENOMEM ? ROUSE_ENOMEM : ROUSE_ETLS;
        (void)snprintf(failure->text, sizeof failure->text, "%s",
                       refusal == ROUSE_ENOMEM ? "out of memory" : "the peer asks and never reads");
    }
    rouse_tls_send_now(session); /* the alert */
    return failure->status;
}

/* The status in `failure`, with a detail. */
static int report_failure(const tls_session *session, const char *call) {
    return rouse_fail(session->failure.status, "%s: TLS with %s: %s", call, session->peer,
                      session->failure.text);
}

/* A client cannot finish a handshake before it has seen the server's answer, and that answer leaves
   only through rouse_tls_receive. So this check cannot be passed by. */
static int continue_handshake(tls_session *session, const char *call) {
    const char *breach = session->is_accepting ? rouse_tls_find_breach(session->ssl) : NULL;
    if (!breach) return rouse_tls_receive(session, call);
    session->buffers.output.end = 0;
    session->failure.status = ROUSE_ECERT;
    rouse_copy_text(session->failure.text, sizeof session->failure.text, breach);
    return 0;
}

int rouse_tls_settle(tls_session *session, const char *call) {
    while (!session->failure.status) {
        if (!SSL_in_init(session->ssl)) return 0;
        int result = SSL_do_handshake(prepare(session));
        if (result == 1) {
            session->is_accepting = false;
            rouse_tls_release_memory(session);
            return 0;
        }
        int status = classify(session, result);
        if (status == ROUSE_EOF)
            return rouse_fail(ROUSE_ETRUNCATED, "%s: TLS with %s: it closed during the handshake",
                              call, session->peer);
        if (status == ROUSE_EAGAIN && (status = continue_handshake(session, call))) return status;
    }
    return report_failure(session, call);
}

/* As many records as have arrived and fit. Whatever stops it after the first comes again. */
static int unseal(tls_session *session, char *buffer, size_t capacity, size_t *count) {
    const tls_queue *input = &session->buffers.input;
    SSL *ssl = prepare(session);
    *count = 0;
    do {
        size_t size = 0;
        if (!SSL_read_ex(ssl, buffer + *count, capacity - *count, &size)) {
            int status = classify(session, 0);
            return *count ? 0 : status;
        }
        *count += size;
    } while (*count < capacity && input->start < input->end);
    return 0;
}

/* On the wire, a reply that a TLS 1.2 server gave up looks just like a whole one. */
static int judge_end(const tls_session *session) {
    bool may_be_cut = session->shut_down_first && !SSL_is_server(session->ssl) &&
                      SSL_version(session->ssl) < TLS1_3_VERSION;
    if (!may_be_cut || session->stream.finishing || session->context->trusts_half_close)
        return rouse_fail(ROUSE_EOF, "rouse_read: TLS with %s: the peer ended the stream",
                          session->peer);
    return rouse_fail(ROUSE_ETRUNCATED,
                      "rouse_read: TLS with %s: the server closed after our shutdown, and under "
                      "TLS 1.2 it may have dropped the rest of its reply (if it never does, set "
                      "ROUSE_TLS_TRUST_HALF_CLOSE)",
                      session->peer);
}

/* Whether an end without close_notify counts as an orderly one. The transport may itself be TLS,
   and have been cut short. */
static bool may_end_here(const tls_session *session) {
    return session->context->trusts_abrupt_end &&
           rouse_stream_transport(&session->stream)->read_end == ROUSE_EOF &&
           !SSL_in_init(session->ssl) && !rouse_tls_is_inside_record(session);
}

static int tls_read(rouse_stream *stream, void *buffer, size_t capacity, size_t *count) {
    static const char call[] = "rouse_read";
    tls_session *session = session_of(stream);
    while (!session->failure.status) {
        int status = unseal(session, buffer, capacity, count);
        rouse_tls_release_memory(session);
        if (!status) {
            rouse_tls_send_now(session);
            return 0;
        }
        if (status == ROUSE_EOF) return judge_end(session);
        if (status == ROUSE_EAGAIN && (status = rouse_tls_receive(session, call)))
            return status == ROUSE_ETRUNCATED && may_end_here(session) ? judge_end(session)
                                                                       : status;
    }
    return report_failure(session, call);
}

/* For a settled session. Then OpenSSL needs no input, and output always has room. */
static int seal(tls_session *session, const void *data, size_t size, size_t *count) {
    SSL *ssl = prepare(session);
    if (rouse_tls_release_tickets(ssl) &&
        SSL_write_ex(ssl, data, size < BATCH_BYTES ? size : BATCH_BYTES, count)) {
        rouse_tls_release_memory(session);
        return 0;
    }
    int status = classify(session, 0);
    if (status != session->failure.status)
        session->failure = (tls_reason){ROUSE_ETLS, "OpenSSL refused a write"};
    return report_failure(session, "rouse_write");
}

/* Goes through the input as far as the first data, which it leaves for a read. */
static void look_for_alert(tls_session *session, const char *call) {
    rouse_scope *scope;
    if (rouse_race_open(&scope, rouse_after(ALERT_TIMEOUT))) return;
    char byte;
    size_t count;
    while (!session->failure.status && !SSL_peek_ex(prepare(session), &byte, 1, &count))
        if (classify(session, 0) != ROUSE_EAGAIN || rouse_tls_receive(session, call)) break;
    int verdict = rouse_race_close(scope, 0); /* always 0, since the race has no children */
    (void)verdict;
}

/* A peer that hangs up, as on a certificate that it refuses, first says why in an alert. A sender
   that stopped at the reset would never read that. */
static int flush_or_say_why(tls_session *session, tls_send_mode mode, const char *call) {
    int status = rouse_tls_flush(session, mode);
    if (status != ROUSE_ECONNRESET) return status;
    session->stream.was_reset = true; /* for a reader that runs meanwhile */
    char detail[ROUSE_DETAIL_SIZE];
    rouse_copy_text(detail, sizeof detail, rouse_error_detail());
    look_for_alert(session, call);
    return session->failure.status ? report_failure(session, call)
                                   : rouse_fail(status, "%s", detail);
}

static int tls_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    tls_session *session = session_of(stream);
    int status = rouse_tls_settle(session, "rouse_write");
    if (!status) status = seal(session, data, size, count);
    return status ? status : flush_or_say_why(session, SEND_OR_BREAK, "rouse_write");
}

/* Bytes that are encrypted cannot be taken back, so they count as written even if the wait to send
   them is interrupted. The next call, or a reader that is parked, sends the rest. */
static int tls_write_some(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    static const char call[] = "rouse_write_some";
    tls_session *session = session_of(stream);
    int status = flush_or_say_why(session, SEND_RESUMABLY, call);
    if (!status) status = rouse_tls_settle(session, call);
    if (!status) status = seal(session, data, size, count);
    if (!status) {
        status = flush_or_say_why(session, SEND_RESUMABLY, call);
        if (status == ROUSE_ECANCELED && !rouse_stream_has_ended(stream) &&
            !rouse_stream_transport(stream)->broken)
            status = 0;
        /* The bytes are queued, so a caller that wrote them again would send them twice. */
        if (status && status != ROUSE_ECONNRESET) stream->broken = true;
    }
    rouse_tls_pass_backlog_on(session);
    return status;
}

static int tls_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    tls_session *session = session_of(stream);
    if (session->failure.status) return session->failure.status;
    rouse_tls_send_now(session);
    if (rouse_tls_buffers_backlog(&session->buffers) || SSL_in_init(session->ssl))
        return ROUSE_EAGAIN;
    int status = seal(session, data, size, count);
    rouse_tls_send_now(session);
    rouse_tls_pass_backlog_on(session);
    return status;
}

/* For a settled session. A second SSL_shutdown would read, and throw data away. */
static int add_close_notify(tls_session *session) {
    int state = SSL_get_shutdown(session->ssl);
    if (state & SSL_SENT_SHUTDOWN) return 0;
    session->shut_down_first = !(state & SSL_RECEIVED_SHUTDOWN);
    SSL *ssl = prepare(session);
    int result = rouse_tls_release_tickets(ssl) ? SSL_shutdown(ssl) : -1;
    if (result < 0) (void)classify(session, result);
    return session->failure.status;
}

static int tls_shutdown(rouse_stream *stream) {
    static const char call[] = "rouse_shutdown";
    tls_session *session = session_of(stream);
    int status = rouse_tls_settle(session, call);
    if (!status && add_close_notify(session)) status = report_failure(session, call);
    if (!status) status = flush_or_say_why(session, SEND_RESUMABLY, call);
    rouse_tls_pass_backlog_on(session);
    if (status || rouse_stream_transport(stream)->cannot_half_close) return status;
    /* A peer that has closed answers close_notify with a reset, which says nothing of our data. */
    status = rouse_shutdown(rouse_stream_transport(stream));
    return status == ROUSE_ECONNRESET ? 0 : status;
}

/* As rouse_tls_settle, but with no more input. That is enough for a key update of our own. */
static bool settle_now(tls_session *session) {
    if (!session->failure.status && SSL_in_init(session->ssl)) {
        int result = SSL_do_handshake(prepare(session));
        if (result != 1) (void)classify(session, result);
    }
    return !session->failure.status && !SSL_in_init(session->ssl);
}

/* If close_notify finds no room, the peer gets what was sent and then ROUSE_ETRUNCATED. */
static void tls_close(rouse_stream *stream, bool reset) {
    tls_session *session = session_of(stream);
    if (!reset) {
        if (settle_now(session)) (void)add_close_notify(session);
        rouse_tls_send_now(session);
        /* A send that ran beside a read is cancelled when the read returns, which marks the
           transport as cut off. But whether the data is whole is for close_notify to say. */
        rouse_stream_transport(stream)->cut_off = false;
    }
}

static size_t tls_undelivered(rouse_stream *stream) {
    return rouse_tls_buffers_backlog(&session_of(stream)->buffers);
}

static void tls_destroy(rouse_stream *stream) {
    tls_session *session = session_of(stream);
    SSL_free(session->ssl);
    rouse_tls_context_destroy(session->context);
    rouse_tls_buffers_free(&session->buffers);
    free(session->alpn);
    free(session);
}

const rouse_stream_kind rouse_tls_kind = {
    .read = tls_read,
    .write_some = tls_write_some,
    .write = tls_write,
    .try_write = tls_try_write,
    .shutdown = tls_shutdown,
    .shutdown_can_wait = true,
    .undelivered = tls_undelivered,
    .close = tls_close,
    .destroy = tls_destroy,
};

static const tls_session *as_session(const rouse_stream *stream) {
    return stream && stream->kind == &rouse_tls_kind ? (const tls_session *)stream : NULL;
}

SSL *rouse_tls_native(const rouse_stream *stream) {
    return as_session(stream) ? as_session(stream)->ssl : NULL;
}

const char *rouse_tls_alpn(const rouse_stream *stream) {
    return as_session(stream) ? as_session(stream)->alpn : NULL;
}

const char *rouse_tls_version(const rouse_stream *stream) {
    const SSL *ssl = rouse_tls_native(stream);
    return ssl ? SSL_get_version(ssl) : NULL;
}

const char *rouse_tls_server_name(const rouse_stream *stream) {
    const SSL *ssl = rouse_tls_native(stream);
    return ssl ? SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name) : NULL;
}
