/* Every STREAM_CASE runs over both versions of TLS. The other files here test TLS alone. */
#include "harness.h"

#ifdef ROUSE_HAS_OPENSSL

#include "tls_fixtures.h"

static test_pair tls_pair(int version, size_t client_flags) {
    test_tls tls = test_tls_make(version);
    if (client_flags)
        test_tls_set(&tls, ROUSE_TLS_CLIENT,
                     (rouse_tls_options){.ca_file = tls.authority.file, .flags = client_flags});
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    EXPECT_EQ(SSL_version(rouse_tls_native(pair.client)), version);
    test_tls_free(&tls);
    return pair;
}

STREAM_KIND(tls13) {
    *pair = tls_pair(TLS1_3_VERSION, 0);
}

/* Without the flag a client doubts an end that follows its shutdown: see endings.c. */
STREAM_KIND(tls12) {
    *pair = tls_pair(TLS1_2_VERSION, ROUSE_TLS_TRUST_HALF_CLOSE);
}

#endif
