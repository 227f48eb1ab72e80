/* When a server lets a client resume a session, and when it sends the tickets for that.
 *
 * A client that resumes shows no certificate, so a session may resume only in the context that
 * checked it. OpenSSL compares a label on the session, its "session id context", with that of the
 * connection. But it does so before a server name callback has chosen the context, and it labels a
 * new session before that too. So the labels are made here, and judged again once the choice is
 * known. */
#ifndef ROUSE_NET_TLS_RESUMPTION_H
#define ROUSE_NET_TLS_RESUMPTION_H

#include <openssl/ssl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { TLS_REMEMBERED_NAMES = 256 };

/* For each hash of a server name, the context that was last chosen for it, or 0. It is only a guess
   at the next choice: names that share a place cost each other a full handshake, and no more. */
typedef struct {
    atomic_uintptr_t context_ids[TLS_REMEMBERED_NAMES];
} tls_choices;

typedef struct {
    atomic_uintptr_t *choice; /* for this client's name; NULL if the user took the hello callback */
    size_t held_tickets;
} tls_resumption;

/* For a new server context. False on a failure, which is in OpenSSL's queue. */
bool rouse_tls_set_up_resumption(SSL_CTX *native);

/* For a server that has answered a hello and has not yet sent that answer. False if the client is
   resuming a session that it may not. */
bool rouse_tls_judge_session(SSL *ssl);

/* For a server, before its handshake. A TLS 1.3 client that only writes would leave tickets unread,
   so that its close would reset the connection and lose the end of what it wrote. */
void rouse_tls_hold_tickets(SSL *ssl);

/* Puts any tickets that were held into the output. For a connection that is in no handshake. False
   on a failure, as of SSL_do_handshake. */
bool rouse_tls_release_tickets(SSL *ssl);

#endif
