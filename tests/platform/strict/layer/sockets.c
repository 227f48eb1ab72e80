/* The state of each socket, its options, and its close. */
#include "layer.h"

#include <ws2tcpip.h>

static rouse_link sockets = {&sockets, &sockets};

strict_socket *strict_socket_of(SOCKET handle) {
    for (rouse_link *link = sockets.next; link != &sockets; link = link->next) {
        strict_socket *known = ROUSE_CONTAINER(link, strict_socket, link);
        if (known->handle == handle) return known;
    }
    int type, size = sizeof type;
    if (getsockopt(handle, SOL_SOCKET, SO_TYPE, (char *)&type, &size))
        strict_breach("a call on a socket that is not open");
    strict_socket *added = strict_allocate(sizeof *added);
    added->handle = handle;
    added->is_datagram = type == SOCK_DGRAM;
    added->is_layered = strict_one_in(3);
    rouse_list_append(&sockets, &added->link);
    return added;
}

strict_socket *strict_lock_socket(SOCKET handle) {
    strict_lock();
    return strict_socket_of(handle);
}

static int unlock_after(int result) {
    return strict_unlock(result ? WSAGetLastError() : 0);
}

static void require_context(const strict_socket *socket, const char *call) {
    if (!socket->missing_context) return;
    strict_breach("%s is refused without SO_UPDATE_%s_CONTEXT", call,
                  socket->missing_context == SO_UPDATE_ACCEPT_CONTEXT ? "ACCEPT" : "CONNECT");
}

static int WSAAPI strict_setsockopt(SOCKET handle, int level, int name, const char *value,
                                    int size) {
    strict_socket *socket = strict_lock_socket(handle);
    if (level == SOL_SOCKET && name == socket->missing_context) socket->missing_context = 0;
    require_context(socket, "setsockopt");
    if (level == SOL_SOCKET && name == SO_LINGER) {
        const struct linger *linger = (const void *)value;
        socket->closes_abortively = linger->l_onoff && !linger->l_linger;
    }
    return unlock_after(setsockopt(handle, level, name, value, size));
}
REPLACE_IMPORT(setsockopt);

static int WSAAPI strict_getsockopt(SOCKET handle, int level, int name, char *value, int *size) {
    /* This is how one asks whether a handle is a socket at all. */
    if (level == SOL_SOCKET && name == SO_TYPE) return getsockopt(handle, level, name, value, size);
    strict_socket *socket = strict_lock_socket(handle);
    require_context(socket, "getsockopt");
    int result = getsockopt(handle, level, name, value, size);
    if (!result && level == SOL_SOCKET && name == SO_PROTOCOL_INFOW && socket->is_layered)
        ((WSAPROTOCOL_INFOW *)(void *)value)->dwServiceFlags1 &= ~(DWORD)XP1_IFS_HANDLES;
    return unlock_after(result);
}
REPLACE_IMPORT(getsockopt);

static int WSAAPI strict_getpeername(SOCKET handle, struct sockaddr *address, int *size) {
    require_context(strict_lock_socket(handle), "getpeername");
    return unlock_after(getpeername(handle, address, size));
}
REPLACE_IMPORT(getpeername);

static int WSAAPI strict_getsockname(SOCKET handle, struct sockaddr *address, int *size) {
    require_context(strict_lock_socket(handle), "getsockname");
    return unlock_after(getsockname(handle, address, size));
}
REPLACE_IMPORT(getsockname);

static int WSAAPI strict_shutdown(SOCKET handle, int how) {
    strict_socket *socket = strict_lock_socket(handle);
    require_context(socket, "shutdown");
    if (strict_is_reset(socket)) return strict_unlock(strict_spell_reset(false));
    return unlock_after(shutdown(handle, how));
}
REPLACE_IMPORT(shutdown);

void strict_check_connect(const strict_socket *socket, const struct sockaddr *peer) {
    const struct sockaddr_in *ipv4 = (const void *)peer;
    const struct sockaddr_in6 *ipv6 = (const void *)peer;
    bool is_loopback = peer->sa_family == AF_INET ? ntohl(ipv4->sin_addr.s_addr) >> 24 == 127
                                                  : IN6_IS_ADDR_LOOPBACK(&ipv6->sin6_addr);
    if (is_loopback && !socket->is_datagram && !socket->refuses_at_once)
        strict_breach("without SIO_TCP_INITIAL_RTO a refusal on loopback takes two seconds");
}

static int WSAAPI strict_connect(SOCKET handle, const struct sockaddr *peer, int size) {
    strict_check_connect(strict_lock_socket(handle), peer);
    return unlock_after(connect(handle, peer, size));
}
REPLACE_IMPORT(connect);

static int WSAAPI strict_closesocket(SOCKET handle) {
    strict_socket *socket = strict_lock_socket(handle);
    FOR_EACH_REQUEST(request) {
        if (request->socket != socket) continue;
        if (request->lent) strict_require_untouched(request);
        bool is_pending = request->stage != STRICT_QUEUED && !request->finished_at_once;
        if (is_pending && !socket->is_datagram && !socket->closes_abortively)
            strict_breach("closesocket with %s pending sends a reset", strict_call_name(request));
        request->socket = NULL;
    }
    rouse_list_remove(&socket->link);
    strict_release(socket);
    return unlock_after(closesocket(handle));
}
REPLACE_IMPORT(closesocket);
