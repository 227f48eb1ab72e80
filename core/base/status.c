#include "rouse/status.h"

const char *rouse_strerror(int status) {
    switch (status) {
    case 0: return "success";
    case ROUSE_ECANCELED: return "cancelled";
    case ROUSE_EDEADLINE: return "the deadline passed";
    case ROUSE_ECLOSED: return "closed on this side";
    case ROUSE_EOF: return "end of stream";
    case ROUSE_EBUSY: return "in use by another task";
    case ROUSE_EBROKEN: return "the stream was cut off in a write";
    case ROUSE_EAGAIN: return "it would have to wait";
    case ROUSE_EMISUSE: return "misuse of the interface";
    case ROUSE_EDEADLOCK: return "deadlock";
    case ROUSE_EINVAL: return "invalid argument";
    case ROUSE_ENOMEM: return "out of memory";
    case ROUSE_ECONNREFUSED: return "connection refused";
    case ROUSE_ECONNRESET: return "connection reset by the peer";
    case ROUSE_ETRUNCATED: return "the data was cut short";
    case ROUSE_ECERT: return "certificate refused";
    case ROUSE_EADDRINUSE: return "address in use";
    case ROUSE_EADDRNOTAVAIL: return "address not available";
    case ROUSE_EUNREACHABLE: return "no route to the peer";
    case ROUSE_ETIMEDOUT: return "the system gave up on the peer";
    case ROUSE_EACCES: return "permission denied";
    case ROUSE_EMFILE: return "out of descriptors";
    case ROUSE_ENOTFOUND: return "program, file or host not found";
    case ROUSE_ETLS: return "TLS failure";
    case ROUSE_ENOTSUP: return "not supported";
    case ROUSE_ETOOBIG: return "past a size limit";
    case ROUSE_EIO: return "system error";
    case ROUSE_ERESOLVER: return "the resolver cannot answer now";
    default: return "not a rouse status";
    }
}
