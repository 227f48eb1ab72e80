#include "plain_peer.h"

#include <openssl/err.h>
#include <signal.h>

static void serve(test_socket *socket, void *arg) {
    plain_peer *peer = arg;
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    REQUIRE(context && SSL_CTX_use_cert_and_key(context, peer->tls.identity.certificate,
                                                peer->tls.identity.key, NULL, 1));
    peer->socket = socket;
    peer->ssl = SSL_new(context);
    REQUIRE(peer->ssl && SSL_set_max_proto_version(peer->ssl, peer->version));
    REQUIRE(SSL_set_fd(peer->ssl, (int)socket->handle));
    if (EXPECT_EQ(SSL_accept(peer->ssl), 1)) peer->script(peer);
    SSL_free(peer->ssl);
    SSL_CTX_free(context);
    OPENSSL_thread_stop();
}

void plain_peer_start(plain_peer *peer) {
#ifdef SIGPIPE
    (void)signal(SIGPIPE, SIG_IGN); /* which OpenSSL's own socket writes raise */
#endif
    peer->tls = test_tls_make(TLS1_3_VERSION);
    peer->thread = test_peer_start(serve, peer);
}

rouse_stream *plain_peer_connect(plain_peer *peer, size_t flags) {
    plain_peer_start(peer);
    test_tls_set(&peer->tls, ROUSE_TLS_CLIENT,
                 (rouse_tls_options){.ca_file = peer->tls.authority.file, .flags = flags});
    rouse_stream *stream;
    REQUIRE_OK(rouse_tls_connect(&stream, test_peer_address(peer->thread), peer->tls.client));
    return stream;
}

void plain_peer_join(plain_peer *peer) {
    test_peer_join(peer->thread);
#ifdef SIGPIPE
    (void)signal(SIGPIPE, SIG_DFL); /* so that one which rouse raises still ends a later case */
#endif
    test_tls_free(&peer->tls);
}

void plain_peer_send(plain_peer *peer, const char *text) {
    EXPECT_EQ(SSL_write(peer->ssl, text, (int)strlen(text)), strlen(text));
}

bool plain_peer_drain(plain_peer *peer) {
    char data[16384];
    for (size_t count; SSL_read_ex(peer->ssl, data, sizeof data, &count);)
        peer->received += count;
    bool is_whole = SSL_get_error(peer->ssl, 0) == SSL_ERROR_ZERO_RETURN;
    ERR_clear_error();
    return is_whole;
}
