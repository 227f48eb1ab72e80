#include "peer/tls_wire.h"

#include "system/sockets.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

/* For a handshake or the rest of a record. Only a program that hangs makes the peer wait so long.
 */
enum { PATIENCE_MS = 20000 };

static bool make_certificate(SSL_CTX *context) {
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    X509 *certificate = X509_new();
    bool made = key && certificate && X509_set_pubkey(certificate, key) &&
                X509_gmtime_adj(X509_getm_notBefore(certificate), 0) &&
                X509_gmtime_adj(X509_getm_notAfter(certificate), 3600) &&
                X509_sign(certificate, key, NULL) &&
                SSL_CTX_use_cert_and_key(context, certificate, key, NULL, 1);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return made;
}

/* OpenSSL writes to memory, so that the last record can be held back to share a segment with the
   FIN. A record that has been begun is always finished, since the script may then go elsewhere. */
static bool send_records(struct wire *wire, bool last) {
    BIO *output = SSL_get_wbio(wire->layer);
    char *data = NULL;
    size_t size = (size_t)BIO_get_mem_data(output, &data);
    for (size_t count = 0; size > 0; data += count, size -= count) {
        enum wire_status status = plain_wire_operations.send(wire, data, size, last, &count);
        if (status == WIRE_RESET) break;
        if (status == WIRE_AGAIN && !socket_wait(wire->socket, false, true, PATIENCE_MS)) break;
    }
    (void)BIO_reset(output);
    return size == 0;
}

static int take_error(const SSL *ssl, int result) {
    int error = SSL_get_error(ssl, result);
    ERR_clear_error();
    return error;
}

static enum wire_status tls_send(struct wire *wire, const char *data, size_t size, bool last,
                                 size_t *count) {
    *count = 0;
    if (!wire->layer) return WIRE_RESET;
    if (!socket_wait(wire->socket, false, true, 0)) return WIRE_AGAIN;
    size_t part = size < SSL3_RT_MAX_PLAIN_LENGTH ? size : SSL3_RT_MAX_PLAIN_LENGTH;
    bool sent =
        SSL_write_ex(wire->layer, data, part, count) && send_records(wire, last && part == size);
    return sent ? WIRE_OK : WIRE_RESET;
}

static enum wire_status tls_receive(struct wire *wire, char *buffer, size_t capacity,
                                    size_t *count) {
    *count = 0;
    if (!wire->layer) return WIRE_RESET;
    if (SSL_read_ex(wire->layer, buffer, capacity, count)) return WIRE_OK;
    int error = take_error(wire->layer, 0);
    if (error == SSL_ERROR_WANT_READ) return WIRE_AGAIN;
    return error == SSL_ERROR_ZERO_RETURN ? WIRE_EOF : WIRE_RESET;
}

static void tls_half_close(struct wire *wire) {
    if (wire->layer && !(SSL_get_shutdown(wire->layer) & SSL_SENT_SHUTDOWN)) {
        (void)SSL_shutdown(wire->layer);
        (void)send_records(wire, true);
    }
    plain_wire_operations.half_close(wire);
}

static void tls_close(struct wire *wire) {
    tls_half_close(wire);
    plain_wire_operations.close(wire);
}

static void tls_destroy(struct wire *wire) {
    SSL_free(wire->layer);
    wire->layer = NULL;
    plain_wire_operations.destroy(wire);
}

static bool shake_hands(struct wire *wire) {
    for (;;) {
        int result = SSL_accept(wire->layer);
        int error = take_error(wire->layer, result);
        if (!send_records(wire, false)) return false;
        if (error != SSL_ERROR_WANT_READ) return result == 1;
        if (!socket_wait(wire->socket, true, false, PATIENCE_MS)) return false;
    }
}

static void serve(struct wire *wire, int version) {
    wire->operations.send = tls_send;
    wire->operations.receive = tls_receive;
    wire->operations.half_close = tls_half_close;
    wire->operations.close = tls_close;
    wire->operations.destroy = tls_destroy;

    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    SSL *ssl = context && make_certificate(context) ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    wire->layer = ssl;
    if (ssl) SSL_set_bio(ssl, BIO_new_socket((int)wire->socket, BIO_NOCLOSE), BIO_new(BIO_s_mem()));
    if (ssl && SSL_set_max_proto_version(ssl, version) && shake_hands(wire)) return;
    SSL_free(ssl);
    wire->layer = NULL;
}

void wire_serve_tls12(struct wire *wire) {
    serve(wire, TLS1_2_VERSION);
}

void wire_serve_tls13(struct wire *wire) {
    serve(wire, TLS1_3_VERSION);
}

void wire_serve_truncated_tls(struct wire *wire) {
    serve(wire, TLS1_3_VERSION);
    wire->operations.half_close = plain_wire_operations.half_close;
}
