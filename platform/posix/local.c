/* Unix-domain sockets, and the files that name them. */
#include "platform/posix/local.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "platform/common/sockets.h"
#include "platform/pipe.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
    };
    socklen_t size;
} local_address;

/* A listener's `extra`. */
typedef struct {
    local_address address;
    struct stat file;
    bool has_file;
} socket_file;

const char *rouse_os_local_check(const char *path) {
    if (!*path) return "is empty";
    if (strlen(path) < sizeof((struct sockaddr_un *)0)->sun_path) return NULL;
    return "is too long for a socket, whose limit is 107 bytes on Linux and 103 elsewhere";
}

static local_address address_of(const char *path) {
    size_t length = strlen(path);
    local_address address = {.local.sun_family = AF_UNIX, .size = sizeof address.local};
    memcpy(address.local.sun_path, path, length);
#ifdef __linux__
    if (*path == '@') { /* an abstract name, which has no file */
        address.local.sun_path[0] = '\0';
        address.size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    }
#endif
    return address;
}

/* A local connect never stays under way: it joins the listener's queue or fails. */
static int connect_to(const local_address *address, int type, native_socket *handle) {
    int error = rouse_native_open(AF_UNIX, type, handle);
    if (error) return error;
    do
        error = native_result(connect(*handle, &address->any, address->size));
    while (error == EINTR);
    if (error) close(*handle);
    return error;
}

int rouse_os_local_connect(os_socket *connection, const char *path) {
    local_address address = address_of(path);
    native_socket handle;
    int error = connect_to(&address, SOCK_STREAM, &handle);
    if (!error) *connection = (os_socket){.handle = (uintptr_t)handle, .kind = OS_LOCAL_STREAM};
    return error == EAGAIN ? ROUSE_EAGAIN : error;
}

/* The probe is a datagram socket, which a live stream socket turns down with EPROTOTYPE. A stream
   would show up at a live server as a client. It would also be refused by a server that has bound
   but not yet listened, and on macOS by one whose queue is full, and those are not dead. */
static int remove_if_dead(const local_address *address) {
    struct stat file;
    if (lstat(address->local.sun_path, &file)) return errno == ENOENT ? 0 : errno;
    if (!S_ISSOCK(file.st_mode)) return EADDRINUSE;
    native_socket probe;
    int error = connect_to(address, SOCK_DGRAM, &probe);
    if (!error) close(probe);
    if (error == ECONNREFUSED) return native_result(unlink(address->local.sun_path));
    if (error == ENOENT) return 0;
    return !error || error == EPROTOTYPE ? EADDRINUSE : error;
}

/* Two servers that start together may both find the old socket dead, and the slower would then
   remove the new socket of the faster. A lock on the folder makes the probe and the removal one
   step. Where the folder cannot be locked, nothing is removed. */
static int clear_the_way(const local_address *address) {
    local_address scratch = *address;
    int folder = open(dirname(scratch.local.sun_path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return errno == EACCES ? EADDRINUSE : errno;
    int error = native_result(flock(folder, LOCK_EX | LOCK_NB));
    if (error)
        error = error == EWOULDBLOCK ? ROUSE_EAGAIN : EADDRINUSE;
    else
        error = remove_if_dead(address);
    flock(folder, LOCK_UN); /* the close would not do, if a fork has copied the descriptor */
    close(folder);
    return error;
}

static int bind_to(native_socket handle, socket_file *name) {
    const local_address *address = &name->address;
    const char *path = address->local.sun_path;
    int error = native_result(bind(handle, &address->any, address->size));
    if (error == EADDRINUSE && *path && !(error = clear_the_way(address)))
        error = native_result(bind(handle, &address->any, address->size));
    name->has_file = !error && *path && !lstat(path, &name->file);
    return error;
}

int rouse_os_local_listen(os_socket *listener, const char *path) {
    socket_file *name = calloc(1, sizeof *name);
    if (!name) return ROUSE_ENOMEM;
    name->address = address_of(path);
    native_socket handle;
    int error = rouse_native_open(AF_UNIX, SOCK_STREAM, &handle);
    if (error) {
        free(name);
        return error;
    }
    *listener = (os_socket){.handle = (uintptr_t)handle, .kind = OS_LOCAL_LISTENER, .extra = name};
    error = bind_to(handle, name);
    if (!error) error = native_result(listen(handle, INT_MAX)); /* the system cuts that down */
    if (error) rouse_os_socket_close(listener, false);
    return error;
}

/* Someone may have replaced the file, and a relative path may lead elsewhere by now. The socket is
   still open here, so no other file can have been given its number. */
void rouse_local_remove_own_file(os_socket *listener) {
    socket_file *name = listener->extra;
    const char *path = name->address.local.sun_path;
    struct stat now;
    if (name->has_file && !lstat(path, &now) && S_ISSOCK(now.st_mode) &&
        now.st_dev == name->file.st_dev && now.st_ino == name->file.st_ino)
        unlink(path);
    free(name);
    listener->extra = NULL;
}
