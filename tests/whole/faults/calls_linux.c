/* Linux's calls. Each gets only the faults that its manual allows. Those that cannot fail on a
   valid descriptor, such as fcntl and getsockopt, are left alone. */
#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_CALLS(CALL)                                                                         \
    CALL(accept4, FAILS | STOPS, EMFILE, NULL)                                                     \
    CALL(bind, FAILS, ENOMEM, NULL)                                                                \
    CALL(close, STOPS, 0, NULL)                                                                    \
    CALL(connect, FAILS | STOPS, ENOBUFS, NULL)                                                    \
    CALL(epoll_create1, FAILS, EMFILE, "epoll")                                                    \
    CALL(epoll_ctl, FAILS, ENOSPC, "epoll")                                                        \
    CALL(epoll_wait, STOPS, 0, "epoll")                                                            \
    CALL(eventfd, FAILS, EMFILE, "epoll")                                                          \
    CALL(eventfd_write, STOPS, 0, "epoll")                                                         \
    CALL(freeaddrinfo, 0, 0, NULL)                                                                 \
    CALL(getaddrinfo, FAILS, EMFILE, NULL)                                                         \
    CALL(getpeername, FAILS, ENOBUFS, NULL)                                                        \
    CALL(getsockname, FAILS, ENOBUFS, NULL)                                                        \
    CALL(listen, FAILS, ENOBUFS, NULL)                                                             \
    CALL(madvise, FAILS, ENOMEM, NULL)                                                             \
    CALL(mmap, FAILS, ENOMEM, NULL)                                                                \
    CALL(mprotect, FAILS, ENOMEM, NULL)                                                            \
    CALL(munmap, 0, 0, NULL)                                                                       \
    CALL(open, FAILS, EMFILE, NULL)                                                                \
    CALL(pipe, FAILS, EMFILE, NULL)                                                                \
    CALL(pipe2, FAILS, EMFILE, NULL)                                                               \
    CALL(poll, FAILS | STOPS, ENOMEM, NULL)                                                        \
    CALL(posix_spawnp, FAILS, EAGAIN, NULL)                                                        \
    CALL(pread64, FAILS | STOPS | CUTS, ENOMEM, NULL)                                              \
    CALL(pthread_create, FAILS, EAGAIN, NULL)                                                      \
    CALL(read, STOPS, 0, NULL)                                                                     \
    CALL(recv, FAILS | STOPS | CUTS, ENOMEM, NULL)                                                 \
    CALL(recvmsg, FAILS | STOPS, ENOMEM, NULL)                                                     \
    CALL(send, FAILS | STOPS | CUTS, ENOBUFS, NULL)                                                \
    CALL(sendfile64, FAILS | STOPS | CUTS, ENOMEM, NULL)                                           \
    CALL(sendmsg, FAILS | STOPS | CUTS, ENOBUFS, NULL)                                             \
    CALL(sendto, FAILS | STOPS, ENOBUFS, NULL)                                                     \
    CALL(setsockopt, FAILS, ENOMEM, NULL)                                                          \
    CALL(shutdown, FAILS, ENOBUFS, NULL)                                                           \
    CALL(socket, FAILS, EMFILE, NULL)                                                              \
    CALL(syscall, FAILS, EMFILE, NULL)                                                             \
    CALL(timerfd_create, FAILS, EMFILE, "epoll")                                                   \
    CALL(timerfd_settime, FAILS, ENOMEM, "epoll")                                                  \
    CALL(uv_async_init, FAILS, EMFILE, "libuv")                                                    \
    CALL(uv_loop_init, FAILS, EMFILE, "libuv")                                                     \
    CALL(uv_pipe, FAILS, EMFILE, "libuv")                                                          \
    CALL(uv_poll_init_socket, FAILS, ENOMEM, "libuv")                                              \
    CALL(waitid, STOPS, 0, NULL)                                                                   \
    CALL(write, STOPS, 0, NULL)

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define DECLARE(name, faults, error, backend)                                                      \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    static system_call name##_call = {#name, faults, error, backend, 0};
#define POINT_TO(name, faults, error, backend) &name##_call,
SYSTEM_CALLS(DECLARE)
system_call *const system_calls[] = {SYSTEM_CALLS(POINT_TO) NULL};

