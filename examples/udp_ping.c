/* Sends a datagram to an echo server of its own, and waits a bounded time for the answer. */
#include <rouse.h>
#include <stdio.h>

static int echo(void *udp) {
    for (;;) {
        char data[1500];
        size_t size;
        rouse_address sender;
        int status = rouse_udp_recv(udp, data, sizeof data, &size, &sender);
        if (!status) status = rouse_udp_send(udp, data, size, &sender);
        if (status && status != ROUSE_ETRUNCATED) return status;
    }
}

static int ping(const char *address) {
    rouse_udp *udp;
    char answer[16];
    size_t size = 0;
    int status = rouse_udp_connect(&udp, address);
    if (!status) status = rouse_udp_send(udp, "ping", 4, NULL);
    if (!status) status = rouse_udp_recv(udp, answer, sizeof answer, &size, NULL);
    if (!status) printf("%s answers %.*s\n", address, (int)size, answer);
    rouse_udp_close(udp);
    return status;
}

static int serve_and_ping(rouse_scope *scope, void *server) {
    rouse_address address;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    int status = rouse_udp_local_address(server, &address);
    if (!status) status = rouse_spawn(scope, echo, server);
    if (!status) status = ping(rouse_address_format(&address, text));
    rouse_scope_cancel(scope);
    return status;
}

static int start(void *arg) {
    (void)arg;
    rouse_udp *server;
    int status = rouse_udp_bind(&server, "127.0.0.1:0");
    if (!status) status = rouse_scope_run(serve_and_ping, server, rouse_after(ROUSE_SEC(30)), NULL);
    rouse_udp_close(server);
    return status;
}

int main(void) {
    int status = rouse_run(start, NULL, NULL);
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status != 0;
}
