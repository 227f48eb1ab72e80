/* Without this, glibc has a strerror_r of its own that may leave the buffer alone. */
#undef _GNU_SOURCE
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier)

#include "platform/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

int rouse_os_status(int error) {
    if (error <= 0) return error;
    switch (error) {
    case ECONNRESET:
    case ECONNABORTED:
    case ENETRESET:
    case ENOTCONN: /* what shutdown says after a reset */
    case EPIPE: return ROUSE_ECONNRESET;
    case ECONNREFUSED: return ROUSE_ECONNREFUSED;
    case EADDRINUSE: return ROUSE_EADDRINUSE;
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT: return ROUSE_EADDRNOTAVAIL;
    case ENETDOWN:
#ifdef EHOSTDOWN /* not in POSIX, so a strict system hides it here */
    case EHOSTDOWN:
#endif
    case ENETUNREACH:
    case EHOSTUNREACH: return ROUSE_EUNREACHABLE;
    case ETIMEDOUT: return ROUSE_ETIMEDOUT;
    case EACCES:
    case EPERM: return ROUSE_EACCES;
    case EMFILE:
    case ENFILE: return ROUSE_EMFILE;
    case ENOMEM:
    case ENOBUFS:
    case ENOSPC: /* epoll's limit on watches */ return ROUSE_ENOMEM;
    case E2BIG:
    case ENAMETOOLONG:
    case EMSGSIZE: return ROUSE_ETOOBIG;
    case ENOENT:
    case ENOTDIR: return ROUSE_ENOTFOUND;
    case EINVAL: return ROUSE_EINVAL;
    default: return ROUSE_EIO;
    }
}

void rouse_os_describe(int code, char *text, size_t size) {
    if (strerror_r(code, text, size)) snprintf(text, size, "error %d", code);
}
