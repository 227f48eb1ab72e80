/* Checks of a peer's certificate in which OpenSSL alone would trust too much. */
#ifndef ROUSE_NET_TLS_TRUST_H
#define ROUSE_NET_TLS_TRUST_H

#include <openssl/ssl.h>

/* For a new context. */
void rouse_tls_tighten_client(SSL_CTX *native);
void rouse_tls_tighten_server(SSL_CTX *native);

/* For a server whose handshake waits for its client, before it sends what it has said so far. Gives
   the reason why the handshake must not go on in the context that was chosen, or NULL. */
const char *rouse_tls_find_breach(SSL *ssl);

#endif
