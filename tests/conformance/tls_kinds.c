/* Every STREAM_CASE runs over both versions of TLS. What is particular to TLS is in ../tls. */
#include "harness.h"

#ifdef ROUSE_HAS_OPENSSL

#include "tls_fixtures.h"

static test_pair tls_pair(int version) {
    test_tls tls = test_tls_make(version);
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    test_tls_free(&tls);
    return pair;
}

STREAM_KIND(tls13) {
    *pair = tls_pair(TLS1_3_VERSION);
}

/* A TLS 1.2 client doubts an end that follows its shutdown if the server has never spoken, which
   ../tls/endings.c checks. Here it has. */
STREAM_KIND(tls12) {
    *pair = tls_pair(TLS1_2_VERSION);
    EXPECT_OK(test_write_text(pair->server, "hello"));
    EXPECT_READ(pair->client, "hello");
}

#endif
