/** @file
 * TLS 1.2 and 1.3 as a stream over any other stream.
 *
 * The calls and rules of stream.h apply unchanged, with these additions:
 * - An end without the peer's close_notify gives ROUSE_ETRUNCATED: see ROUSE_TLS_TRUST_ABRUPT_END.
 *   So does a TLS 1.2 server's end after its client's shutdown: see ROUSE_TLS_TRUST_HALF_CLOSE.
 * - rouse_shutdown can wait, so a cancelled scope refuses it. rouse_close never waits, and so sends
 *   close_notify only if there is room for it.
 * - Most TLS 1.3 servers send session tickets at once, and closing with those unread resets the
 *   connection. So even a client that only writes should end with rouse_finish. A rouse server
 *   holds its tickets until its first write, shutdown or close.
 *
 * In a build without OpenSSL every call here that has a status gives ROUSE_ENOTSUP.
 */
#ifndef ROUSE_TLS_H
#define ROUSE_TLS_H

#include "stream.h"

ROUSE_BEGIN_DECLS

struct ssl_st;
struct ssl_ctx_st;

/** Whom to trust and who to be, for any number of connections on any threads. */
typedef struct rouse_tls_context rouse_tls_context;

/** The end of the handshake that a context is for. */
typedef enum {
    ROUSE_TLS_CLIENT = 1, /**< For rouse_tls_connect, rouse_tls_client and the fetch calls. */
    ROUSE_TLS_SERVER = 2  /**< For rouse_tls_server. */
} rouse_tls_role;

/** Zero means the default. Paths are UTF-8 and files are PEM. The struct grows only at its end. */
typedef struct {
    /** The authorities to trust. A client trusts these instead of the system's roots. A server
     * that has them demands from each client a certificate that one of them signed. */
    const char *ca_file;
    /** This side's certificate, followed by any intermediate ones. A server must have it. */
    const char *certificate_file;
    /** Its private key, if that is not in `certificate_file`. */
    const char *key_file;
    /** The password of an encrypted key. Nothing ever prompts for one. */
    const char *key_password;
    /** Application protocols, the preferred one first, between commas: "h2,http/1.1". A server
     * refuses a client that offers some but none of these. */
    const char *alpn;
    /** Any of ROUSE_TLS_INSECURE, ROUSE_TLS_TRUST_HALF_CLOSE and ROUSE_TLS_TRUST_ABRUPT_END, or 0.
     */
    size_t flags;
} rouse_tls_options;

/** Values of rouse_tls_options.flags. */
enum {
    /** A client accepts any certificate, so anyone on the path can pose as the server. */
    ROUSE_TLS_INSECURE = 1,
    /** A TLS 1.2 server may answer rouse_shutdown by dropping the rest of its reply and closing,
     * which looks just like a whole reply. So a client's read gives ROUSE_ETRUNCATED for that end,
     * after the bytes that did come. With this flag, which is for servers that are known to go on
     * after a half-close, it gives ROUSE_EOF. */
    ROUSE_TLS_TRUST_HALF_CLOSE = 2,
    /** A connection that ends in good order but without close_notify gives ROUSE_EOF. Many servers
     * end so. Anyone on the path can fake such an end, so this is only for protocols that show by
     * themselves where a message ends, as HTTP does with Content-Length. An end inside a record or
     * a handshake still gives ROUSE_ETRUNCATED, and a reset ROUSE_ECONNRESET. */
    ROUSE_TLS_TRUST_ABRUPT_END = 4
};

/** rouse_tls_context_create for callers that cannot use an inline function. `options_size` is
 * their `sizeof(rouse_tls_options)`. */
ROUSE_API ROUSE_MUST_USE int rouse_tls_context_create_sized(rouse_tls_context **context,
                                                            rouse_tls_role role,
                                                            const rouse_tls_options *options,
                                                            size_t options_size);

/** Makes a context. `options` may be NULL for a client.
 *
 * It works inside or outside rouse_run. It reads files and the system's roots, which blocks the
 * thread, so make one and share it. A file that cannot be used gives ROUSE_EINVAL, with its name
 * and the reason in the detail. */
ROUSE_MUST_USE static inline int rouse_tls_context_create(rouse_tls_context **context,
                                                          rouse_tls_role role,
                                                          const rouse_tls_options *options) {
    return rouse_tls_context_create_sized(context, role, options, sizeof *options);
}

/** Lets the context go. Streams that were made from it keep it alive. */
ROUSE_API void rouse_tls_context_destroy(rouse_tls_context *context);

/** The context's `SSL_CTX *`, for settings that the options lack. Change it only before its first
 * connection. Callbacks that are set on it must not wait.
 *
 * A server's callback may choose another context with SSL_set_SSL_CTX. If that one has a `ca_file`,
 * its demand for a certificate applies. A session resumes only in the context that made it.
 * docs/tls.md names the callbacks that rouse sets itself, and what replacing them changes. */
ROUSE_API struct ssl_ctx_st *rouse_tls_context_native(rouse_tls_context *context);

/** rouse_tcp_connect, then rouse_tls_client for the host in `address`. */
ROUSE_API ROUSE_MUST_USE int rouse_tls_connect(rouse_stream **stream, const char *address,
                                               rouse_tls_context *context);

/** Shakes hands as a client over `transport`, which it takes over and on any failure closes.
 *
 * `host` is a name, which is sent as SNI, or an IP address. The server's certificate must be for
 * it and lead to a trusted root, else ROUSE_ECERT with the reason in the detail. Its common name
 * counts only if it has no alternative names of any kind. Other failures of the protocol give
 * ROUSE_ETLS. A NULL `context` makes one with the defaults for this call alone.
 *
 * Under TLS 1.3 a server judges the client's certificate after this has returned, so it is the
 * first read that gives ROUSE_ECERT for a refusal, or a write or shutdown that finds the server
 * gone. Where a reset discards input, as on Windows, they may give ROUSE_ECONNRESET instead. */
ROUSE_API ROUSE_MUST_USE int rouse_tls_client(rouse_stream **stream, rouse_stream *transport,
                                              const char *host, rouse_tls_context *context);

/** Shakes hands as a server over `transport`, which it takes over and on any failure closes.
 *
 * Call it in the connection's own task and under a deadline, since a client may stall. If another
 * task closes or aborts `transport` meanwhile, it gives ROUSE_ECLOSED, as rouse_tls_client does. */
ROUSE_API ROUSE_MUST_USE int rouse_tls_server(rouse_stream **stream, rouse_stream *transport,
                                              rouse_tls_context *context);

/** "TLSv1.2" or "TLSv1.3"; NULL if `stream` is not a TLS stream. */
ROUSE_API const char *rouse_tls_version(const rouse_stream *stream);

/** The application protocol that was agreed, or NULL. It is valid until the stream is closed. */
ROUSE_API const char *rouse_tls_alpn(const rouse_stream *stream);

/** The name that the client sent as SNI, or NULL, whether or not it resumed a session. It is valid
 * until the stream is closed. */
ROUSE_API const char *rouse_tls_server_name(const rouse_stream *stream);

/** The stream's `SSL *`, or NULL if it is not a TLS stream. Use it to look at the peer's
 * certificate or to ask for a key update, never to read, write or shut down. */
ROUSE_API struct ssl_st *rouse_tls_native(const rouse_stream *stream);

ROUSE_END_DECLS

#endif
