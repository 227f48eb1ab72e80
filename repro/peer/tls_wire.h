/* A TLS server on the peer's wire: plain OpenSSL with a certificate made on the spot, and no rouse.
   Each call waits for the handshake. If that fails, the wire reports a reset. */
#ifndef REPRO_TLS_WIRE_H
#define REPRO_TLS_WIRE_H

#include "peer/wire.h"

void wire_serve_tls12(struct wire *wire);
void wire_serve_tls13(struct wire *wire);
/* TLS 1.3 whose half-close is a bare FIN, with no close_notify before it. */
void wire_serve_truncated_tls(struct wire *wire);

#endif
