/* For a build without OpenSSL. No identity can be made, so no script with TLS is ever played. */
#include "peer/tls_wire.h"

#include <stdlib.h>

struct tls_identity *tls_identity_make(void) {
    return NULL;
}

const struct text *tls_identity_authority(const struct tls_identity *identity) {
    (void)identity;
    abort();
}

void tls_identity_free(struct tls_identity *identity) {
    (void)identity;
}

void wire_begin_tls(struct wire *wire, const struct tls_identity *identity, int version,
                    const struct text *early) {
    (void)wire;
    (void)identity;
    (void)version;
    (void)early;
    abort();
}

enum wire_status wire_shake_hands(struct wire *wire, const char **cause) {
    (void)wire;
    (void)cause;
    abort();
}
