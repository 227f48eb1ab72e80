#include "net/tls/trust.h"

#include <openssl/x509v3.h>

#include "net/tls/session.h"

/* OpenSSL falls back on the common name unless an alternative name is a DNS name. But an authority
   that issues a certificate for a URI or an address may not have looked at its common name. */
static int verify_server(X509_STORE_CTX *check, void *arg) {
    (void)arg;
    X509_VERIFY_PARAM *rules = X509_STORE_CTX_get0_param(check);
    if (X509_get_ext_by_NID(X509_STORE_CTX_get0_cert(check), NID_subject_alt_name, -1) >= 0)
        X509_VERIFY_PARAM_set_hostflags(rules, X509_VERIFY_PARAM_get_hostflags(rules) |
                                                   X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return X509_verify_cert(check) > 0;
}

void rouse_tls_tighten_client(SSL_CTX *native) {
    SSL_CTX_set_cert_verify_callback(native, verify_server, NULL);
}

/* SSL_set_SSL_CTX brings the chosen context's authorities, but not its demand for a certificate.
   Gives the bits of that demand which the connection lacks, unless a callback has set its own. */
static int missing_demands(const SSL *ssl) {
    const tls_session *session = rouse_tls_session_of(ssl);
    if (!session || SSL_get_verify_mode(ssl) != session->verify_mode) return 0;
    return SSL_CTX_get_verify_mode(SSL_get_SSL_CTX(ssl)) & ~session->verify_mode;
}

/* Runs after any callback that chooses a context, and before a certificate is asked for. */
static int take_demands_of_chosen_context(SSL *ssl, void *arg) {
    (void)arg;
    tls_session *session = rouse_tls_session_of(ssl);
    SSL_CTX *chosen = SSL_get_SSL_CTX(ssl);
    if (!session || chosen == session->context->native) return 1;
    int missing = missing_demands(ssl);
    if (missing) {
        session->verify_mode |= missing;
        SSL_set_verify(ssl, session->verify_mode, SSL_CTX_get_verify_callback(chosen));
    }
    return X509_VERIFY_PARAM_set_flags(SSL_get0_param(ssl),
                                       X509_VERIFY_PARAM_get_flags(SSL_CTX_get0_param(chosen)));
}

void rouse_tls_tighten_server(SSL_CTX *native) {
    SSL_CTX_set_cert_cb(native, take_demands_of_chosen_context, NULL);
}

const char *rouse_tls_find_breach(SSL *ssl) {
    if (!SSL_get_session(ssl)) return NULL; /* no hello has been accepted yet */
    /* The callback above has not run if the user's own has taken its place. */
    if (!SSL_session_reused(ssl) && missing_demands(ssl))
        return "the chosen context demands a client certificate, and none was asked for: a "
               "certificate callback must call SSL_set_verify";
    if (!rouse_tls_judge_session(ssl))
        return "the client resumes a session that another context made";
    return NULL;
}
