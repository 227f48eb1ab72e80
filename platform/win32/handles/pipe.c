/* Standard streams, pipes that someone else opened, and the handles that a child process gets. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>

#include "platform/process.h"
#include "platform/win32/handles/handles.h"

int rouse_widen(const char *text, int size, wchar_t **wide) {
    *wide = NULL;
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, size, NULL, 0);
    if (!count) return ERROR_NO_UNICODE_TRANSLATION;
    *wide = malloc((size_t)count * sizeof **wide);
    if (!*wide) return ROUSE_ENOMEM;
    MultiByteToWideChar(CP_UTF8, 0, text, size, *wide, count);
    return 0;
}

static DWORD standard_name(os_standard which) {
    static const DWORD names[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    return names[which];
}

/* A program without a console has none, and a closed one may still be listed. */
intptr_t rouse_os_standard_handle(os_standard which) {
    HANDLE handle = GetStdHandle(standard_name(which));
    bool is_open = handle != INVALID_HANDLE_VALUE && GetFileType(handle) != FILE_TYPE_UNKNOWN;
    return is_open ? (intptr_t)handle : OS_NO_HANDLE;
}

/* One of the numbers that only the native interface tells about a handle, or `otherwise`. */
static ULONG ask_about(HANDLE handle, int information_class, ULONG otherwise) {
    typedef LONG(WINAPI * query_fn)(HANDLE, void *, void *, ULONG, int);
    query_fn query = (query_fn)(void (*)(void))GetProcAddress(GetModuleHandleW(L"ntdll.dll"),
                                                              "NtQueryInformationFile");
    ULONG_PTR status[2];
    ULONG answer;
    return query && !query(handle, status, &answer, sizeof answer, information_class) ? answer
                                                                                      : otherwise;
}

static bool blocks(HANDLE handle) {
    enum { MODE_INFORMATION = 16, SYNCHRONOUS_MODES = 0x30 };
    return ask_about(handle, MODE_INFORMATION, SYNCHRONOUS_MODES) & SYNCHRONOUS_MODES;
}

static bool allows(HANDLE handle, ULONG any_of) {
    enum { ACCESS_INFORMATION = 8 };
    return ask_about(handle, ACCESS_INFORMATION, any_of) & any_of;
}

/* 0 if it is not a socket. */
static int socket_type(HANDLE handle) {
    int type = 0, size = sizeof type;
    if (getsockopt((SOCKET)handle, SOL_SOCKET, SO_TYPE, (char *)&type, &size) &&
        rouse_native_start_if_needed(native_error()))
        getsockopt((SOCKET)handle, SOL_SOCKET, SO_TYPE, (char *)&type, &size);
    return type;
}

/* Any device is read as a console is, on a thread, since a serial port can block too. */
static os_socket describe(HANDLE handle) {
    os_socket described = {.handle = (uintptr_t)handle, .kind = OS_FILE, .blocks = true};
    DWORD type = GetFileType(handle);
    if (type == FILE_TYPE_CHAR) described.kind = OS_TERMINAL;
    if (type != FILE_TYPE_PIPE) return described;
    bool is_pipe = GetNamedPipeInfo(handle, NULL, NULL, NULL, NULL) || !socket_type(handle);
    described.kind = is_pipe ? OS_PIPE : OS_LOCAL_STREAM;
    described.blocks = blocks(handle);
    return described;
}

/* Winsock does not know of a copy that DuplicateHandle has made. */
static int duplicate_socket(os_socket *socket) {
    WSAPROTOCOL_INFOW copy;
    if (WSADuplicateSocketW(rouse_socket_handle(socket), GetCurrentProcessId(), &copy))
        return native_error();
    DWORD flags = WSA_FLAG_NO_HANDLE_INHERIT | (socket->blocks ? 0 : WSA_FLAG_OVERLAPPED);
    socket->handle =
        WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &copy, 0, flags);
    return socket->handle == INVALID_SOCKET ? native_error() : 0;
}

