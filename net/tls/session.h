/* A TLS stream. OpenSSL works on memory (buffers.h), pump.c moves that memory to and from the
 * transport, stream.c reads and writes, and handshake.c makes the stream. */
#ifndef ROUSE_NET_TLS_SESSION_H
#define ROUSE_NET_TLS_SESSION_H

#include "core/scope/wait.h"
#include "net/stream/stream.h"
#include "net/tls/buffers.h"
#include "net/tls/context.h"
#include "net/tls/reason.h"
#include "rouse/scope.h"
#include "rouse/status.h"

/* One direction of the transport. The reader and the writer may each need either. */
typedef struct {
    bool taken;
    rouse_waiter *waiter;
} tls_turn;

typedef struct {
    rouse_stream stream;
    rouse_tls_context *context;
    SSL *ssl;
    tls_buffers buffers;
    tls_resumption resumption;
    tls_turn receiving, sending;
    rouse_scope *receive_scope; /* around the read of the transport, while there is one */
    tls_reason failure;         /* once it has a status, OpenSSL must not be called again */
    int verify_mode;            /* as a server's contexts have set it, but not its callbacks */
    bool is_accepting;          /* a server in its first handshake */
    bool shut_down_first;       /* close_notify went out before the peer's was seen */
    bool cannot_resume;         /* the transport has no rouse_write_some */
    char *alpn;
    char peer[128]; /* for details */
} tls_session;

/* For callbacks. NULL for an SSL that the user made from rouse_tls_context_native. */
static inline tls_session *rouse_tls_session_of(const SSL *ssl) {
    tls_buffers *buffers = rouse_tls_buffers_of(SSL_get_rbio(ssl));
    return buffers ? ROUSE_CONTAINER(buffers, tls_session, buffers) : NULL;
}

/* stream.c */

extern const rouse_stream_kind rouse_tls_kind;

/* Waits until no handshake message, a key update or ticket included, is half done. */
int rouse_tls_settle(tls_session *session, const char *call);

/* pump.c */

/* Sends what the transport takes without waiting. A failure shows at the next read or flush. */
void rouse_tls_send_now(tls_session *session);

typedef enum {
    SEND_WITHOUT_WAITING,
    SEND_RESUMABLY, /* an interruption leaves the rest for later */
    SEND_OR_BREAK   /* the transport's fastest way */
} tls_send_mode;

/* Sends all output. */
int rouse_tls_flush(tls_session *session, tls_send_mode mode);

/* For a writer that leaves: has a parked reader send what output is left. */
void rouse_tls_pass_backlog_on(tls_session *session);

/* Whether OpenSSL has a part of a record, and needs the rest. */
bool rouse_tls_is_inside_record(const tls_session *session);

/* Frees the buffers that hold nothing. Call it after OpenSSL has worked, since the stream may now
   lie idle for long. */
void rouse_tls_release_memory(tls_session *session);

/* For when OpenSSL needs input. 0 means that it is worth calling again. */
int rouse_tls_receive(tls_session *session, const char *call);

#endif
