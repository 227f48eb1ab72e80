#include "relay/upstream.h"

#include "base/clock.h"
#include "base/loop.h"
#include "common/text.h"
#include "system/sockets.h"

#include <stdlib.h>
#include <string.h>

enum { CONNECT_LIMIT_MS = 5000 };

static int look_up(struct upstream *upstream, const char *host, const char *port) {
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    uv_getaddrinfo_t request;
    uv_loop_t loop;
    int status = uv_loop_init(&loop);
    if (status) return status;
    status = uv_getaddrinfo(&loop, &request, NULL, host, port, &hints);
    close_loop(&loop);
    if (status) return status;
    for (const struct addrinfo *found = request.addrinfo;
         found && upstream->count < UPSTREAM_ADDRESS_LIMIT; found = found->ai_next)
        memcpy(&upstream->addresses[upstream->count++], found->ai_addr, found->ai_addrlen);
    uv_freeaddrinfo(request.addrinfo);
    return 0;
}

const char *upstream_find(struct upstream *upstream, const char *name) {
    static const char wrong_form[] = "write it as HOST:PORT, such as 127.0.0.1:5432 or [::1]:80";
    *upstream = (struct upstream){.name = name};
    const char *colon = strrchr(name, ':');
    if (!colon || colon == name || strchr(name, '/')) return wrong_form;
    const char *port = colon + 1;
    long number = port[strspn(port, "0123456789")] ? 0 : strtol(port, NULL, 10);
    if (number < 1 || number > UINT16_MAX) return "its port must be a number from 1 to 65535";
    size_t brackets = name[0] == '[' && colon[-1] == ']';
    if (!brackets && strchr(name, ':') != colon) return wrong_form;
    struct text host = {0};
    text_append(&host, name + brackets, (size_t)(colon - name) - 2 * brackets);
    int status = look_up(upstream, host.data, port);
    text_free(&host);
    return status ? uv_strerror(status) : NULL;
}

static int connect_status(const struct dial *dial, uv_os_sock_t socket) {
    bool has_ended = socket_wait(socket, false, true, 0);
    int error = 0;
    socklen_t size = sizeof error;
    (void)getsockopt(socket, SOL_SOCKET, SO_ERROR, (char *)&error, &size);
    if (error) return uv_translate_sys_error(error);
    if (has_ended) return 0;
    return now_ms() < dial->give_up_ms ? UV_EAGAIN : UV_ETIMEDOUT;
}

int dial_step(struct dial *dial, struct wire *wire) {
    while (wire->is_open || dial->tried < dial->upstream->count) {
        if (!wire->is_open) {
            const void *address = &dial->upstream->addresses[dial->tried++];
            *wire = (struct wire){.operations = plain_wire_operations};
            dial->status = socket_start_connect(&wire->socket, address);
            if (dial->status) continue;
            int on = 1;
            (void)setsockopt(wire->socket, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
            wire->is_open = true;
            dial->give_up_ms = now_ms() + CONNECT_LIMIT_MS;
        }
        int status = connect_status(dial, wire->socket);
        if (status == 0 || status == UV_EAGAIN) return status;
        dial->status = status;
        wire->operations.close(wire);
    }
    return dial->status;
}
