#include "net/tls/resumption.h"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <string.h>

#include "net/tls/session.h"

/* A session's label. Where the user has taken the hello callback, it is the first field alone. */
typedef struct {
    uintptr_t context_id;
    unsigned char name_hash[SSL_MAX_SID_CTX_LENGTH - sizeof(uintptr_t)];
} label;

/* A callback chooses an SSL_CTX, which may outlive its rouse context. So its id, a random number,
   is kept in a slot of the SSL_CTX itself. OpenSSL hands that slot out once for the process. */
static int id_slot;

static void reserve_id_slot(void) {
    id_slot = SSL_CTX_get_ex_new_index(0, NULL, NULL, NULL, NULL);
}

/* 0 for an SSL_CTX that rouse did not make. */
static uintptr_t id_of(const SSL_CTX *native) {
    return (uintptr_t)SSL_CTX_get_ex_data(native, id_slot);
}

/* Runs before OpenSSL looks for the client's session. A session of another name or context then
   does not match, and the client gets a full handshake. */
static int label_connection(SSL *ssl, int *alert, void *arg) {
    (void)arg;
    tls_session *session = rouse_tls_session_of(ssl);
    if (!session) return SSL_CLIENT_HELLO_SUCCESS;
    const unsigned char *name = (const unsigned char *)"";
    size_t name_size = 0;
    (void)SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &name, &name_size);
    unsigned char hash[SHA256_DIGEST_LENGTH];
    if (SHA256(name, name_size, hash)) {
        session->resumption.choice =
            &session->context->choices.context_ids[hash[0] % TLS_REMEMBERED_NAMES];
        label expected = {.context_id = atomic_load(session->resumption.choice)};
        /* If the server has asked for a second hello, the first has made the choice already. */
        const SSL_CTX *present = SSL_get_SSL_CTX(ssl);
        if (!expected.context_id || present != session->context->native)
            expected.context_id = id_of(present);
        memcpy(expected.name_hash, hash, sizeof expected.name_hash);
        if (SSL_set_session_id_context(ssl, (const unsigned char *)&expected, sizeof expected))
            return SSL_CLIENT_HELLO_SUCCESS;
    }
    *alert = SSL_AD_INTERNAL_ERROR;
    return SSL_CLIENT_HELLO_ERROR;
}

bool rouse_tls_set_up_resumption(SSL_CTX *native) {
    static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
    uintptr_t id = 0;
    if (!CRYPTO_THREAD_run_once(&once, reserve_id_slot) || id_slot < 0 ||
        RAND_bytes((unsigned char *)&id, sizeof id) != 1)
        return false;
    id |= 1;
    SSL_CTX_set_client_hello_cb(native, label_connection, NULL);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the slot holds a number, which needs no freeing */
    return SSL_CTX_set_ex_data(native, id_slot, (void *)id) &&
           SSL_CTX_set_session_id_context(native, (const unsigned char *)&id, sizeof id);
}

/* Under TLS 1.2 the name of a resumed connection is that of its session, where OpenSSL keeps it
   only if a server name callback has accepted it. */
static bool keep_name(const SSL *ssl, SSL_SESSION *fresh) {
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    return !name || SSL_SESSION_get0_hostname(fresh) || SSL_SESSION_set1_hostname(fresh, name);
}

/* As when a name is given a new context for a renewed certificate, and no client is ever checked.
 */
static bool no_trust_is_at_stake(const SSL *ssl) {
    int modes = SSL_get_verify_mode(ssl) | SSL_CTX_get_verify_mode(SSL_get_SSL_CTX(ssl));
    return !(modes & SSL_VERIFY_PEER) && !SSL_get0_peer_certificate(ssl);
}

bool rouse_tls_judge_session(SSL *ssl) {
    const tls_session *session = rouse_tls_session_of(ssl);
    SSL_SESSION *offered = SSL_get_session(ssl);
    bool is_resumed = SSL_session_reused(ssl);
    if (!is_resumed && !keep_name(ssl, offered)) return false;

    const SSL_CTX *chosen = SSL_get_SSL_CTX(ssl);
    uintptr_t chosen_id = id_of(chosen);
    if (session->resumption.choice)
        atomic_store(session->resumption.choice, chosen_id);
    else if (chosen == session->context->native)
        return true; /* OpenSSL's own comparison was the right one */

    unsigned size = 0;
    const unsigned char *bytes = SSL_SESSION_get0_id_context(offered, &size);
    label found = {0};
    memcpy(&found, bytes, size);
    if (is_resumed)
        return (chosen_id && found.context_id == chosen_id) || no_trust_is_at_stake(ssl);
    found.context_id = chosen_id;
    return SSL_SESSION_set1_id_context(offered, (const unsigned char *)&found,
                                       size > sizeof chosen_id ? size : sizeof chosen_id);
}

void rouse_tls_hold_tickets(SSL *ssl) {
    rouse_tls_session_of(ssl)->resumption.held_tickets = SSL_get_num_tickets(ssl);
    (void)SSL_set_num_tickets(ssl, 0);
}

bool rouse_tls_release_tickets(SSL *ssl) {
    size_t *held = &rouse_tls_session_of(ssl)->resumption.held_tickets;
    size_t count = SSL_version(ssl) >= TLS1_3_VERSION ? *held : 0;
    *held = 0;
    if (count && SSL_session_reused(ssl)) count = 1; /* in place of the one that was used */
    for (size_t i = 0; i < count; i++)
        (void)SSL_new_session_ticket(ssl);
    return !count || SSL_do_handshake(ssl) == 1;
}
