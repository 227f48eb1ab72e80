#include "platform/error.h"

#include <stdio.h>
#include <string.h>

#include "native.h"

/* Overlapped calls can give the Win32 spelling of an error where others give Winsock's. */
int rouse_os_status(int error) {
    if (error <= 0) return error;
    switch (error) {
    case WSAECONNRESET:
    case WSAECONNABORTED:
    case WSAENETRESET:
    case WSAENOTCONN:
    case WSAESHUTDOWN: /* Wine's EPIPE: the library never sends after its own shutdown */
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA: /* a write to a pipe whose reader has gone */
    case ERROR_PIPE_NOT_CONNECTED:
    case ERROR_NETNAME_DELETED:
    case ERROR_CONNECTION_ABORTED: return ROUSE_ECONNRESET;
    case WSAECONNREFUSED:
    case ERROR_PORT_UNREACHABLE:
    case ERROR_CONNECTION_REFUSED: return ROUSE_ECONNREFUSED;
    case WSAEADDRINUSE:
    case ERROR_DUP_NAME:
    case ERROR_ADDRESS_ALREADY_ASSOCIATED: return ROUSE_EADDRINUSE;
    case WSAEADDRNOTAVAIL:
    case WSAEAFNOSUPPORT: return ROUSE_EADDRNOTAVAIL;
    case WSAENETDOWN:
    case WSAENETUNREACH:
    case WSAEHOSTDOWN:
    case WSAEHOSTUNREACH:
    case ERROR_NETWORK_UNREACHABLE:
    case ERROR_HOST_UNREACHABLE: return ROUSE_EUNREACHABLE;
    case WSAETIMEDOUT:
    case ERROR_SEM_TIMEOUT: return ROUSE_ETIMEDOUT;
    case WSAEACCES:
    case ERROR_ACCESS_DENIED: return ROUSE_EACCES;
    case WSAEMFILE:
    case ERROR_TOO_MANY_OPEN_FILES: return ROUSE_EMFILE;
    case WSAENOBUFS:
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_NO_SYSTEM_RESOURCES:
    case ERROR_COMMITMENT_LIMIT: return ROUSE_ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case WSAEMSGSIZE: return ROUSE_ETOOBIG;
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_DIRECTORY: return ROUSE_ENOTFOUND;
    case ERROR_NO_UNICODE_TRANSLATION:
    case WSAEINVAL: return ROUSE_EINVAL;
    default: return ROUSE_EIO;
    }
}

void rouse_os_describe(int code, char *text, size_t size) {
    wchar_t wide[200];
    char words[400] = "";
    DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageW(flags, NULL, (DWORD)code, 0, wide, ARRAYSIZE(wide), NULL);
    while (length && (wide[length - 1] == L' ' || wide[length - 1] == L'.'))
        length--;
    WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, words, sizeof words - 1, NULL, NULL);
    snprintf(text, size, "%s%s(error %d)", words, *words ? " " : "", code);
}
