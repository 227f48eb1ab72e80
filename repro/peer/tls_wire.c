#include "peer/tls_identity.h"
#include "system/sockets.h"

#include <openssl/err.h>
#include <stdlib.h>

/* For a handshake or the rest of a record. Only a program that hangs makes the peer wait so long.
 */
enum { PATIENCE_MS = 20000 };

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

/* OpenSSL reads from memory too, so that the handshake can start with bytes read before it. */
static enum wire_status receive_records(struct wire *wire) {
    char buffer[16384];
    size_t count = 0;
    enum wire_status status = plain_wire_operations.receive(wire, buffer, sizeof buffer, &count);
    if (status == WIRE_OK && BIO_write(SSL_get_rbio(wire->layer), buffer, (int)count) <= 0) abort();
    return status;
}

/* Many sound clients close without a close_notify, so a bare FIN counts as their end. */
static enum wire_status tls_receive(struct wire *wire, char *buffer, size_t capacity,
                                    size_t *count) {
    *count = 0;
    enum wire_status status = wire->layer ? WIRE_OK : WIRE_RESET;
    while (status == WIRE_OK && !SSL_read_ex(wire->layer, buffer, capacity, count)) {
        int error = take_error(wire->layer, 0);
        if (error != SSL_ERROR_WANT_READ)
            return error == SSL_ERROR_ZERO_RETURN ? WIRE_EOF : WIRE_RESET;
        status = receive_records(wire);
    }
    return status;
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

void wire_begin_tls(struct wire *wire, const struct tls_identity *identity, int version,
                    const struct text *early) {
    SSL *ssl = wire->layer = SSL_new(identity->context);
    BIO *input = BIO_new(BIO_s_mem());
    BIO *output = BIO_new(BIO_s_mem());
    if (!ssl || !input || !output) abort();
    SSL_set_bio(ssl, input, output);
    (void)SSL_set_max_proto_version(ssl, version == 12 ? TLS1_2_VERSION : TLS1_3_VERSION);
    if (early->size) (void)BIO_write(input, early->data, (int)early->size);
    wire->operations.send = tls_send;
    wire->operations.receive = tls_receive;
    wire->operations.half_close = tls_half_close;
    wire->operations.close = tls_close;
    wire->operations.destroy = tls_destroy;
}

enum wire_status wire_shake_hands(struct wire *wire, const char **cause) {
    enum wire_status status = WIRE_OK;
    const char *reason = NULL;
    while (status == WIRE_OK) {
        int result = SSL_accept(wire->layer);
        reason = ERR_reason_error_string(ERR_peek_error());
        int error = take_error(wire->layer, result);
        (void)send_records(wire, false); /* if the client has gone, the next receive says so */
        if (result == 1) return WIRE_OK;
        status = error == SSL_ERROR_WANT_READ ? receive_records(wire) : WIRE_RESET;
    }
    if (status == WIRE_AGAIN) return status;
    *cause = reason ? reason : "the program ended the connection";
    SSL_free(wire->layer);
    wire->layer = NULL;
    return status;
}

static void serve(struct wire *wire, int version) {
    const char *cause = NULL;
    struct tls_identity *identity = tls_identity_make();
    if (!identity) abort();
    wire_begin_tls(wire, identity, version, &(struct text){0});
    tls_identity_free(identity); /* OpenSSL keeps what the connection needs */
    while (wire_shake_hands(wire, &cause) == WIRE_AGAIN &&
           socket_wait(wire->socket, true, false, PATIENCE_MS)) {
    }
}

void wire_serve_tls12(struct wire *wire) {
    serve(wire, 12);
}

void wire_serve_tls13(struct wire *wire) {
    serve(wire, 13);
}

void wire_serve_truncated_tls(struct wire *wire) {
    serve(wire, 13);
    wire->operations.half_close = plain_wire_operations.half_close;
}
