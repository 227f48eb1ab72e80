/* Certificates made on the spot, and TLS streams that use them. Each call stops the case if it
   fails. */
#ifndef TEST_TLS_FIXTURES_H
#define TEST_TLS_FIXTURES_H

#include "harness.h"

#include <openssl/ssl.h>

#define TEST_TLS_NAMES "DNS:localhost,DNS:*.rouse.test,IP:127.0.0.1,IP:::1"

typedef struct test_identity {
    X509 *certificate;
    EVP_PKEY *key;
    char file[512]; /* the certificate, then the key */
} test_identity;

typedef struct {
    const test_identity *issuer; /* NULL: self-signed */
    const char *names;           /* NULL: an authority */
    int shift_days;              /* it is valid from a day before this to a day after */
} test_identity_options;

test_identity test_identity_make(const char *common_name, test_identity_options options);
/* Removes its file too. */
void test_identity_free(test_identity *identity);

/* A context that prefers X25519, whatever the system does. A system that prefers P-384 would spend
   most of a suite's time on it, and a server that takes only P-384 would not cause a retry. */
rouse_tls_context *test_tls_context(rouse_tls_role role, rouse_tls_options options);

/* An authority, a server for TEST_TLS_NAMES that it signed, and a context for each side. */
typedef struct {
    test_identity authority;
    test_identity identity;
    rouse_tls_context *client;
    rouse_tls_context *server;
} test_tls;

/* `version` is the newest to allow: TLS1_2_VERSION or TLS1_3_VERSION. */
test_tls test_tls_make(int version);
void test_tls_free(test_tls *tls);
/* Replaces the context of one side. */
void test_tls_set(test_tls *tls, rouse_tls_role role, rouse_tls_options options);

typedef struct {
    int status;
    char detail[ROUSE_DETAIL_SIZE];
} test_outcome;

typedef struct {
    test_outcome client;
    test_outcome server;
} test_handshake;

/* Shakes hands over `pair`. Each end becomes a TLS stream, or NULL if it failed. */
test_handshake test_tls_shake_hands(const test_tls *tls, test_pair *pair, const char *host);
/* The same, for a handshake that has to succeed. */
test_pair test_tls_over(const test_tls *tls, test_pair transports);

#endif
