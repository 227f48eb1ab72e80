/* Every STREAM_CASE runs over both versions of TLS. The other files here test TLS alone. */
#include "harness.h"

#ifdef ROUSE_HAS_OPENSSL

#include "tls_fixtures.h"

/* The contexts are kept for the life of the process, since making them takes most of a case's time.
   The files of their certificates go at once. */
static test_pair tls_pair(test_tls *kept, int version, size_t client_flags) {
    if (!kept->server) {
        *kept = test_tls_make(version);
        if (client_flags) {
            rouse_tls_options options = {.ca_file = kept->authority.file, .flags = client_flags};
            test_tls_set(kept, ROUSE_TLS_CLIENT, options);
        }
        test_identity_free(&kept->identity);
        test_identity_free(&kept->authority);
    }
    test_pair pair = test_tls_over(kept, test_tcp_pair());
    EXPECT_EQ(SSL_version(rouse_tls_native(pair.client)), version);
    return pair;
}

STREAM_KIND(tls13) {
    static test_tls kept;
    *pair = tls_pair(&kept, TLS1_3_VERSION, 0);
}

/* Without the flag a client doubts an end that follows its shutdown: see endings.c. */
STREAM_KIND(tls12) {
    static test_tls kept;
    *pair = tls_pair(&kept, TLS1_2_VERSION, ROUSE_TLS_TRUST_HALF_CLOSE);
}

#endif
