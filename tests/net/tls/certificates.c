/* Which certificates are accepted, and the reason that is given for the others. */
#include "tls_fixtures.h"

static const int versions[] = {TLS1_2_VERSION, TLS1_3_VERSION};

static test_handshake try_host(const test_tls *tls, const char *host) {
    test_pair pair = test_tcp_pair();
    test_handshake handshake = test_tls_shake_hands(tls, &pair, host);
    EXPECT_EQ(pair.client == NULL, handshake.client.status != 0);
    test_pair_close(&pair);
    return handshake;
}

static void expect_refusal(const test_tls *tls, const char *host, const char *reason) {
    test_handshake handshake = try_host(tls, host);
    EXPECT_STATUS(handshake.client.status, ROUSE_ECERT);
    EXPECT_CONTAINS(handshake.client.detail, reason);
    EXPECT_CONTAINS(handshake.client.detail, host);
    EXPECT_STATUS(handshake.server.status, ROUSE_ECERT);
    EXPECT_CONTAINS(handshake.server.detail, "refused our certificate");
}

static void serve_as(test_tls *tls, test_identity_options options) {
    test_identity identity = test_identity_make("localhost", options);
    test_tls_set(tls, ROUSE_TLS_SERVER, (rouse_tls_options){.certificate_file = identity.file});
    test_identity_free(&identity);
}

TASK_CASE(expired_early_self_signed_and_foreign_certificates_are_refused) {
    test_identity stranger = test_identity_make("stranger", (test_identity_options){0});
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        test_tls tls = test_tls_make(versions[i]);
        serve_as(&tls, (test_identity_options){&tls.authority, TEST_TLS_NAMES, -10});
        expect_refusal(&tls, "localhost", "has expired");
        serve_as(&tls, (test_identity_options){&tls.authority, TEST_TLS_NAMES, 10});
        expect_refusal(&tls, "localhost", "not yet valid");
        serve_as(&tls, (test_identity_options){NULL, TEST_TLS_NAMES, 0});
        expect_refusal(&tls, "localhost", "self-signed");
        serve_as(&tls, (test_identity_options){&stranger, TEST_TLS_NAMES, 0});
        expect_refusal(&tls, "localhost", "issuer");
        test_tls_free(&tls);
    }
    test_identity_free(&stranger);
}

TASK_CASE(the_certificate_must_be_for_the_name_or_address) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    const char *const good[] = {"localhost", "LocalHost", "localhost.", "a.rouse.test",
                                "127.0.0.1", "::1",       "[::1]",      "[::1%1]"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        EXPECT_TEXT(try_host(&tls, good[i]).client.detail, "");
    expect_refusal(&tls, "other.test", "hostname mismatch");
    expect_refusal(&tls, "rouse.test", "hostname mismatch");
    expect_refusal(&tls, "a.b.rouse.test", "hostname mismatch");
    expect_refusal(&tls, "127.0.0.2", "IP address mismatch");
    test_tls_free(&tls);
}

TASK_CASE(a_wildcard_for_part_of_a_label_matches_nothing) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    serve_as(&tls, (test_identity_options){&tls.authority, "DNS:w*.rouse.test", 0});
    expect_refusal(&tls, "www.rouse.test", "hostname mismatch");
    test_tls_free(&tls);
}

TASK_CASE(the_common_name_counts_only_without_any_alternative_name) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    const char *const others[] = {"URI:spiffe://rouse.test/a,IP:127.0.0.1", "IP:::1",
                                  "email:a@rouse.test", "RID:1.2.3.4", "DNS:other.test"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        serve_as(&tls, (test_identity_options){&tls.authority, others[i], 0});
        expect_refusal(&tls, "localhost", "hostname mismatch");
    }
    serve_as(&tls, (test_identity_options){&tls.authority, NULL, 0});
    EXPECT_OK(try_host(&tls, "localhost").client.status);
    expect_refusal(&tls, "other.test", "hostname mismatch");
    test_tls_free(&tls);
}

/* OpenSSL takes an empty name for "check none", and a leading dot for "any name below". */
TASK_CASE(a_host_that_would_weaken_the_check_is_invalid) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    const char *const hosts[] = {NULL, "", ".", "[]", ".rouse.test", "localhost:443"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        EXPECT_STATUS(try_host(&tls, hosts[i]).client.status, ROUSE_EINVAL);
    test_tls_free(&tls);
}

