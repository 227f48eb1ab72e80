#include "net/tls/reason.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdio.h>

#include "core/sched/scheduler.h"
#include "rouse/status.h"

void rouse_tls_prepare_thread(void) {
    /* A static OpenSSL on Windows frees a thread's queue only when it is told to. */
    if (rouse_here) rouse_here->before_thread_exit = OPENSSL_thread_stop;
    if (ERR_peek_error()) ERR_clear_error();
}

/* A client learns the server's signature algorithms from a request for a certificate, and in no
   other way. */
static bool was_asked_for_a_certificate(SSL *ssl) {
    return !SSL_is_server(ssl) && SSL_get_sigalgs(ssl, -1, NULL, NULL, NULL, NULL, NULL) > 0;
}

static bool is_refusal_of_our_certificate(int code, SSL *ssl) {
    switch (code - SSL_AD_REASON_OFFSET) {
    case SSL_AD_NO_CERTIFICATE:
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_CERTIFICATE_UNOBTAINABLE:
    case SSL_AD_BAD_CERTIFICATE_STATUS_RESPONSE:
    case SSL_AD_BAD_CERTIFICATE_HASH_VALUE:
    case SSL_AD_CERTIFICATE_REQUIRED: return true;
    /* The first is for a bad signature, on a certificate or by its key. Both have other causes too,
       which are all that is left where no certificate of ours was in question. */
    case SSL_AD_DECRYPT_ERROR:
    case SSL_AD_ACCESS_DENIED:
        if (SSL_is_server(ssl)) return SSL_get_session(ssl) && !SSL_session_reused(ssl);
        return was_asked_for_a_certificate(ssl);
    /* A server that has come as far as its request has agreed to everything else. This is how it
       refuses by a rule of its own, and under TLS 1.2 how it refuses the lack of a certificate. */
    case SSL_AD_HANDSHAKE_FAILURE: return was_asked_for_a_certificate(ssl);
    default: return false;
    }
}

/* The refusals that do not come from verifying the chain. */
static bool is_refusal_of_their_certificate(int code) {
    switch (code) {
    case SSL_R_BAD_SIGNATURE: /* the peer does not hold the certificate's key */
    case SSL_R_BAD_ECC_CERT:
    case SSL_R_ECC_CERT_NOT_FOR_SIGNING:
    case SSL_R_UNKNOWN_CERTIFICATE_TYPE:
    case SSL_R_WRONG_CERTIFICATE_TYPE:
    case SSL_R_INVALID_STATUS_RESPONSE:
    case SSL_R_NO_VALID_SCTS: return true;
    default: return false;
    }
}

/* OpenSSL has no words for the C library's errors, and strerror is not safe among threads. */
static const char *words_for(unsigned long error) {
    if (!ERR_SYSTEM_ERROR(error)) {
        const char *words = ERR_reason_error_string(error);
        return words ? words : "OpenSSL gave no reason";
    }
    switch (ERR_GET_REASON(error)) {
    case ENOENT: return "no such file";
    case EACCES: return "permission denied";
    default: return "it cannot be read";
    }
}

void rouse_tls_take_reason(tls_reason *reason, SSL *ssl) {
    /* The first error is the cause, and libssl's first says what it meant to the protocol. Its
       later ones may say no more than "record layer failure". */
    unsigned long first = ERR_peek_error();
    unsigned long meaning = ERR_get_error();
    while (meaning && ERR_GET_LIB(meaning) != ERR_LIB_SSL)
        meaning = ERR_get_error();
    int code = ssl ? ERR_GET_REASON(meaning) : 0;
    const char *preface = "";
    const char *words = words_for(code ? meaning : first);
    reason->status = ROUSE_ECERT;
    if (code == SSL_R_CERTIFICATE_VERIFY_FAILED) {
        preface = "the peer's certificate was refused: ";
        words = X509_verify_cert_error_string(SSL_get_verify_result(ssl));
    } else if (is_refusal_of_their_certificate(code)) {
        preface = "the peer's certificate was refused: ";
    } else if (is_refusal_of_our_certificate(code, ssl)) {
        preface = SSL_get_certificate(ssl) ? "the peer refused our certificate: "
                                           : "the peer asks for a certificate, and we have none: ";
    } else if (code != SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE) {
        bool no_memory = ERR_GET_REASON(first) == ERR_R_MALLOC_FAILURE;
        reason->status = no_memory ? ROUSE_ENOMEM : ROUSE_ETLS;
        if (code == SSL_R_WRONG_VERSION_NUMBER || code == SSL_R_HTTP_REQUEST)
            preface = "the peer does not seem to speak TLS: ";
    }
    (void)snprintf(reason->text, sizeof reason->text, "%s%s", preface, words);
    ERR_clear_error();
}