int rouse_os_standard_open(os_socket *handle, os_standard which) {
    intptr_t standard = rouse_os_standard_handle(which);
    if (standard == OS_NO_HANDLE) {
        int error =
            rouse_os_file_for_child(&standard, NULL, which ? OS_FILE_REPLACE : OS_FILE_READ);
        *handle = (os_socket){.handle = (uintptr_t)standard, .kind = OS_FILE};
        return error;
    }
    *handle = describe((HANDLE)standard);
    if (handle->kind == OS_LOCAL_STREAM) return duplicate_socket(handle);
    HANDLE self = GetCurrentProcess(), own;
    if (!DuplicateHandle(self, (HANDLE)standard, self, &own, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return (int)GetLastError();
    handle->handle = (uintptr_t)own;
    return 0;
}

/* The C library has the handle too, and would write to whatever gets its number next. So the
   change goes through the C library, which closes the old handle unless stderr has the same. */
int rouse_os_standard_end(os_standard which) {
    int null = _open("NUL", _O_RDWR | _O_BINARY | _O_NOINHERIT);
    if (null < 0) return ROUSE_EMFILE;
    int failed = null != (int)which && _dup2(null, (int)which);
    if (null != (int)which) _close(null);
    if (failed) return ROUSE_EMFILE;
    SetStdHandle(standard_name(which), (HANDLE)_get_osfhandle((int)which));
    return 0;
}

const char *rouse_os_pipe_inspect(os_socket *handle, intptr_t native, unsigned uses) {
    HANDLE given = (HANDLE)native;
    if (GetFileType(given) == FILE_TYPE_UNKNOWN) return "is not open, or not a pipe or a file";
    *handle = describe(given);
    if (handle->kind == OS_LOCAL_STREAM)
        return socket_type(given) == SOCK_STREAM ? NULL : "is a socket, but not a connected stream";
    if (uses & OS_READS && !allows(given, FILE_READ_DATA)) return "is not open for reading";
    if (uses & OS_WRITES && !allows(given, FILE_WRITE_DATA | FILE_APPEND_DATA))
        return "is not open for writing";
    if (handle->kind != OS_PIPE && !blocks(given))
        return "is a file or a device that was opened for overlapped I/O";
    if (uses == (OS_READS | OS_WRITES) && handle->kind != OS_FILE && handle->blocks)
        return "was not opened for overlapped I/O, so a read that waits would hold up every write";
    return NULL;
}

void rouse_os_pipe_adopt(os_socket *handle) {
    SetHandleInformation((HANDLE)handle->handle, HANDLE_FLAG_INHERIT, 0);
}

bool rouse_os_pipe_has_lost_its_reader(const os_socket *handle) {
    DWORD available;
    return !PeekNamedPipe((HANDLE)handle->handle, NULL, 0, NULL, &available, NULL);
}

void rouse_os_close_child_handle(intptr_t handle) {
    if (handle != OS_NO_HANDLE) CloseHandle((HANDLE)handle);
}

int rouse_os_pipe_between_children(intptr_t *read_end, intptr_t *write_end) {
    BOOL made = CreatePipe((HANDLE *)read_end, (HANDLE *)write_end, NULL, HANDLE_BUFFER_SIZE);
    return made ? 0 : (int)GetLastError();
}

/* An anonymous pipe cannot be overlapped, so this is a named one whose name is of no further use.
   If another program should connect first, our own open fails. */
int rouse_os_pipe_to_child(os_socket *ours, intptr_t *theirs, os_standard which) {
    LARGE_INTEGER now;
    QueryPerformanceCounter(&now);
    wchar_t name[96];
    swprintf(name, ARRAYSIZE(name), L"\\\\.\\pipe\\rouse-%lu-%lld-%d", GetCurrentThreadId(),
             now.QuadPart, (int)which);
    HANDLE pipe = rouse_create_pipe_instance(name, true);
    if (pipe == INVALID_HANDLE_VALUE) return (int)GetLastError();
    DWORD access = which == OS_STANDARD_INPUT ? GENERIC_READ | FILE_WRITE_ATTRIBUTES
                                              : GENERIC_WRITE | FILE_READ_ATTRIBUTES;
    *theirs = (intptr_t)CreateFileW(name, access, 0, NULL, OPEN_EXISTING, 0, NULL);
    int error = *theirs == OS_NO_HANDLE ? (int)GetLastError() : 0;
    if (error) CloseHandle(pipe);
    *ours = (os_socket){.handle = (uintptr_t)pipe, .kind = OS_PIPE};
    return error;
}

int rouse_os_file_for_child(intptr_t *handle, const char *path, os_file_use use) {
    static const DWORD access[] = {[OS_FILE_READ] = GENERIC_READ,
                                   [OS_FILE_REPLACE] = GENERIC_WRITE | FILE_READ_ATTRIBUTES,
                                   [OS_FILE_APPEND] = FILE_APPEND_DATA | FILE_READ_ATTRIBUTES};
    static const DWORD creation[] = {[OS_FILE_READ] = OPEN_EXISTING,
                                     [OS_FILE_REPLACE] = OPEN_ALWAYS,
                                     [OS_FILE_APPEND] = OPEN_ALWAYS};
    wchar_t *name;
    int error = rouse_widen(path ? path : "NUL", -1, &name);
    if (error) return error;
    *handle = (intptr_t)CreateFileW(name, access[use],
                                    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                                    path ? creation[use] : OPEN_EXISTING, 0, NULL);
    error = *handle == OS_NO_HANDLE ? (int)GetLastError() : 0;
    free(name);
    return error;
}
