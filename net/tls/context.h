#ifndef ROUSE_NET_TLS_CONTEXT_H
#define ROUSE_NET_TLS_CONTEXT_H

#include <openssl/ssl.h>
#include <stdatomic.h>

#include "net/tls/resumption.h"
#include "rouse/tls.h"

struct rouse_tls_context {
    atomic_size_t references; /* the user's, and one for each stream */
    SSL_CTX *native;
    BIO_METHOD *buffers_method;
    rouse_tls_role role;
    bool trusts_half_close, trusts_abrupt_end;
    tls_choices choices;
};

/* Takes a reference, which rouse_tls_context_destroy gives back. */
rouse_tls_context *rouse_tls_context_retain(rouse_tls_context *context);

#endif
