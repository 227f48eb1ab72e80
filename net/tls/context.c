#include "net/tls/context.h"

#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/base/options.h"
#include "net/tls/buffers.h"
#include "net/tls/reason.h"
#include "net/tls/trust.h"
#include "platform/roots.h"

#define CALL "rouse_tls_context_create: "

enum { ALPN_NAME_LIMIT = 255, ALPN_LIST_LIMIT = 4096 };

static int fail_to_set_up(void) {
    tls_reason reason;
    rouse_tls_take_reason(&reason, NULL);
    return rouse_fail(reason.status, CALL "%s", reason.text);
}

static int refuse_file(const char *content, const char *path, const char *hint) {
    tls_reason reason;
    rouse_tls_take_reason(&reason, NULL);
    return rouse_fail(reason.status == ROUSE_ENOMEM ? ROUSE_ENOMEM : ROUSE_EINVAL,
                      CALL "cannot take %s in PEM form from \"%s\"%s: %s", content, path, hint,
                      reason.text);
}

/* A root that OpenSSL cannot parse is left out; the others still serve. */
static void add_root(const unsigned char *der, size_t size, void *store) {
    X509 *root = d2i_X509(NULL, &der, (long)size);
    if (root) (void)X509_STORE_add_cert(store, root);
    X509_free(root);
}

/* Never OpenSSL's own paths as well as the system's store: on Windows any user may create them. */
static int trust_the_system(SSL_CTX *native) {
    int error = rouse_os_visit_roots(add_root, SSL_CTX_get_cert_store(native));
    if (error == ROUSE_ENOTSUP)
        return SSL_CTX_set_default_verify_paths(native) ? 0 : fail_to_set_up();
    return error ? rouse_fail_os(error, CALL "reading the system's roots") : 0;
}

static int set_up_trust(rouse_tls_context *context, const rouse_tls_options *options) {
    SSL_CTX *native = context->native;
    bool is_server = context->role == ROUSE_TLS_SERVER;
    if (is_server)
        rouse_tls_tighten_server(native);
    else
        rouse_tls_tighten_client(native);
    if (is_server ? !options->ca_file : options->flags & ROUSE_TLS_INSECURE) return 0;
    SSL_CTX_set_verify(native, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    if (!options->ca_file) return trust_the_system(native);

    if (!SSL_CTX_load_verify_file(native, options->ca_file))
        return refuse_file("certificate authorities", options->ca_file, "");
    /* What the user names is trusted, whether or not it is a root. */
    (void)X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(native), X509_V_FLAG_PARTIAL_CHAIN);
    if (is_server) SSL_CTX_set_client_CA_list(native, SSL_load_client_CA_file(options->ca_file));
    return 0;
}

typedef struct {
    const char *password;
    bool was_needed;
} password_request;

/* Without a callback OpenSSL would prompt on the terminal. */
static int give_password(char *buffer, int capacity, int for_writing, void *arg) {
    (void)for_writing;
    password_request *request = arg;
    if (!request) return -1;
    request->was_needed = true;
    if (!request->password || strlen(request->password) >= (size_t)capacity) return -1;
    memcpy(buffer, request->password, strlen(request->password) + 1);
    return (int)strlen(request->password);
}

static int set_up_identity(SSL_CTX *native, const rouse_tls_options *options) {
    const char *certificate = options->certificate_file;
    const char *key = options->key_file ? options->key_file : certificate;
    if (!certificate) return 0;

    /* The key goes first, so that a mismatch shows in the check below and can be named. */
    password_request request = {options->key_password, false};
    SSL_CTX_set_default_passwd_cb(native, give_password);
    SSL_CTX_set_default_passwd_cb_userdata(native, &request);
    bool has_key = SSL_CTX_use_PrivateKey_file(native, key, SSL_FILETYPE_PEM) == 1;
    SSL_CTX_set_default_passwd_cb_userdata(native, NULL);
    if (!has_key && request.was_needed)
        return rouse_fail(ROUSE_EINVAL,
                          CALL "the key in \"%s\" is encrypted, and key_password is %s", key,
                          request.password ? "wrong" : "not set");
    if (!has_key && !options->key_file)
        return refuse_file("a private key", key, ", where it must be unless key_file is set");
    if (!has_key) return refuse_file("a private key", key, "");
    if (SSL_CTX_use_certificate_chain_file(native, certificate) != 1)
        return refuse_file("a certificate", certificate, "");
    if (SSL_CTX_check_private_key(native) == 1) return 0;
    return rouse_fail(ROUSE_EINVAL,
                      CALL "the key in \"%s\" is not that of the certificate in \"%s\"", key,
                      certificate);
}

typedef struct protocol_list {
    struct protocol_list *earlier;
    unsigned size;
    unsigned char names[]; /* as on the wire: each after its length */
} protocol_list;

/* An SSL_CTX that a callback has chosen may outlive its rouse context, and still needs its list.
   OpenSSL could free the list only through a hook that would outlast an unloading of rouse. So one
   copy of each distinct list is kept for good. This takes `made` over, and gives that copy. */
static protocol_list *keep_for_good(protocol_list *made) {
    static _Atomic(protocol_list *) latest;
    made->earlier = atomic_load(&latest);
    for (protocol_list *kept = made->earlier; kept; kept = kept->earlier) {
        if (kept->size != made->size || memcmp(kept->names, made->names, made->size) != 0) continue;
        free(made);
        return kept;
    }
    while (!atomic_compare_exchange_weak(&latest, &made->earlier, made)) {
    }
    return made;
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *arg) {
    (void)ssl;
    const protocol_list *protocols = arg;
    unsigned char *match = NULL;
    if (SSL_select_next_proto(&match, chosen_size, protocols->names, protocols->size, offered,
                              offered_size) != OPENSSL_NPN_NEGOTIATED)
        return SSL_TLSEXT_ERR_ALERT_FATAL;
    *chosen = match;
    return SSL_TLSEXT_ERR_OK;
}

