/* The calls of the IOCP back end. A program calls a DLL through a pointer, and it is that which the
   linker replaces. */
#include "plan.h"

#include <mswsock.h>
#include <process.h>

#define SYSTEM_CALLS(CALL)                                                                         \
    CALL(AssignProcessToJobObject, FAILS, ERROR_NO_SYSTEM_RESOURCES)                               \
    CALL(ConvertThreadToFiberEx, FAILS, ERROR_NOT_ENOUGH_MEMORY)                                   \
    CALL(CreateEventW, FAILS, ERROR_NO_SYSTEM_RESOURCES)                                           \
    CALL(CreateFiberEx, FAILS, ERROR_COMMITMENT_LIMIT)                                             \
    CALL(CreateIoCompletionPort, FAILS, ERROR_NO_SYSTEM_RESOURCES)                                 \
    CALL(CreateJobObjectW, FAILS, ERROR_NO_SYSTEM_RESOURCES)                                       \
    CALL(CreateNamedPipeW, FAILS, ERROR_NO_SYSTEM_RESOURCES)                                       \
    CALL(CreateProcessW, FAILS, ERROR_NO_SYSTEM_RESOURCES)                                         \
    CALL(CreateThreadpoolWait, FAILS, ERROR_NO_SYSTEM_RESOURCES)                                   \
    CALL(DeleteFiber, 0, 0)                                                                        \
    CALL(DeviceIoControl, FAILS, ERROR_NO_SYSTEM_RESOURCES)                                        \
    CALL(PostQueuedCompletionStatus, FAILS, ERROR_NO_SYSTEM_RESOURCES)                             \
    CALL(SetFileCompletionNotificationModes, FAILS, ERROR_NO_SYSTEM_RESOURCES)                     \
    CALL(TrySubmitThreadpoolCallback, FAILS, ERROR_NO_SYSTEM_RESOURCES)                            \
    CALL(WSAIoctl, FAILS, WSAENOBUFS)                                                              \
    CALL(WSARecv, FAILS, WSAENOBUFS)                                                               \
    CALL(WSASend, FAILS, WSAENOBUFS)                                                               \
    CALL(WSASocketW, FAILS, WSAEMFILE)                                                             \
    CALL(_beginthreadex, FAILS, ERROR_NOT_ENOUGH_MEMORY)                                           \
    CALL(bind, FAILS, WSAENOBUFS)                                                                  \
    CALL(closesocket, 0, 0)                                                                        \
    CALL(connect, FAILS, WSAENOBUFS)                                                               \
    CALL(freeaddrinfo, 0, 0)                                                                       \
    CALL(getaddrinfo, FAILS, WSA_NOT_ENOUGH_MEMORY)                                                \
    CALL(getpeername, FAILS, WSAENOBUFS)                                                           \
    CALL(getsockname, FAILS, WSAENOBUFS)                                                           \
    CALL(ioctlsocket, FAILS, WSAENOBUFS)                                                           \
    CALL(listen, FAILS, WSAENOBUFS)                                                                \
    CALL(recv, FAILS | CUTS, WSAENOBUFS)                                                           \
    CALL(recvfrom, FAILS, WSAENOBUFS)                                                              \
    CALL(send, FAILS | CUTS, WSAENOBUFS)                                                           \
    CALL(sendto, FAILS, WSAENOBUFS)                                                                \
    CALL(setsockopt, FAILS, WSAENOBUFS)                                                            \
    CALL(shutdown, FAILS, WSAENOBUFS)

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
#define DECLARE(name, faults, error)                                                               \
    extern __typeof__(name) *__real___imp_##name;                                                  \
    static __typeof__(name) fake_##name;                                                           \
    __typeof__(name) *__wrap___imp_##name = fake_##name;                                           \
    static system_call name##_call = {#name, faults, error, NULL, 0};
#define POINT_TO(name, faults, error) &name##_call,
SYSTEM_CALLS(DECLARE)

/* These two have no names to link by: WSAIoctl gives their addresses. */
static system_call AcceptEx_call = {"AcceptEx", FAILS, WSAENOBUFS, NULL, 0};
static system_call ConnectEx_call = {"ConnectEx", FAILS, WSAENOBUFS, NULL, 0};
static _Thread_local LPFN_ACCEPTEX real_accept_ex;
static _Thread_local LPFN_CONNECTEX real_connect_ex;

system_call *const system_calls[] = {&AcceptEx_call, &ConnectEx_call, SYSTEM_CALLS(POINT_TO) NULL};

static bool is_refused(system_call *call) {
    if (!plan_fault_for(call, FAILS)) return false;
    SetLastError((DWORD)call->error);
    return true;
}

#define REAL(name) __real___imp_##name
#define REFUSED(name) is_refused(&name##_call)
#define WRAP(result, failure, name, parameters, ...)                                               \
    static result fake_##name parameters {                                                         \
        return REFUSED(name) ? failure : REAL(name)(__VA_ARGS__);                                  \
    }

