/* Clients that misuse OpenSSL on purpose. They check no certificate. */
#include "subjects/pairs.h"
#include "system/sockets.h"

#include <openssl/ssl.h>

/* Whether the call that gave `result` is worth repeating. */
static bool await_socket(SSL *ssl, const struct wire *wire, int result, int timeout_ms) {
    return SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ &&
           socket_wait(wire->socket, true, false, timeout_ms);
}

static int copy_records(SSL *ssl, const struct wire *wire, int timeout_ms) {
    char buffer[4096];
    int count = 0;
    while ((count = SSL_read(ssl, buffer, sizeof buffer)) > 0 ||
           await_socket(ssl, wire, count, timeout_ms))
        if (count > 0) subject_emit(buffer, (size_t)count);
    return SSL_get_error(ssl, count) == SSL_ERROR_ZERO_RETURN ? SUBJECT_CLEAN_END : SUBJECT_CUT_OFF;
}

static int copy_over_tls(const struct assignment *assignment, int handshake_timeout_ms,
                         uint64_t options) {
    struct wire wire;
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *ssl = context ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (!ssl) return SUBJECT_SURPRISED;
    (void)SSL_set_options(ssl, options);
    int result = 0;
    if (pair_connect(&wire, assignment->port, assignment->timeout_ms) &&
        SSL_set_fd(ssl, (int)wire.socket))
        while ((result = SSL_connect(ssl)) != 1 &&
               await_socket(ssl, &wire, result, handshake_timeout_ms)) {
        }
    int status = result == 1 ? copy_records(ssl, &wire, assignment->timeout_ms) : SUBJECT_CUT_OFF;
    SSL_free(ssl);
    return status;
}

/* Its timeout starts only once the handshake is done. */
static int untimed_handshake(const struct assignment *assignment, bool fixed) {
    return copy_over_tls(assignment, fixed ? assignment->timeout_ms : -1, 0);
}

/* Takes a bare FIN for a clean end, though nothing else tells where the stream ends. */
static int bare_fin_accepted(const struct assignment *assignment, bool fixed) {
    return copy_over_tls(assignment, assignment->timeout_ms,
                         fixed ? 0 : SSL_OP_IGNORE_UNEXPECTED_EOF);
}

const struct control_pair tls_pairs[] = {{"untimed-handshake", untimed_handshake},
                                         {"bare-fin-accepted", bare_fin_accepted},
                                         {NULL, NULL}};
