#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "bench.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in ipv4;
} address;

static address loopback(int port) {
    return (address){.ipv4 = {.sin_family = AF_INET,
                              .sin_port = htons((uint16_t)port),
                              .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
}

static int without_delay(int socket) {
    int on = 1;
    MUST(socket >= 0 && !setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    return socket;
}

int bench_listen(int *port) {
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    address local = loopback(0);
    socklen_t size = sizeof local;
    MUST(!bind(listener, &local.any, size) && !listen(listener, SOMAXCONN));
    MUST(!getsockname(listener, &local.any, &size));
    *port = ntohs(local.ipv4.sin_port);
    return listener;
}

int bench_accept(int listener) {
    return without_delay(accept(listener, NULL, NULL));
}

int bench_connect(int port) {
    int connection = without_delay(socket(AF_INET, SOCK_STREAM, 0));
    address peer = loopback(port);
    MUST(!connect(connection, &peer.any, sizeof peer));
    return connection;
}