WRAP(void *, NULL, ConvertThreadToFiberEx, (void *arg, DWORD flags), arg, flags)
WRAP(BOOL, FALSE, AssignProcessToJobObject, (HANDLE job, HANDLE process), job, process)
WRAP(HANDLE, NULL, CreateJobObjectW, (SECURITY_ATTRIBUTES * security, LPCWSTR name), security, name)
WRAP(HANDLE, INVALID_HANDLE_VALUE, CreateNamedPipeW,
     (LPCWSTR name, DWORD access, DWORD mode, DWORD most, DWORD out_size, DWORD in_size,
      DWORD timeout, SECURITY_ATTRIBUTES *security),
     name, access, mode, most, out_size, in_size, timeout, security)
WRAP(BOOL, FALSE, CreateProcessW,
     (LPCWSTR program, LPWSTR line, SECURITY_ATTRIBUTES *security,
      SECURITY_ATTRIBUTES *thread_security, BOOL inherits, DWORD flags, void *environment,
      LPCWSTR folder, STARTUPINFOW *startup, PROCESS_INFORMATION *started),
     program, line, security, thread_security, inherits, flags, environment, folder, startup,
     started)
WRAP(PTP_WAIT, NULL, CreateThreadpoolWait,
     (PTP_WAIT_CALLBACK callback, void *arg, PTP_CALLBACK_ENVIRON pool), callback, arg, pool)
WRAP(BOOL, FALSE, TrySubmitThreadpoolCallback,
     (PTP_SIMPLE_CALLBACK callback, void *arg, PTP_CALLBACK_ENVIRON pool), callback, arg, pool)
WRAP(HANDLE, NULL, CreateEventW,
     (SECURITY_ATTRIBUTES * security, BOOL manual, BOOL set, LPCWSTR name), security, manual, set,
     name)
WRAP(HANDLE, NULL, CreateIoCompletionPort,
     (HANDLE handle, HANDLE port, ULONG_PTR key, DWORD threads), handle, port, key, threads)
WRAP(BOOL, FALSE, DeviceIoControl,
     (HANDLE handle, DWORD code, void *in, DWORD in_size, void *out, DWORD out_size, DWORD *count,
      OVERLAPPED *overlapped),
     handle, code, in, in_size, out, out_size, count, overlapped)
WRAP(BOOL, FALSE, PostQueuedCompletionStatus,
     (HANDLE port, DWORD count, ULONG_PTR key, OVERLAPPED *overlapped), port, count, key,
     overlapped)
WRAP(BOOL, FALSE, SetFileCompletionNotificationModes, (HANDLE handle, UCHAR modes), handle, modes)
WRAP(int, -1, WSARecv,
     (SOCKET handle, WSABUF *parts, DWORD part_count, DWORD *count, DWORD *flags,
      OVERLAPPED *overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine),
     handle, parts, part_count, count, flags, overlapped, routine)
WRAP(int, -1, WSASend,
     (SOCKET handle, WSABUF *parts, DWORD part_count, DWORD *count, DWORD flags,
      OVERLAPPED *overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine),
     handle, parts, part_count, count, flags, overlapped, routine)
WRAP(SOCKET, INVALID_SOCKET, WSASocketW,
     (int family, int type, int protocol, WSAPROTOCOL_INFOW *provider, GROUP group, DWORD flags),
     family, type, protocol, provider, group, flags)
WRAP(uintptr_t, 0, _beginthreadex,
     (void *security, unsigned stack_size, unsigned (*run)(void *), void *arg, unsigned flags,
      unsigned *id),
     security, stack_size, run, arg, flags, id)
WRAP(int, -1, bind, (SOCKET handle, const struct sockaddr *address, int size), handle, address,
     size)
WRAP(int, -1, connect, (SOCKET handle, const struct sockaddr *address, int size), handle, address,
     size)
WRAP(int, -1, getpeername, (SOCKET handle, struct sockaddr *address, int *size), handle, address,
     size)
WRAP(int, -1, getsockname, (SOCKET handle, struct sockaddr *address, int *size), handle, address,
     size)
WRAP(int, -1, listen, (SOCKET handle, int backlog), handle, backlog)
WRAP(int, -1, recvfrom,
     (SOCKET handle, char *buffer, int capacity, int flags, struct sockaddr *sender, int *size),
     handle, buffer, capacity, flags, sender, size)
WRAP(int, -1, sendto,
     (SOCKET handle, const char *data, int size, int flags, const struct sockaddr *peer,
      int peer_size),
     handle, data, size, flags, peer, peer_size)
WRAP(int, -1, shutdown, (SOCKET handle, int how), handle, how)

static void *fake_CreateFiberEx(SIZE_T commit, SIZE_T reserve, DWORD flags,
                                LPFIBER_START_ROUTINE run, void *arg) {
    if (REFUSED(CreateFiberEx)) return NULL;
    void *fiber = REAL(CreateFiberEx)(commit, reserve, flags, run, arg);
    if (fiber) plan_count_stacks(1);
    return fiber;
}

