#include "harness.h"

#ifdef ROUSE_HAS_OPENSSL

#include "tls_fixtures.h"

#include <openssl/x509v3.h>
#include <uv.h>

static void add_extension(X509 *certificate, int kind, const char *value) {
    X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, NULL, kind, value);
    REQUIRE(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

static void save(test_identity *identity) {
    char pattern[sizeof identity->file];
    size_t size = sizeof pattern - 32;
    REQUIRE(uv_os_tmpdir(pattern, &size) == 0);
    /* With a letter outside ASCII, which shows on Windows that paths are UTF-8. */
    (void)snprintf(pattern + size, sizeof pattern - size, "/rouse-cl\xC3\xA9-XXXXXX");
    uv_fs_t request;
    int file = uv_fs_mkstemp(NULL, &request, pattern, NULL);
    REQUIRE(file >= 0);
    (void)snprintf(identity->file, sizeof identity->file, "%s", request.path);
    uv_fs_req_cleanup(&request);
    REQUIRE(uv_fs_close(NULL, &request, file, NULL) == 0);

    BIO *pem = BIO_new_file(identity->file, "w");
    REQUIRE(pem && PEM_write_bio_X509(pem, identity->certificate));
    REQUIRE(PEM_write_bio_PrivateKey(pem, identity->key, NULL, NULL, 0, NULL, NULL));
    BIO_free(pem);
}

test_identity test_identity_make(const char *common_name, test_identity_options options) {
    enum { DAY_SECONDS = 86400 };
    test_identity made = {.certificate = X509_new(), .key = EVP_EC_gen("P-256")};
    const test_identity *issuer = options.issuer ? options.issuer : &made;
    X509 *certificate = made.certificate;
    X509_NAME *name = X509_NAME_new();
    REQUIRE(certificate && made.key && name);
    REQUIRE(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)common_name,
                                       -1, -1, 0));
    REQUIRE(X509_set_version(certificate, X509_VERSION_3) &&
            X509_set_pubkey(certificate, made.key));
    REQUIRE(X509_set_subject_name(certificate, name));
    X509_NAME_free(name);
    REQUIRE(X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)));
    X509_gmtime_adj(X509_getm_notBefore(certificate), (options.shift_days - 1L) * DAY_SECONDS);
    X509_gmtime_adj(X509_getm_notAfter(certificate), (options.shift_days + 1L) * DAY_SECONDS);
    if (options.names)
        add_extension(certificate, NID_subject_alt_name, options.names);
    else
        add_extension(certificate, NID_basic_constraints, "critical,CA:TRUE");
    REQUIRE(X509_sign(certificate, issuer->key, EVP_sha256()));
    save(&made);
    return made;
}

void test_identity_free(test_identity *identity) {
    uv_fs_t request;
    EXPECT_EQ(uv_fs_unlink(NULL, &request, identity->file, NULL), 0);
    uv_fs_req_cleanup(&request);
    X509_free(identity->certificate);
    EVP_PKEY_free(identity->key);
}

rouse_tls_context *test_tls_context(rouse_tls_role role, rouse_tls_options options) {
    rouse_tls_context *context;
    REQUIRE_OK(rouse_tls_context_create(&context, role, &options));
    REQUIRE(SSL_CTX_set1_groups_list(rouse_tls_context_native(context), "X25519:P-256:P-384"));
    return context;
}

void test_tls_set(test_tls *tls, rouse_tls_role role, rouse_tls_options options) {
    rouse_tls_context **context = role == ROUSE_TLS_CLIENT ? &tls->client : &tls->server;
    rouse_tls_context_destroy(*context);
    *context = test_tls_context(role, options);
}

test_tls test_tls_make(int version) {
    test_tls tls = {.authority = test_identity_make("authority", (test_identity_options){0})};
    tls.identity =
        test_identity_make("server", (test_identity_options){&tls.authority, TEST_TLS_NAMES, 0});
    test_tls_set(&tls, ROUSE_TLS_CLIENT, (rouse_tls_options){.ca_file = tls.authority.file});
    test_tls_set(&tls, ROUSE_TLS_SERVER,
                 (rouse_tls_options){.certificate_file = tls.identity.file});
    REQUIRE(SSL_CTX_set_max_proto_version(rouse_tls_context_native(tls.client), version));
    REQUIRE(SSL_CTX_set_max_proto_version(rouse_tls_context_native(tls.server), version));
    return tls;
}

void test_tls_free(test_tls *tls) {
    rouse_tls_context_destroy(tls->client);
    rouse_tls_context_destroy(tls->server);
    test_identity_free(&tls->identity);
    test_identity_free(&tls->authority);
}

static void record(test_outcome *outcome, int status) {
    outcome->status = status;
    (void)snprintf(outcome->detail, sizeof outcome->detail, "%s",
                   status ? rouse_error_detail() : "");
}

typedef struct {
    rouse_stream **stream;
    rouse_tls_context *context;
    test_outcome *outcome;
} server_side;

static int shake_hands_as_server(void *arg) {
    server_side *side = arg;
    record(side->outcome, rouse_tls_server(side->stream, *side->stream, side->context));
    return 0;
}

test_handshake test_tls_shake_hands(const test_tls *tls, test_pair *pair, const char *host) {
    test_handshake handshake = {0};
    server_side side = {&pair->server, tls->server, &handshake.server};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, shake_hands_as_server, &side));
    record(&handshake.client, rouse_tls_client(&pair->client, pair->client, host, tls->client));
    REQUIRE_OK(rouse_scope_close(scope, 0));
    return handshake;
}

test_pair test_tls_over(const test_tls *tls, test_pair transports) {
    test_handshake handshake = test_tls_shake_hands(tls, &transports, "localhost");
    EXPECT_TEXT(handshake.client.detail, "");
    EXPECT_TEXT(handshake.server.detail, "");
    REQUIRE(transports.client && transports.server);
    transports.reset_status = ROUSE_ETRUNCATED;
    return transports;
}

#endif
