/* A TLS server on the peer's wire: plain OpenSSL, and no rouse. */
#ifndef REPRO_TLS_WIRE_H
#define REPRO_TLS_WIRE_H

#include "common/text.h"
#include "peer/wire.h"

/* A certificate for 127.0.0.1 and localhost, and the authority that signed it. Their keys never
   leave memory. Any number of threads may use one identity. */
struct tls_identity;

/* NULL if it cannot be made, as in a build without OpenSSL. */
struct tls_identity *tls_identity_make(void);
/* The authority's certificate in PEM form, for a client to trust. */
const struct text *tls_identity_authority(const struct tls_identity *identity);
void tls_identity_free(struct tls_identity *identity);

/* Puts TLS on the wire. `version` is the highest to offer, 12 or 13. `early` holds the bytes of the
   handshake that were already taken from the socket. */
void wire_begin_tls(struct wire *wire, const struct tls_identity *identity, int version,
                    const struct text *early);
/* Takes the handshake as far as it can go without waiting. If that fails, it sets `*cause`. */
enum wire_status wire_shake_hands(struct wire *wire, const char **cause);

/* For the matrix: each of these makes an identity on the spot and waits for the handshake. If that
   fails, the wire reports a reset. */
void wire_serve_tls12(struct wire *wire);
void wire_serve_tls13(struct wire *wire);
/* TLS 1.3 whose half-close is a bare FIN, with no close_notify before it. */
void wire_serve_truncated_tls(struct wire *wire);

#endif
