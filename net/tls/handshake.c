/* Making a TLS stream out of a transport. */
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "net/tls/session.h"
#include "rouse/tcp.h"

enum { HOST_SIZE = 256 };

typedef struct {
    const char *call;
    rouse_tls_role role;
    rouse_tls_context *context;
    rouse_tls_context *own_context; /* made because the caller gave none */
    const char *peer;
    char host[HOST_SIZE];
    tls_session *session;
    bool has_alerted; /* the handshake failed in TLS itself, and an alert tells the peer why */
} handshake;

static int choose_context(handshake *plan) {
    if (!plan->context && plan->role == ROUSE_TLS_CLIENT) {
        int status = rouse_tls_context_create(&plan->own_context, ROUSE_TLS_CLIENT, NULL);
        plan->context = plan->own_context;
        return status;
    }
    if (plan->context && plan->context->role == plan->role) return 0;
    return rouse_fail(ROUSE_EINVAL, "%s: it needs a context made for %s", plan->call,
                      plan->role == ROUSE_TLS_CLIENT ? "ROUSE_TLS_CLIENT" : "ROUSE_TLS_SERVER");
}

/* A certificate has no brackets, zone or final dot. */
static void take_host(handshake *plan, const char *host, size_t size) {
    if (size >= 2 && host[0] == '[' && host[size - 1] == ']') host++, size -= 2;
    const char *zone = memchr(host, ':', size) ? memchr(host, '%', size) : NULL;
    if (zone) size = (size_t)(zone - host);
    if (size && host[size - 1] == '.') size--;
    if (size >= HOST_SIZE) size = 0;
    memcpy(plan->host, host, size);
    plan->host[size] = '\0';
}

static int fail_to_start(const handshake *plan) {
    tls_reason reason;
    rouse_tls_take_reason(&reason, NULL);
    return rouse_fail(reason.status, "%s: %s", plan->call, reason.text);
}

static int expect_host(SSL *ssl, handshake *plan) {
    char *host = plan->host;
    X509_VERIFY_PARAM *checks = SSL_get0_param(ssl);
    if (X509_VERIFY_PARAM_set1_ip_asc(checks, host)) return 0; /* SNI is for names only */
    ERR_clear_error();
    /* To OpenSSL an empty name means "check none", and a leading dot "any name below". */
    if (!*host || *host == '.' || strchr(host, ':'))
        return rouse_fail(ROUSE_EINVAL, "%s: \"%s\" is neither a host name nor an IP address",
                          plan->call, plan->peer);
    X509_VERIFY_PARAM_set_hostflags(checks, X509_VERIFY_PARAM_get_hostflags(checks) |
                                                X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    bool is_set =
        X509_VERIFY_PARAM_set1_host(checks, host, 0) && SSL_set_tlsext_host_name(ssl, host);
    return is_set ? 0 : fail_to_start(plan);
}

static int start(tls_session *session, handshake *plan) {
    rouse_tls_prepare_thread();
    SSL *ssl = session->ssl = SSL_new(plan->context->native);
    BIO *bio = ssl ? BIO_new(plan->context->buffers_method) : NULL;
    if (!bio) return fail_to_start(plan);
    BIO_set_data(bio, &session->buffers);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    if (plan->role == ROUSE_TLS_SERVER) {
        SSL_set_accept_state(ssl);
        session->is_accepting = true;
        session->verify_mode = SSL_get_verify_mode(ssl);
        rouse_tls_hold_tickets(ssl);
        return 0;
    }
    SSL_set_connect_state(ssl);
    return expect_host(ssl, plan);
}

/* A TLS 1.3 server has nothing left but tickets that a callback asked for, and its client need not
   be reading. A reset is left for the first read to report, after what the peer sent before it. */
static int send_last_flight(tls_session *session) {
    rouse_tls_send_now(session);
    if (SSL_is_server(session->ssl) && SSL_version(session->ssl) >= TLS1_3_VERSION) return 0;
    int status = rouse_tls_flush(session, SEND_RESUMABLY);
    return status == ROUSE_ECONNRESET ? 0 : status;
}

static int keep_protocol(tls_session *session, const char *call) {
    const unsigned char *name = NULL;
    unsigned size = 0;
    SSL_get0_alpn_selected(session->ssl, &name, &size);
    if (!size) return 0;
    session->alpn = calloc(size + 1U, 1);
    if (!session->alpn) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", call);
    memcpy(session->alpn, name, size);
    return 0;
}

static int exchange_messages(void *arg) {
    handshake *plan = arg;
    int status = rouse_tls_settle(plan->session, plan->call);
    if (!status) status = send_last_flight(plan->session);
    if (!status) status = keep_protocol(plan->session, plan->call);
    plan->has_alerted = plan->session->failure.status != 0;
    return status;
}

static int shake_hands(rouse_stream **stream, rouse_stream *transport, handshake *plan) {
    tls_session *session = plan->session = calloc(1, sizeof *session);
    if (!session) {
        rouse_close(transport);
        return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", plan->call);
    }
    session->context = rouse_tls_context_retain(plan->context);
    rouse_copy_text(session->peer, sizeof session->peer, plan->peer);
    int status = start(session, plan);
    if (!status)
        status = rouse_stream_wrap(&session->stream, &rouse_tls_kind, transport, plan->call);
    if (status) {
        rouse_tls_kind.destroy(&session->stream);
        rouse_stream_end(transport, true);
        return status;
    }
    status = rouse_stream_set_up(&session->stream, plan->call, exchange_messages, plan);
    /* A reset could destroy the alert. Without one, there is nothing that the peer should get. */
    if (status)
        rouse_stream_end(&session->stream, !plan->has_alerted);
    else
        *stream = &session->stream;
    return status;
}

static int wrap(rouse_stream **stream, rouse_stream *transport, handshake *plan) {
    if (stream) *stream = NULL;
    if (!transport) return rouse_fail_null(plan->call, "transport");
    int status = stream && plan->peer ? choose_context(plan)
                                      : rouse_fail_null(plan->call, stream ? "host" : "stream");
    if (status) {
        rouse_close(transport);
        return status;
    }
    status = shake_hands(stream, transport, plan);
    rouse_tls_context_destroy(plan->own_context);
    return status;
}

int rouse_tls_client(rouse_stream **stream, rouse_stream *transport, const char *host,
                     rouse_tls_context *context) {
    handshake plan = {"rouse_tls_client", ROUSE_TLS_CLIENT, context, .peer = host};
    if (host) take_host(&plan, host, strlen(host));
    return wrap(stream, transport, &plan);
}

int rouse_tls_server(rouse_stream **stream, rouse_stream *transport, rouse_tls_context *context) {
    handshake plan = {"rouse_tls_server", ROUSE_TLS_SERVER, context, .peer = "a client"};
    return wrap(stream, transport, &plan);
}

int rouse_tls_connect(rouse_stream **stream, const char *address, rouse_tls_context *context) {
    handshake plan = {"rouse_tls_connect", ROUSE_TLS_CLIENT, context, .peer = address};
    if (!stream) return rouse_fail_null(plan.call, "stream");
    *stream = NULL;
    rouse_stream *transport = NULL;
    int status = choose_context(&plan);
    if (!status) status = rouse_tcp_connect(&transport, address);
    if (!status) {
        take_host(&plan, address, (size_t)(strrchr(address, ':') - address));
        status = shake_hands(stream, transport, &plan);
    }
    rouse_tls_context_destroy(plan.own_context);
    return status;
}
