/* Moving ciphertext between the buffers and the transport.
 *
 * Mostly the reader receives and the writer sends. But a read can make output, such as an alert, an
 * interrupted rouse_write_some can leave some, and a write can need the rest of a handshake
 * message. So either task may use either direction, in turns. */
#include <string.h>

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "core/scope/wait.h"
#include "net/tls/session.h"
#include "rouse/race.h"

static bool withdraw(rouse_waiter *waiter) {
    (void)waiter; /* await_turn forgets it, and end_turn sees that it was woken */
    return true;
}

static int await_turn(tls_turn *turn) {
    rouse_waiter waiter;
    rouse_waiter_init(&waiter, "the other direction of a TLS stream", withdraw);
    turn->waiter = &waiter;
    int status = rouse_park(&waiter);
    if (turn->waiter == &waiter) turn->waiter = NULL;
    return status;
}

static void end_turn(tls_turn *turn) {
    turn->taken = false;
    if (turn->waiter && !turn->waiter->woken) rouse_wake(turn->waiter, 0);
    turn->waiter = NULL;
}

static int send_once(tls_session *session, tls_send_mode mode, const void *data, size_t size,
                     size_t *count) {
    rouse_stream *transport = rouse_stream_transport(&session->stream);
    if (mode == SEND_WITHOUT_WAITING) return rouse_stream_try_write(transport, data, size, count);
    if (mode == SEND_RESUMABLY && !session->cannot_resume) {
        int status = rouse_write_some(transport, data, size, count);
        if (status != ROUSE_ENOTSUP) return status;
        session->cannot_resume = true;
    }
    *count = size;
    return rouse_write(transport, data, size);
}

static int send_in_turn(tls_session *session, tls_send_mode mode) {
    tls_queue *queue = &session->buffers.sending;
    int status = 0;
    session->sending.taken = true;
    for (size_t size; !status && (size = rouse_tls_buffers_next_output(&session->buffers));) {
        size_t count = 0;
        status = send_once(session, mode, queue->data + queue->start, size, &count);
        if (!status) queue->start += count;
    }
    rouse_tls_buffers_release_output(&session->buffers);
    end_turn(&session->sending);
    return status;
}

static bool has_unattended_output(const tls_session *session) {
    return !session->sending.taken && rouse_tls_buffers_backlog(&session->buffers) > 0;
}

void rouse_tls_send_now(tls_session *session) {
    if (has_unattended_output(session)) (void)send_in_turn(session, SEND_WITHOUT_WAITING);
}

int rouse_tls_flush(tls_session *session, tls_send_mode mode) {
    int status = 0;
    while (!status && session->sending.taken)
        status = await_turn(&session->sending);
    return status ? status : send_in_turn(session, mode);
}

void rouse_tls_pass_backlog_on(tls_session *session) {
    if (has_unattended_output(session)) rouse_scope_cancel(session->receive_scope);
}

typedef struct {
    tls_session *session;
    int failure;
    char detail[ROUSE_DETAIL_SIZE];
} side_send;

/* Where writing has ended for good, reading goes on. Any other failure, such as a lack of buffers,
   has to end the read, which might otherwise wait for the answer to what was never sent. */
static int send_beside_the_read(void *arg) {
    side_send *self = arg;
    if (!has_unattended_output(self->session)) return 0;
    int status = send_in_turn(self->session, SEND_RESUMABLY);
    if (!status || status == ROUSE_ECANCELED || status == ROUSE_ECONNRESET ||
        status == ROUSE_ECLOSED || status == ROUSE_EBROKEN)
        return 0;
    self->failure = status;
    rouse_copy_text(self->detail, sizeof self->detail, rouse_error_detail());
    rouse_scope_cancel(self->session->receive_scope);
    return 0;
}

/* An interruption breaks a layer that has only whole writes, however deep it lies. */
static bool may_interrupt_a_send(const tls_session *session) {
    for (const rouse_stream *layer = &session->stream; layer;
         layer = rouse_stream_transport(layer)) {
        if (!layer->kind->write_some) return false;
        if (layer->kind == &rouse_tls_kind && ((const tls_session *)layer)->cannot_resume)
            return false;
    }
    return true;
}

/* The peer may be waiting for our output, or be unable to take it until we read. So a child waits
   to send while this task waits to receive. A read that gives up at its first wait, as in
   rouse_try_select, ends before that child could run. It first sends what it can by itself. */
static int receive_in_turn(tls_session *session, const char *call) {
    side_send send = {.session = session};
    bool has_output = has_unattended_output(session);
    bool sends_first =
        has_output && rouse_current_task()->gives_up_at_a_wait && may_interrupt_a_send(session);
    int status = sends_first ? rouse_call_without_waiting(call, send_beside_the_read, &send) : 0;
    rouse_scope *scope;
    if (!status) status = rouse_race_open(&scope, rouse_never());
    if (status) return status;
    bool sends_too = has_output && !sends_first;
    if (sends_too) status = rouse_spawn(scope, send_beside_the_read, &send);

    tls_queue *input = &session->buffers.input;
    size_t count = 0;
    session->receive_scope = scope;
    if (!status)
        status = rouse_read(rouse_stream_transport(&session->stream), input->data, input->capacity,
                            &count);
    session->receive_scope = NULL;
    input->end = count;

    if (sends_too && (status || !session->cannot_resume)) rouse_scope_cancel(scope);
    status = rouse_race_close(scope, status);
    if (sends_first && send.failure && status == ROUSE_ECANCELED) status = 0;
    return status || count || !send.failure ? status : rouse_fail(send.failure, "%s", send.detail);
}

/* "RH" is OpenSSL's word for waiting for the header of a record. */
bool rouse_tls_is_inside_record(const tls_session *session) {
    return SSL_has_pending(session->ssl) || strcmp(SSL_rstate_string(session->ssl), "RH") != 0;
}

/* SSL_MODE_RELEASE_BUFFERS would free OpenSSL's buffers after every record, yet miss the one that
   a session ticket leaves. Before 3.0.14, SSL_free_buffers does not itself see a partial record. */
void rouse_tls_release_memory(tls_session *session) {
    if (session->failure.status || session->buffers.input.start < session->buffers.input.end)
        return;
    if (!session->receiving.taken) rouse_tls_buffers_release_input(&session->buffers);
    if (!SSL_in_init(session->ssl) && !rouse_tls_is_inside_record(session))
        (void)SSL_free_buffers(session->ssl);
}

int rouse_tls_receive(tls_session *session, const char *call) {
    rouse_tls_send_now(session);
    /* A user's context may lack SSL_MODE_AUTO_RETRY, and then OpenSSL asks before it has to. */
    if (session->buffers.input.start < session->buffers.input.end) return 0;
    if (session->receiving.taken) return await_turn(&session->receiving);
    rouse_tls_buffers_renew_input(&session->buffers, rouse_tls_is_inside_record(session));
    session->receiving.taken = true;
    int status = receive_in_turn(session, call);
    rouse_tls_buffers_release_input(&session->buffers);
    end_turn(&session->receiving);
    if (status != ROUSE_EOF) return status;
    return rouse_fail(ROUSE_ETRUNCATED, "%s: TLS with %s: the connection ended %s", call,
                      session->peer,
                      SSL_in_init(session->ssl) ? "during the handshake" : "without close_notify");
}
