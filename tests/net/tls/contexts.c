/* Making a context, and what it says of options and files that are wrong. */
#include "tls_fixtures.h"

#include <openssl/err.h>

static void expect_invalid(rouse_tls_role role, rouse_tls_options options, const char *detail) {
    rouse_tls_context *context = (rouse_tls_context *)&options;
    EXPECT_STATUS(rouse_tls_context_create(&context, role, &options), ROUSE_EINVAL);
    EXPECT_DETAIL(detail);
    EXPECT(!context);
    EXPECT_EQ(ERR_peek_error(), 0);
}

PLAIN_CASE(options_that_make_no_sense_are_named) {
    expect_invalid(0, (rouse_tls_options){0}, "role");
    expect_invalid(ROUSE_TLS_SERVER, (rouse_tls_options){0}, "needs a certificate_file");
    expect_invalid(ROUSE_TLS_CLIENT, (rouse_tls_options){.key_file = "k"}, "needs a certificate");
    expect_invalid(ROUSE_TLS_CLIENT, (rouse_tls_options){.flags = 64}, "unknown bit");
    expect_invalid(ROUSE_TLS_CLIENT,
                   (rouse_tls_options){.flags = ROUSE_TLS_INSECURE, .ca_file = "c"}, "no ca_file");
    const char *const lists[] = {",", "h2,", "h2,,x", "h2 x"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        expect_invalid(ROUSE_TLS_CLIENT, (rouse_tls_options){.alpn = lists[i]}, "between commas");

    struct {
        rouse_tls_options known;
        size_t newer;
    } grown = {{.flags = ROUSE_TLS_INSECURE}, 1};
    rouse_tls_context *context;
    EXPECT_STATUS(
        rouse_tls_context_create_sized(&context, ROUSE_TLS_CLIENT, &grown.known, sizeof grown),
        ROUSE_EINVAL);
    grown.newer = 0;
    EXPECT_OK(
        rouse_tls_context_create_sized(&context, ROUSE_TLS_CLIENT, &grown.known, sizeof grown));
    rouse_tls_context_destroy(context);
}

PLAIN_CASE(a_file_that_cannot_be_used_is_named_with_the_reason) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    expect_invalid(ROUSE_TLS_CLIENT, (rouse_tls_options){.ca_file = "absent.pem"},
                   "\"absent.pem\": no such file");
    expect_invalid(
        ROUSE_TLS_SERVER,
        (rouse_tls_options){.certificate_file = tls.identity.file, .key_file = tls.authority.file},
        "is not that of the certificate");

    BIO *file = BIO_new_file(tls.authority.file, "w");
    REQUIRE(BIO_puts(file, "not PEM\n") > 0 && BIO_free(file));
    expect_invalid(ROUSE_TLS_CLIENT, (rouse_tls_options){.ca_file = tls.authority.file},
                   "no certificate");
    expect_invalid(ROUSE_TLS_SERVER, (rouse_tls_options){.certificate_file = tls.authority.file},
                   "a private key in PEM form");
    EXPECT_DETAIL("unless key_file is set");
    test_tls_free(&tls);
}

TASK_CASE(an_encrypted_key_takes_its_password_and_never_prompts) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    BIO *file = BIO_new_file(tls.identity.file, "w");
    REQUIRE(PEM_write_bio_X509(file, tls.identity.certificate));
    REQUIRE(PEM_write_bio_PrivateKey(file, tls.identity.key, EVP_aes_128_cbc(), NULL, 0, NULL,
                                     "secret"));
    BIO_free(file);
    rouse_tls_options options = {.certificate_file = tls.identity.file};
    expect_invalid(ROUSE_TLS_SERVER, options, "key_password is not set");
    options.key_password = "guess";
    expect_invalid(ROUSE_TLS_SERVER, options, "key_password is wrong");
    options.key_password = "secret";
    test_tls_set(&tls, ROUSE_TLS_SERVER, options);
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    test_pair_close(&pair);
    test_tls_free(&tls);
}

/* As when another thread renews a name's certificate just after a callback has chosen it. */
static int choose_and_let_go(SSL *ssl, int *alert, void *context) {
    *alert = SSL_AD_INTERNAL_ERROR;
    REQUIRE(SSL_set_SSL_CTX(ssl, rouse_tls_context_native(context)));
    rouse_tls_context_destroy(context);
    return SSL_TLSEXT_ERR_OK;
}

TASK_CASE(a_chosen_context_may_be_destroyed_in_the_middle_of_the_handshake) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_tls_set(&tls, ROUSE_TLS_CLIENT,
                 (rouse_tls_options){.ca_file = tls.authority.file, .alpn = "http/1.1,h2"});
    rouse_tls_context *chosen;
    REQUIRE_OK(rouse_tls_context_create(
        &chosen, ROUSE_TLS_SERVER,
        &(rouse_tls_options){.certificate_file = tls.identity.file, .alpn = "h2"}));
    SSL_CTX *first = rouse_tls_context_native(tls.server);
    SSL_CTX_set_tlsext_servername_callback(first, choose_and_let_go);
    SSL_CTX_set_tlsext_servername_arg(first, chosen);
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    const char *protocol = rouse_tls_alpn(pair.client);
    EXPECT(protocol && !strcmp(protocol, "h2"));
    test_pair_close(&pair);
    test_tls_free(&tls);
}

TASK_CASE(streams_go_on_after_their_contexts_are_destroyed) {
    const int versions[] = {TLS1_2_VERSION, TLS1_3_VERSION};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        test_tls tls = test_tls_make(versions[i]);
        test_pair pair = test_tls_over(&tls, test_tcp_pair());
        test_tls_free(&tls);
        EXPECT_OK(test_write_text(pair.client, "request"));
        EXPECT_READ(pair.server, "request");
        EXPECT_OK(test_write_text(pair.server, "reply"));
        EXPECT_OK(rouse_shutdown(pair.server));
        EXPECT_READ(pair.client, "reply");
        EXPECT_STATUS(test_read_status(pair.client), ROUSE_EOF);
        test_pair_close(&pair);
    }
}

#ifdef _WIN32
/* Wine fills its ROOT store from the host's. */
PLAIN_CASE(a_default_client_has_the_roots_of_windows) {
    rouse_tls_context *context;
    REQUIRE_OK(rouse_tls_context_create(&context, ROUSE_TLS_CLIENT, NULL));
    X509_STORE *store = SSL_CTX_get_cert_store(rouse_tls_context_native(context));
    STACK_OF(X509) *roots = X509_STORE_get1_all_certs(store);
    EXPECT_GE(sk_X509_num(roots), 5);
    sk_X509_pop_free(roots, X509_free);
    rouse_tls_context_destroy(context);
}
#else
TASK_CASE(a_default_client_has_the_roots_where_openssl_looks) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_set_environment("SSL_CERT_FILE", tls.authority.file);
    rouse_tls_context_destroy(tls.client);
    tls.client = NULL;
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    test_set_environment("SSL_CERT_FILE", NULL);
    test_pair_close(&pair);
    test_tls_free(&tls);
}
#endif
