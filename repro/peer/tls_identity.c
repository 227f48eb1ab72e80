/* Makes certificates that the strictest common verifiers accept: P-256, with key identifiers and
   key usage, and an authority that is not the server's own certificate. */
#include "peer/tls_identity.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <stdlib.h>

struct extension {
    int id;
    const char *value;
};

struct credential {
    EVP_PKEY *key;
    X509 *certificate;
};

static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extensions) {
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    bool added = true;
    for (; added && extensions->value; extensions++) {
        X509_EXTENSION *made =
            X509V3_EXT_conf_nid(NULL, &context, extensions->id, extensions->value);
        added = made && X509_add_ext(certificate, made, -1);
        X509_EXTENSION_free(made);
    }
    return added;
}

/* `issuer` may be `made` itself. */
static bool issue(struct credential *made, const struct credential *issuer, const char *name,
                  const struct extension *extensions) {
    enum { HOUR_S = 3600, VALID_S = 30 * 24 * HOUR_S };
    made->key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = made->certificate = X509_new();
    X509_NAME *subject = X509_NAME_new();
    bool issued = made->key && certificate && subject &&
                  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                                             (const unsigned char *)name, -1, -1, 0) &&
                  X509_set_version(certificate, X509_VERSION_3) &&
                  ASN1_INTEGER_set(X509_get_serialNumber(certificate), made == issuer ? 1 : 2) &&
                  X509_set_subject_name(certificate, subject) &&
                  X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
                  X509_set_pubkey(certificate, made->key) &&
                  X509_gmtime_adj(X509_getm_notBefore(certificate), -HOUR_S) &&
                  X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_S) &&
                  add_extensions(certificate, issuer->certificate, extensions) &&
                  X509_sign(certificate, issuer->key, EVP_sha256());
    X509_NAME_free(subject);
    return issued;
}

static bool write_pem(X509 *certificate, struct text *pem) {
    BIO *memory = BIO_new(BIO_s_mem());
    char *data = NULL;
    long size =
        memory && PEM_write_bio_X509(memory, certificate) ? BIO_get_mem_data(memory, &data) : 0;
    text_append(pem, data, (size_t)size);
    BIO_free(memory);
    return size > 0;
}

struct tls_identity *tls_identity_make(void) {
    static const struct extension of_authority[] = {{NID_basic_constraints, "critical,CA:TRUE"},
                                                    {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                                    {NID_subject_key_identifier, "hash"},
                                                    {0, NULL}};
    static const struct extension of_server[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid"},
        {NID_subject_alt_name, "IP:" WIRE_HOST ",DNS:localhost"},
        {0, NULL}};
    struct credential authority = {0};
    struct credential server = {0};
    struct tls_identity *identity = allocate(1, sizeof *identity);
    identity->context = SSL_CTX_new(TLS_server_method());
    bool made =
        identity->context &&
        issue(&authority, &authority, "rouse-repro, for one run", of_authority) &&
        issue(&server, &authority, WIRE_HOST, of_server) &&
        SSL_CTX_use_cert_and_key(identity->context, server.certificate, server.key, NULL, 1) &&
        write_pem(authority.certificate, &identity->authority);
    X509_free(authority.certificate);
    X509_free(server.certificate);
    EVP_PKEY_free(authority.key);
    EVP_PKEY_free(server.key);
    if (made) return identity;
    tls_identity_free(identity);
    return NULL;
}

const struct text *tls_identity_authority(const struct tls_identity *identity) {
    return &identity->authority;
}

void tls_identity_free(struct tls_identity *identity) {
    if (!identity) return;
    SSL_CTX_free(identity->context);
    text_free(&identity->authority);
    free(identity);
}