static bool gets(system_call *call, int faults) {
    int fault = plan_fault_for(call, faults);
    if (fault) errno = fault == STOPS ? EINTR : call->error;
    return fault != 0;
}

#define REFUSED(name) gets(&name##_call, FAILS | STOPS)
#define WRAP(result, name, parameters, ...)                                                        \
    result __wrap_##name parameters {                                                              \
        return REFUSED(name) ? -1 : __real_##name(__VA_ARGS__);                                    \
    }
#define WRAP_LIBUV(name, parameters, ...)                                                          \
    int __wrap_##name parameters {                                                                 \
        return REFUSED(name) ? -errno : __real_##name(__VA_ARGS__);                                \
    }

WRAP(int, accept4, (int handle, __SOCKADDR_ARG peer, socklen_t *size, int flags), handle, peer,
     size, flags)
WRAP(int, bind, (int handle, __CONST_SOCKADDR_ARG address, socklen_t size), handle, address, size)
WRAP(int, epoll_create1, (int flags), flags)
WRAP(int, epoll_wait, (int epoll, struct epoll_event *events, int most, int timeout), epoll, events,
     most, timeout)
WRAP(int, eventfd, (unsigned count, int flags), count, flags)
WRAP(int, eventfd_write, (int handle, eventfd_t value), handle, value)
WRAP(int, getpeername, (int handle, __SOCKADDR_ARG address, socklen_t *size), handle, address, size)
WRAP(int, getsockname, (int handle, __SOCKADDR_ARG address, socklen_t *size), handle, address, size)
WRAP(int, listen, (int handle, int backlog), handle, backlog)
WRAP(int, madvise, (void *start, size_t size, int advice), start, size, advice)
WRAP(int, mprotect, (void *start, size_t size, int access), start, size, access)
WRAP(int, pipe, (int ends[2]), ends)
WRAP(int, pipe2, (int ends[2], int flags), ends, flags)
WRAP(int, waitid, (idtype_t type, id_t id, siginfo_t *news, int flags), type, id, news, flags)
WRAP(int, poll, (struct pollfd * handles, nfds_t count, int timeout), handles, count, timeout)
WRAP(ssize_t, read, (int handle, void *buffer, size_t size), handle, buffer, size)
WRAP(ssize_t, recvmsg, (int handle, struct msghdr *message, int flags), handle, message, flags)
WRAP(ssize_t, sendto,
     (int handle, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
      socklen_t peer_size),
     handle, data, size, flags, peer, peer_size)
WRAP(int, shutdown, (int handle, int how), handle, how)
WRAP(int, socket, (int family, int type, int protocol), family, type, protocol)
WRAP(int, timerfd_create, (int clock, int flags), clock, flags)
WRAP(int, timerfd_settime,
     (int handle, int flags, const struct itimerspec *when, struct itimerspec *old), handle, flags,
     when, old)
WRAP(ssize_t, write, (int handle, const void *data, size_t size), handle, data, size)
WRAP_LIBUV(uv_async_init, (uv_loop_t * loop, uv_async_t *async, uv_async_cb callback), loop, async,
           callback)
WRAP_LIBUV(uv_loop_init, (uv_loop_t * loop), loop)
WRAP_LIBUV(uv_pipe, (uv_file ends[2], int read_flags, int write_flags), ends, read_flags,
           write_flags)
WRAP_LIBUV(uv_poll_init_socket, (uv_loop_t * loop, uv_poll_t *poll, uv_os_sock_t handle), loop,
           poll, handle)

int __wrap_posix_spawnp(pid_t *id, const char *program, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const environment[]) {
    if (REFUSED(posix_spawnp)) return errno;
    return __real_posix_spawnp(id, program, actions, attributes, arguments, environment);
}

int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return REFUSED(open) ? -1 : __real_open(path, flags, mode);
}

/* The library's one use of it is pidfd_open. */
long __wrap_syscall(long number, ...) {
    va_list rest;
    va_start(rest, number);
    int id = va_arg(rest, int), flags = va_arg(rest, int);
    va_end(rest);
    return REFUSED(syscall) ? -1 : __real_syscall(number, id, flags);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *arg) {
    return REFUSED(pthread_create) ? errno : __real_pthread_create(thread, attributes, run, arg);
}

