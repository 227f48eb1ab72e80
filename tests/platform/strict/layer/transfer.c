/* The non-blocking calls that move bytes, and the errors that they share with overlapped ones. */
#include "layer.h"

#include <uv.h>

/* A send that is larger than this need not fit, even in an empty buffer. */
enum { SURE_ROOM_SIZE = 64 * 1024 };

/* Asking before every call is what makes a reset overtake the bytes that came before it. */
bool strict_is_reset(strict_socket *socket) {
    if (socket->is_datagram) return false;
    WSAPOLLFD state = {.fd = socket->handle, .events = POLLRDNORM};
    if (!socket->is_reset)
        socket->is_reset = WSAPoll(&state, 1, 0) > 0 && (state.revents & POLLERR);
    return socket->is_reset;
}

int strict_spell_reset(bool overlapped) {
    static const int spellings[] = {WSAECONNRESET, WSAECONNABORTED, WSAENETRESET,
                                    ERROR_NETNAME_DELETED, ERROR_CONNECTION_ABORTED};
    return spellings[strict_draw(overlapped ? 5 : 3)];
}

/* Any datagram that was sent may have been answered by ICMP. */
static int take_icmp_error(strict_socket *socket) {
    if (!socket->icmp_is_due) return 0;
    socket->icmp_is_due = false;
    if (!socket->hides_closed_port) return WSAECONNRESET;
    return socket->hides_expired_ttl ? 0 : WSAENETRESET;
}

int strict_refuse_receive(strict_socket *socket, bool overlapped) {
    return strict_is_reset(socket) ? strict_spell_reset(overlapped) : take_icmp_error(socket);
}

int strict_refuse_send(strict_socket *socket, bool overlapped) {
    if (socket->send_was_cancelled)
        strict_breach("a send after a cancelled WSASend, of which an unknown part has left");
    socket->has_sent = true;
    socket->icmp_is_due = socket->is_datagram;
    return strict_is_reset(socket) ? strict_spell_reset(overlapped) : 0;
}

static int unlock_with_count(int count) {
    strict_unlock(count < 0 ? WSAGetLastError() : 0);
    return count;
}

static int WSAAPI strict_recv(SOCKET handle, char *buffer, int capacity, int flags) {
    int error = strict_refuse_receive(strict_lock_socket(handle), false);
    return error ? strict_unlock(error) : unlock_with_count(recv(handle, buffer, capacity, flags));
}
REPLACE_IMPORT(recv);

static int WSAAPI strict_recvfrom(SOCKET handle, char *buffer, int capacity, int flags,
                                  struct sockaddr *sender, int *sender_size) {
    int error = strict_refuse_receive(strict_lock_socket(handle), false);
    if (error) return strict_unlock(error);
    return unlock_with_count(recvfrom(handle, buffer, capacity, flags, sender, sender_size));
}
REPLACE_IMPORT(recvfrom);

static int WSAAPI strict_send(SOCKET handle, const char *data, int size, int flags) {
    int error = strict_refuse_send(strict_lock_socket(handle), false);
    if (!error && size > SURE_ROOM_SIZE) {
        if (strict_one_in(4)) error = WSAEWOULDBLOCK;
        if (strict_one_in(4)) size = 1 + (int)strict_draw((uint32_t)size);
    }
    return error ? strict_unlock(error) : unlock_with_count(send(handle, data, size, flags));
}
REPLACE_IMPORT(send);

int strict_send_parts(SOCKET handle, WSABUF *parts, DWORD part_count, DWORD *count) {
    int error = strict_refuse_send(strict_lock_socket(handle), false);
    size_t size = 0;
    for (DWORD index = 0; index < part_count; index++)
        size += parts[index].len;
    if (!error && size > SURE_ROOM_SIZE && strict_one_in(4)) error = WSAEWOULDBLOCK;
    if (error) return strict_unlock(error);
    WSABUF start = *parts;
    if (size > SURE_ROOM_SIZE && strict_one_in(4)) {
        start.len = 1 + strict_draw(start.len);
        return unlock_with_count(WSASend(handle, &start, 1, count, 0, NULL, NULL));
    }
    return unlock_with_count(WSASend(handle, parts, part_count, count, 0, NULL, NULL));
}

static int WSAAPI strict_sendto(SOCKET handle, const char *data, int size, int flags,
                                const struct sockaddr *peer, int peer_size) {
    int error = strict_refuse_send(strict_lock_socket(handle), false);
    if (error) return strict_unlock(error);
    return unlock_with_count(sendto(handle, data, size, flags, peer, peer_size));
}
REPLACE_IMPORT(sendto);

static uv_poll_cb on_library_events;

/* libuv asks the socket driver about resets only along with UV_READABLE. Wine answers anyway. */
static void on_events(uv_poll_t *poll, int status, int events) {
    strict_socket *socket = strict_lock_socket(poll->socket);
    bool goes_unheard = poll->events == UV_WRITABLE && socket->has_sent && strict_is_reset(socket);
    uv_poll_cb callback = on_library_events;
    strict_unlock(0);
    if (goes_unheard)
        uv_poll_stop(poll);
    else
        callback(poll, status, events);
}

int strict_uv_poll_start(uv_poll_t *poll, int events, uv_poll_cb callback);
int strict_uv_poll_start(uv_poll_t *poll, int events, uv_poll_cb callback) {
    strict_lock();
    on_library_events = callback;
    strict_unlock(0);
    return uv_poll_start(poll, events, on_events);
}
REPLACE_FUNCTION(uv_poll_start);