TASK_CASE(a_private_authority_is_trusted_only_on_request) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_tls_set(&tls, ROUSE_TLS_CLIENT, (rouse_tls_options){.flags = ROUSE_TLS_INSECURE});
    EXPECT_OK(try_host(&tls, "other.test").client.status);
    rouse_tls_context_destroy(tls.client);
    tls.client = NULL;
    expect_refusal(&tls, "localhost", "issuer");
    test_tls_free(&tls);
}

TASK_CASE(an_intermediate_authority_may_be_sent_or_be_trusted_itself) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_identity middle =
        test_identity_make("middle", (test_identity_options){&tls.authority, 0, 0});
    test_identity leaf =
        test_identity_make("leaf", (test_identity_options){&middle, TEST_TLS_NAMES, 0});
    test_tls_set(&tls, ROUSE_TLS_SERVER, (rouse_tls_options){.certificate_file = leaf.file});
    expect_refusal(&tls, "localhost", "issuer");
    test_tls_set(&tls, ROUSE_TLS_CLIENT, (rouse_tls_options){.ca_file = middle.file});
    EXPECT_OK(try_host(&tls, "localhost").client.status);

    BIO *chain = BIO_new_file(leaf.file, "a");
    REQUIRE(PEM_write_bio_X509(chain, middle.certificate) && BIO_free(chain));
    test_tls_set(&tls, ROUSE_TLS_SERVER, (rouse_tls_options){.certificate_file = leaf.file});
    test_tls_set(&tls, ROUSE_TLS_CLIENT, (rouse_tls_options){.ca_file = tls.authority.file});
    EXPECT_OK(try_host(&tls, "localhost").client.status);
    test_identity_free(&leaf);
    test_identity_free(&middle);
    test_tls_free(&tls);
}

static void demand_client_certificates(test_tls *tls, int version) {
    test_tls_set(tls, ROUSE_TLS_SERVER,
                 (rouse_tls_options){.certificate_file = tls->identity.file,
                                     .ca_file = tls->authority.file});
    REQUIRE(SSL_CTX_set_max_proto_version(rouse_tls_context_native(tls->server), version));
}

static void connect_as(test_tls *tls, const test_identity *issuer) {
    test_identity user = test_identity_make("user", (test_identity_options){issuer, "DNS:user", 0});
    test_tls_set(
        tls, ROUSE_TLS_CLIENT,
        (rouse_tls_options){.ca_file = tls->authority.file, .certificate_file = user.file});
    test_identity_free(&user);
}

TASK_CASE(a_server_with_an_authority_demands_a_client_certificate) {
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        test_tls tls = test_tls_make(versions[i]);
        demand_client_certificates(&tls, versions[i]);
        EXPECT_STATUS(try_host(&tls, "localhost").server.status, ROUSE_ECERT);

        connect_as(&tls, NULL);
        test_pair pair = test_tcp_pair();
        test_handshake handshake = test_tls_shake_hands(&tls, &pair, "localhost");
        EXPECT_STATUS(handshake.server.status, ROUSE_ECERT);
        EXPECT_CONTAINS(handshake.server.detail, "self-signed");
        EXPECT_STATUS(pair.client ? test_read_status(pair.client) : handshake.client.status,
                      ROUSE_ECERT);
        test_pair_close(&pair);

        connect_as(&tls, &tls.authority);
        pair = test_tls_over(&tls, test_tcp_pair());
        X509 *user = SSL_get0_peer_certificate(rouse_tls_native(pair.server));
        char name[32];
        EXPECT_TEXT(X509_NAME_oneline(X509_get_subject_name(user), name, sizeof name), "/CN=user");
        test_pair_close(&pair);
        test_tls_free(&tls);
    }
}

/* A TLS 1.2 server has no alert of its own for this, and sends handshake_failure. */
TASK_CASE(a_client_without_a_certificate_hears_that_it_needs_one) {
    test_tls tls = test_tls_make(TLS1_2_VERSION);
    demand_client_certificates(&tls, TLS1_2_VERSION);
    test_handshake handshake = try_host(&tls, "localhost");
    EXPECT_STATUS(handshake.client.status, ROUSE_ECERT);
    EXPECT_CONTAINS(handshake.client.detail, "asks for a certificate");

    /* The same alert for another cause: the server has no RSA key. */
    REQUIRE(SSL_CTX_set_cipher_list(rouse_tls_context_native(tls.client), "aRSA"));
    handshake = try_host(&tls, "localhost");
    EXPECT_STATUS(handshake.client.status, ROUSE_ETLS);
    EXPECT_CONTAINS(handshake.client.detail, "handshake failure");
    test_tls_free(&tls);
}

