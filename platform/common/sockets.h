/* What back ends share about BSD sockets. Each OS's native.h hides where Winsock differs. */
#ifndef ROUSE_PLATFORM_COMMON_SOCKETS_H
#define ROUSE_PLATFORM_COMMON_SOCKETS_H

#include "native.h"
#include "platform/backend.h"
#include "platform/error.h"

/* The most that one call moves. Windows would copy a send of any size into the kernel. */
#define SOCKET_CHUNK_SIZE ((size_t)1 << 20)

typedef union {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} native_address;

socklen_t rouse_address_to_native(const os_address *address, native_address *native);
void rouse_address_from_native(const native_address *native, os_address *address);

static inline native_socket rouse_socket_handle(const os_socket *socket) {
    return (native_socket)socket->handle;
}

int rouse_socket_set_option(const os_socket *socket, int level, int name, int value);

/* Wraps a new non-blocking handle, and sets the options that its kind has. */
void rouse_socket_init(os_socket *socket, native_socket handle, os_socket_kind kind,
                       os_family family);

/* Returns `error`, after remembering it if it ended the connection. */
int rouse_socket_note(os_socket *socket, int error);

/* Starts a non-blocking connect. False if it is under way: attempt it once writable. */
bool rouse_socket_start_connect(io_operation *operation);

/* Each OS has this in its send.c. It makes the call of an IO_SEND_PARTS, and answers as send does.
 */
ptrdiff_t rouse_native_send_parts(const io_operation *operation);

/* These three are in posix/pages.c. Each makes one call and gives its error. */

/* For an IO_SEND_FILE, of at most `size` bytes. */
int rouse_native_send_file(io_operation *operation, size_t size);

/* For an operation with a relay. After ROUSE_ENOTSUP the caller receives in the ordinary way. */
int rouse_native_relay_receive(io_operation *operation);
int rouse_native_relay_send(io_operation *operation);

/* Each OS has these two in its handle.c or handles/, for the kinds that are not IP sockets. */

/* Makes the operation's call once. It gives its error, which may be NATIVE_WOULD_BLOCK. */
int rouse_native_handle_attempt(io_operation *operation);
void rouse_native_handle_close(os_socket *handle, bool reset);

/* Each OS has these in its socket_options.c. */

/* Makes a socket non-blocking, and keeps it from child processes. */
int rouse_native_adopt(native_socket handle);

/* Keeps ICMP errors about earlier datagrams from failing later calls, as far as the OS can. */
void rouse_native_ignore_icmp(native_socket handle);

int rouse_native_time_keep_alive(const os_socket *socket, const os_keep_alive *keep_alive);
int rouse_native_time_acknowledgements(const os_socket *socket, int seconds);

/* Whether a wait on a user's socket could be interrupted. */
bool rouse_native_allows_waits(native_socket handle);

#endif