void *__wrap_mmap(void *start, size_t size, int access, int flags, int handle, off_t offset) {
    if (REFUSED(mmap)) return MAP_FAILED;
    void *mapping = __real_mmap(start, size, access, flags, handle, offset);
    if (mapping != MAP_FAILED) plan_count_stacks(1);
    return mapping;
}

int __wrap_munmap(void *start, size_t size) {
    plan_count_stacks(-1);
    return __real_munmap(start, size);
}

/* Linux has closed the descriptor even so, and a second try could close someone else's. */
int __wrap_close(int handle) {
    EXPECT_EQ(__real_close(handle), 0);
    return REFUSED(close) ? -1 : 0;
}

/* An interrupted connect goes on. */
int __wrap_connect(int handle, __CONST_SOCKADDR_ARG address, socklen_t size) {
    if (gets(&connect_call, FAILS)) return -1;
    int result = __real_connect(handle, address, size);
    if (result && errno == EINPROGRESS) gets(&connect_call, STOPS);
    return result;
}

/* The option that makes a close reset is only a flag in the socket. */
int __wrap_setsockopt(int handle, int level, int name, const void *value, socklen_t size) {
    bool can_fail = level != SOL_SOCKET || name != SO_LINGER;
    return can_fail && REFUSED(setsockopt) ? -1
                                           : __real_setsockopt(handle, level, name, value, size);
}

typedef struct {
    int epoll;
    struct epoll_event event;
} registration;

/* By descriptor. A socket is read on the thread that registered it. */
static _Thread_local registration registrations[256];

int __wrap_epoll_ctl(int epoll, int action, int handle, struct epoll_event *event) {
    if (action == EPOLL_CTL_ADD && REFUSED(epoll_ctl)) return -1;
    /* Such an entry is rouse_poll's, which leaves it for the socket's close to remove. */
    if (action != EPOLL_CTL_DEL && event->events & EPOLLONESHOT)
        return __real_epoll_ctl(epoll, action, handle, event);
    REQUIRE((size_t)handle < COUNT_OF(registrations));
    registrations[handle] =
        action == EPOLL_CTL_DEL ? (registration){0} : (registration){epoll, *event};
    return __real_epoll_ctl(epoll, action, handle, event);
}

/* A short read means that the rest has yet to come, so that has to raise a new edge. */
ssize_t __wrap_recv(int handle, void *buffer, size_t capacity, int flags) {
    if (REFUSED(recv)) return -1;
    if (!gets(&recv_call, CUTS)) return __real_recv(handle, buffer, capacity, flags);
    REQUIRE((size_t)handle < COUNT_OF(registrations));
    registration *known = &registrations[handle];
    if (known->epoll)
        REQUIRE(!__real_epoll_ctl(known->epoll, EPOLL_CTL_MOD, handle, &known->event));
    return __real_recv(handle, buffer, 1, flags);
}

ssize_t __wrap_send(int handle, const void *data, size_t size, int flags) {
    if (REFUSED(send)) return -1;
    return __real_send(handle, data, size && gets(&send_call, CUTS) ? 1 : size, flags);
}

ssize_t __wrap_sendmsg(int handle, const struct msghdr *message, int flags) {
    if (REFUSED(sendmsg)) return -1;
    if (gets(&sendmsg_call, CUTS)) return __real_send(handle, message->msg_iov->iov_base, 1, flags);
    return __real_sendmsg(handle, message, flags);
}

ssize_t __wrap_sendfile64(int handle, int file, off64_t *offset, size_t size) {
    if (REFUSED(sendfile64)) return -1;
    return __real_sendfile64(handle, file, offset, gets(&sendfile64_call, CUTS) ? 1 : size);
}

ssize_t __wrap_pread64(int file, void *buffer, size_t size, off64_t offset) {
    if (REFUSED(pread64)) return -1;
    return __real_pread64(file, buffer, gets(&pread64_call, CUTS) ? 1 : size, offset);
}

int __wrap_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                       struct addrinfo **list) {
    (void)name, (void)service, (void)hints;
    if (REFUSED(getaddrinfo)) return EAI_SYSTEM;
    *list = plan_addresses();
    return 0;
}

void __wrap_freeaddrinfo(struct addrinfo *list) {
    (void)list;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