static void expect_client_refused(const test_tls *tls, const char *reason) {
    test_pair pair = {0};
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 0));
    test_handshake handshake = test_tls_shake_hands(tls, &pair, "localhost");
    EXPECT_STATUS(handshake.server.status, ROUSE_ECERT);
    EXPECT_CONTAINS(handshake.server.detail, reason);
    EXPECT_STATUS(pair.client ? test_read_status(pair.client) : handshake.client.status,
                  ROUSE_ECERT);
    EXPECT_CONTAINS(pair.client ? rouse_error_detail() : handshake.client.detail,
                    "refused our certificate");
    test_pair_close(&pair);
}

/* The forger has the authority's name, but another key. */
TASK_CASE(a_bad_signature_on_a_certificate_is_a_refusal_at_both_ends) {
    test_identity forger = test_identity_make("authority", (test_identity_options){0});
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        test_tls tls = test_tls_make(versions[i]);
        serve_as(&tls, (test_identity_options){&forger, TEST_TLS_NAMES, 0});
        expect_refusal(&tls, "localhost", "signature");
        demand_client_certificates(&tls, versions[i]);
        connect_as(&tls, &forger);
        expect_client_refused(&tls, "signature");
        test_tls_free(&tls);
    }
    test_identity_free(&forger);
}

/* Leaves the context its key, and puts another into its certificate. */
static void lose_the_key(rouse_tls_context *context, const test_identity *issuer) {
    X509 *certificate = SSL_CTX_get0_certificate(rouse_tls_context_native(context));
    REQUIRE(X509_set_pubkey(certificate, issuer->key));
    REQUIRE(X509_sign(certificate, issuer->key, EVP_sha256()));
}

TASK_CASE(a_peer_that_lacks_the_key_of_its_certificate_is_refused) {
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        test_tls tls = test_tls_make(versions[i]);
        lose_the_key(tls.server, &tls.authority);
        expect_refusal(&tls, "localhost", "bad signature");
        demand_client_certificates(&tls, versions[i]);
        connect_as(&tls, &tls.authority);
        lose_the_key(tls.client, &tls.authority);
        expect_client_refused(&tls, "bad signature");
        test_tls_free(&tls);
    }
}

static int refuse_with(X509_STORE_CTX *check, void *error) {
    X509_STORE_CTX_set_error(check, *(int *)error);
    return 0;
}

/* Each of these has an alert of its own. */
TASK_CASE(a_client_hears_of_a_refusal_whatever_its_reason) {
    int errors[] = {X509_V_ERR_APPLICATION_VERIFICATION,
                    X509_V_ERR_CERT_REVOKED,
                    X509_V_ERR_CERT_REJECTED,
                    X509_V_ERR_CRL_SIGNATURE_FAILURE,
                    X509_V_ERR_INVALID_PURPOSE,
                    X509_V_ERR_EXCLUDED_VIOLATION};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        test_tls tls = test_tls_make(versions[i]);
        demand_client_certificates(&tls, versions[i]);
        connect_as(&tls, &tls.authority);
        for (size_t j = 0; j < COUNT_OF(errors); j++) {
            SSL_CTX_set_cert_verify_callback(rouse_tls_context_native(tls.server), refuse_with,
                                             &errors[j]);
            expect_client_refused(&tls, X509_verify_cert_error_string(errors[j]));
        }
        test_tls_free(&tls);
    }
}

static int write_a_byte(rouse_stream *stream) {
    return rouse_write(stream, "x", 1);
}

static int write_some_of_a_byte(rouse_stream *stream) {
    size_t count;
    return rouse_write_some(stream, "x", 1, &count);
}

/* The server has hung up by then, so each of these meets a reset, with the alert still unread. */
TASK_CASE(a_refused_tls_1_3_client_that_sends_first_hears_why) {
    int (*const sends[])(rouse_stream *) = {write_a_byte, write_some_of_a_byte, rouse_shutdown};
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    demand_client_certificates(&tls, TLS1_3_VERSION);
    for (size_t i = 0; i < COUNT_OF(sends); i++) {
        test_pair pair = {0};
        REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 65536));
        REQUIRE_OK(test_tls_shake_hands(&tls, &pair, "localhost").client.status);
        EXPECT_STATUS(sends[i](pair.client), ROUSE_ECERT);
        EXPECT_DETAIL("certificate required");
        EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECERT);
        test_pair_close(&pair);
    }
    test_tls_free(&tls);
}