static void fake_DeleteFiber(void *fiber) {
    plan_count_stacks(-1);
    REAL(DeleteFiber)(fiber);
}

static int fake_closesocket(SOCKET handle) {
    EXPECT_EQ(REAL(closesocket)(handle), 0);
    return 0;
}

/* Once AcceptEx has taken a client, a failure can only drop it, and the scenarios would wait for it
   for ever. So these steps have a plan of their own. */
static _Thread_local int accept_steps_to_failure;
static _Thread_local SOCKET being_accepted;

void faults_fail_accept_step(int nth) {
    accept_steps_to_failure = nth;
}

static bool accept_step_fails(void) {
    if (!accept_steps_to_failure || --accept_steps_to_failure) return false;
    SetLastError(WSAENOBUFS);
    return true;
}

static int fake_ioctlsocket(SOCKET handle, long command, u_long *value) {
    bool fails = handle == being_accepted ? accept_step_fails() : REFUSED(ioctlsocket);
    being_accepted = 0;
    return fails ? -1 : REAL(ioctlsocket)(handle, command, value);
}

static BOOL fake_accept_ex(SOCKET listener, SOCKET handle, void *buffer, DWORD size,
                           DWORD local_size, DWORD peer_size, DWORD *count,
                           OVERLAPPED *overlapped) {
    return !REFUSED(AcceptEx) &&
           real_accept_ex(listener, handle, buffer, size, local_size, peer_size, count, overlapped);
}

static BOOL fake_connect_ex(SOCKET handle, const struct sockaddr *peer, int peer_size, void *data,
                            DWORD size, DWORD *count, OVERLAPPED *overlapped) {
    return !REFUSED(ConnectEx) &&
           real_connect_ex(handle, peer, peer_size, data, size, count, overlapped);
}

static bool asks_for(DWORD code, const void *in, const GUID *function) {
    return code == SIO_GET_EXTENSION_FUNCTION_POINTER &&
           memcmp(in, function, sizeof *function) == 0;
}

static int fake_WSAIoctl(SOCKET handle, DWORD code, void *in, DWORD in_size, void *out,
                         DWORD out_size, DWORD *count, OVERLAPPED *overlapped,
                         LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    static const GUID accept_ex = WSAID_ACCEPTEX, connect_ex = WSAID_CONNECTEX,
                      find_addresses = WSAID_GETACCEPTEXSOCKADDRS;
    if (asks_for(code, in, &find_addresses) ? accept_step_fails() : REFUSED(WSAIoctl)) return -1;
    int result =
        REAL(WSAIoctl)(handle, code, in, in_size, out, out_size, count, overlapped, routine);
    if (result) return result;
    if (asks_for(code, in, &accept_ex)) {
        real_accept_ex = *(LPFN_ACCEPTEX *)out;
        *(LPFN_ACCEPTEX *)out = fake_accept_ex;
    } else if (asks_for(code, in, &connect_ex)) {
        real_connect_ex = *(LPFN_CONNECTEX *)out;
        *(LPFN_CONNECTEX *)out = fake_connect_ex;
    }
    return 0;
}

/* The option that makes a close reset is only a flag in the socket. */
static int fake_setsockopt(SOCKET handle, int level, int name, const char *value, int size) {
    if (level == SOL_SOCKET && name == SO_UPDATE_ACCEPT_CONTEXT) {
        if (accept_step_fails()) return -1;
        being_accepted = handle;
        return REAL(setsockopt)(handle, level, name, value, size);
    }
    bool can_fail = level != SOL_SOCKET || name != SO_LINGER;
    return can_fail && REFUSED(setsockopt) ? -1
                                           : REAL(setsockopt)(handle, level, name, value, size);
}

static int fake_recv(SOCKET handle, char *buffer, int capacity, int flags) {
    if (REFUSED(recv)) return -1;
    return REAL(recv)(handle, buffer, plan_fault_for(&recv_call, CUTS) ? 1 : capacity, flags);
}

/* A large send finds no room at its first try, so that the overlapped calls are reached. */
static int fake_send(SOCKET handle, const char *data, int size, int flags) {
    static _Thread_local const char *put_off;
    if (size > 1000 && data != put_off) {
        put_off = data;
        SetLastError(WSAEWOULDBLOCK);
        return -1;
    }
    if (REFUSED(send)) return -1;
    return REAL(send)(handle, data, size && plan_fault_for(&send_call, CUTS) ? 1 : size, flags);
}

static int fake_getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                            struct addrinfo **list) {
    (void)name, (void)service, (void)hints;
    if (REFUSED(getaddrinfo)) return getaddrinfo_call.error;
    *list = plan_addresses();
    return 0;
}

static void fake_freeaddrinfo(struct addrinfo *list) {
    (void)list;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
