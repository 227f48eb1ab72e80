/* A TLS server on a thread, made of blocking OpenSSL calls and nothing of rouse's TLS. */
#ifndef TEST_PLAIN_PEER_H
#define TEST_PLAIN_PEER_H

#include "tls_fixtures.h"

typedef struct plain_peer plain_peer;
struct plain_peer {
    void (*script)(plain_peer *peer); /* runs after the handshake */
    int version;
    test_tls tls;
    SSL *ssl;
    test_socket *socket;
    test_peer *thread;
    size_t received;
};

/* Set `script` and `version` first. */
void plain_peer_start(plain_peer *peer);
/* Starts the peer, and connects to it with `flags`. */
rouse_stream *plain_peer_connect(plain_peer *peer, size_t flags);
void plain_peer_join(plain_peer *peer);

/* For scripts. */
void plain_peer_send(plain_peer *peer, const char *text);
/* Reads to the end, adding to `received`. Gives whether that end was a close_notify. */
bool plain_peer_drain(plain_peer *peer);

#endif
