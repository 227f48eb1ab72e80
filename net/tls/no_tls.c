/* What stands in for tls/ in a build without OpenSSL, so that programs link with either. */
#include "rouse/status.h"
#include "rouse/tls.h"

#ifndef ROUSE_HAS_OPENSSL

static int refuse(const char *call, rouse_stream **stream, rouse_stream *transport) {
    if (stream) *stream = NULL;
    rouse_close(transport);
    return rouse_fail(ROUSE_ENOTSUP,
                      "%s: this build of rouse has no TLS; build it with ROUSE_WITH_OPENSSL=ON",
                      call);
}

int rouse_tls_context_create_sized(rouse_tls_context **context, rouse_tls_role role,
                                   const rouse_tls_options *options, size_t options_size) {
    (void)role, (void)options, (void)options_size;
    if (context) *context = NULL;
    return refuse("rouse_tls_context_create", NULL, NULL);
}

void rouse_tls_context_destroy(rouse_tls_context *context) {
    (void)context;
}

struct ssl_ctx_st *rouse_tls_context_native(rouse_tls_context *context) {
    (void)context;
    return NULL;
}

int rouse_tls_connect(rouse_stream **stream, const char *address, rouse_tls_context *context) {
    (void)address, (void)context;
    return refuse("rouse_tls_connect", stream, NULL);
}

int rouse_tls_client(rouse_stream **stream, rouse_stream *transport, const char *host,
                     rouse_tls_context *context) {
    (void)host, (void)context;
    return refuse("rouse_tls_client", stream, transport);
}

int rouse_tls_server(rouse_stream **stream, rouse_stream *transport, rouse_tls_context *context) {
    (void)context;
    return refuse("rouse_tls_server", stream, transport);
}

const char *rouse_tls_version(const rouse_stream *stream) {
    (void)stream;
    return NULL;
}

const char *rouse_tls_alpn(const rouse_stream *stream) {
    (void)stream;
    return NULL;
}

const char *rouse_tls_server_name(const rouse_stream *stream) {
    (void)stream;
    return NULL;
}

struct ssl_st *rouse_tls_native(const rouse_stream *stream) {
    (void)stream;
    return NULL;
}

#endif
