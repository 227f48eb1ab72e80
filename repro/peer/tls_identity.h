/* Inside the TLS wire: what an identity holds. */
#ifndef REPRO_TLS_IDENTITY_H
#define REPRO_TLS_IDENTITY_H

#include "peer/tls_wire.h"

#include <openssl/ssl.h>

struct tls_identity {
    SSL_CTX *context;
    struct text authority;
};

#endif
