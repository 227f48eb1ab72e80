/* Standard streams, and pipes that someone else opened. */
#include "platform/pipe.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "platform/common/sockets.h"

static os_socket_kind kind_of(int descriptor, const struct stat *file) {
    if (S_ISFIFO(file->st_mode)) return OS_PIPE;
    if (S_ISSOCK(file->st_mode)) return OS_LOCAL_STREAM;
    return isatty(descriptor) ? OS_TERMINAL : OS_FILE;
}

static bool allows(int descriptor, int access) {
    int flags = fcntl(descriptor, F_GETFL);
    return (flags & O_ACCMODE) == access || (flags & O_ACCMODE) == O_RDWR;
}

#ifdef __linux__
/* /dev/tty may mean another terminal to us than it did to whoever opened it. */
static bool is_same_terminal(int original, int reopened) {
    unsigned first = 0, second = 0;
    return !ioctl(original, TIOCGDEV, &first) && !ioctl(reopened, TIOCGDEV, &second) &&
           first == second;
}

static bool has_no_writer(int descriptor) {
    struct pollfd state = {.fd = descriptor, .events = POLLIN};
    return poll(&state, 1, 0) < 0 || state.revents & POLLHUP;
}

/* O_NONBLOCK is shared by all who inherited a descriptor, but not with one that is opened anew. */
static int reopen(int descriptor, os_socket_kind kind, int access) {
    if (kind != OS_PIPE && kind != OS_TERMINAL) return -1;
    unsigned number;
    /* Opening the master side of a pseudo-terminal again would make a new one. */
    if (kind == OS_TERMINAL && !ioctl(descriptor, TIOCGPTN, &number)) return -1;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    int own = open(path, access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (own < 0) return -1;
    /* A FIFO that is opened after its last writer has left never reports that as an event. */
    if (kind == OS_TERMINAL ? is_same_terminal(descriptor, own) : !has_no_writer(descriptor))
        return own;
    close(own);
    return -1;
}
#else
/* Here /dev/fd only duplicates, so a pipe cannot be opened anew. A terminal can, by its name. */
static int reopen(int descriptor, os_socket_kind kind, int access) {
    char path[128];
    if (kind != OS_TERMINAL || ttyname_r(descriptor, path, sizeof path)) return -1;
    return open(path, access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}
#endif

int rouse_os_standard_open(os_socket *handle, os_standard which) {
    int descriptor = (int)which, access = which == OS_STANDARD_INPUT ? O_RDONLY : O_WRONLY;
    struct stat file;
    *handle = (os_socket){.kind = OS_FILE};
    int own;
    (void)rouse_native_fill_standard_descriptors();
    /* What stands in for a closed stream is open the wrong way round, as is the stdin of nohup. */
    if (fstat(descriptor, &file) || !allows(descriptor, access)) {
        own = open("/dev/null", access | O_CLOEXEC);
    } else {
        handle->kind = kind_of(descriptor, &file);
        own = reopen(descriptor, handle->kind, access);
        handle->blocks = own < 0;
        if (own < 0) own = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    }
    handle->handle = (uintptr_t)own;
    return own < 0 ? errno : 0;
}

int rouse_os_standard_end(os_standard which) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0) return errno;
    if (null == (int)which) return native_result(fcntl(null, F_SETFD, 0));
    int error;
    do
        error = dup2(null, (int)which) < 0 ? errno : 0;
    while (error == EINTR);
    close(null);
    return error;
}

static bool carries_bytes(int socket) {
    int type = 0;
    struct sockaddr peer;
    socklen_t size = sizeof type, peer_size = sizeof peer;
    return !getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) && type == SOCK_STREAM &&
           !getpeername(socket, &peer, &peer_size);
}

const char *rouse_os_pipe_inspect(os_socket *handle, intptr_t native, unsigned uses) {
    int descriptor = (int)native;
    struct stat file;
    if (descriptor != native || fstat(descriptor, &file)) return "is not open";
    *handle = (os_socket){.handle = (uintptr_t)descriptor, .kind = kind_of(descriptor, &file)};
    if (S_ISDIR(file.st_mode)) return "is a folder";
    if (handle->kind == OS_LOCAL_STREAM && !carries_bytes(descriptor))
        return "is a socket, but not a connected stream";
    if (uses & OS_READS && !allows(descriptor, O_RDONLY)) return "is not open for reading";
    if (uses & OS_WRITES && !allows(descriptor, O_WRONLY)) return "is not open for writing";
    return NULL;
}

void rouse_os_pipe_adopt(os_socket *handle) {
    handle->blocks = rouse_native_adopt(rouse_socket_handle(handle)) != 0;
}