static int encode_protocols(protocol_list *protocols, const char *list) {
    for (const char *name = list;; name++) {
        name += strspn(name, " ");
        size_t size = strcspn(name, ", ");
        const char *next = name + size + strspn(name + size, " ");
        if (size == 0 || size > ALPN_NAME_LIMIT || (*next && *next != ','))
            return rouse_fail(ROUSE_EINVAL,
                              CALL "alpn needs names of 1 to %d bytes between commas, not \"%s\"",
                              ALPN_NAME_LIMIT, list);
        protocols->names[protocols->size] = (unsigned char)size;
        memcpy(protocols->names + protocols->size + 1, name, size);
        protocols->size += (unsigned)size + 1;
        name = next;
        if (!*name) return 0;
    }
}

static int set_up_protocols(rouse_tls_context *context, const char *list) {
    if (!list || !*list) return 0;
    if (strlen(list) > ALPN_LIST_LIMIT)
        return rouse_fail(ROUSE_EINVAL, CALL "alpn is longer than %d bytes", ALPN_LIST_LIMIT);
    protocol_list *protocols = calloc(1, sizeof *protocols + strlen(list) + 1);
    if (!protocols) return rouse_fail(ROUSE_ENOMEM, CALL "out of memory");
    int status = encode_protocols(protocols, list);
    if (!status && context->role == ROUSE_TLS_SERVER) {
        SSL_CTX_set_alpn_select_cb(context->native, choose_protocol, keep_for_good(protocols));
        return 0;
    }
    if (!status && SSL_CTX_set_alpn_protos(context->native, protocols->names, protocols->size) != 0)
        status = fail_to_set_up();
    free(protocols);
    return status;
}

static int set_up(rouse_tls_context *context, const rouse_tls_options *options) {
    bool is_server = context->role == ROUSE_TLS_SERVER;
    SSL_CTX *native = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    context->native = native;
    context->buffers_method = rouse_tls_buffers_method();
    if (!native || !context->buffers_method) return fail_to_set_up();

    /* The system's configuration may have asked for more. */
    if (SSL_CTX_get_min_proto_version(native) < TLS1_2_VERSION &&
        !SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION))
        return fail_to_set_up();
    (void)SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION);
    if (is_server && !rouse_tls_set_up_resumption(native)) return fail_to_set_up();

    int status = set_up_protocols(context, options->alpn);
    if (!status) status = set_up_identity(native, options);
    return status ? status : set_up_trust(context, options);
}

/* What is wrong with the options, or NULL. */
static const char *find_fault(rouse_tls_role role, const rouse_tls_options *options) {
    if (role != ROUSE_TLS_CLIENT && role != ROUSE_TLS_SERVER)
        return "the role must be ROUSE_TLS_CLIENT or ROUSE_TLS_SERVER";
    if (options->flags &
        ~(size_t)(ROUSE_TLS_INSECURE | ROUSE_TLS_TRUST_HALF_CLOSE | ROUSE_TLS_TRUST_ABRUPT_END))
        return "flags has an unknown bit";
    if (options->flags & ROUSE_TLS_INSECURE && (role == ROUSE_TLS_SERVER || options->ca_file))
        return "ROUSE_TLS_INSECURE is for a client that has no ca_file";
    if (options->certificate_file) return NULL;
    if (role == ROUSE_TLS_SERVER) return "a server needs a certificate_file";
    return options->key_file ? "a key_file needs a certificate_file" : NULL;
}

int rouse_tls_context_create_sized(rouse_tls_context **context, rouse_tls_role role,
                                   const rouse_tls_options *options, size_t options_size) {
    if (!context) return rouse_fail(ROUSE_EINVAL, CALL "context is NULL");
    *context = NULL;
    rouse_tls_options known;
    int status =
        rouse_options_copy("rouse_tls_context_create", &known, sizeof known, options, options_size);
    if (status) return status;
    const char *fault = find_fault(role, &known);
    if (fault) return rouse_fail(ROUSE_EINVAL, CALL "%s", fault);

    rouse_tls_context *made = calloc(1, sizeof *made);
    if (!made) return rouse_fail(ROUSE_ENOMEM, CALL "out of memory");
    atomic_init(&made->references, 1);
    made->role = role;
    made->trusts_abrupt_end = (known.flags & ROUSE_TLS_TRUST_ABRUPT_END) != 0;
    made->trusts_half_close = (known.flags & ROUSE_TLS_TRUST_HALF_CLOSE) != 0;
    rouse_tls_prepare_thread();
    status = set_up(made, &known);
    ERR_clear_error();
    if (status)
        rouse_tls_context_destroy(made);
    else
        *context = made;
    return status;
}

rouse_tls_context *rouse_tls_context_retain(rouse_tls_context *context) {
    atomic_fetch_add(&context->references, 1);
    return context;
}

void rouse_tls_context_destroy(rouse_tls_context *context) {
    if (!context || atomic_fetch_sub(&context->references, 1) != 1) return;
    SSL_CTX_free(context->native);
    BIO_meth_free(context->buffers_method);
    free(context);
}

SSL_CTX *rouse_tls_context_native(rouse_tls_context *context) {
    return context ? context->native : NULL;
}
