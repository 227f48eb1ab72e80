/** @file
 * Statuses and error details.
 *
 * Every call that can fail returns an int status and puts its results in out-parameters, which are
 * NULL or 0 after a failure unless the call says otherwise. Where several errors apply, the first
 * of these wins: ROUSE_EINVAL, ROUSE_ECANCELED, ROUSE_ECLOSED, ROUSE_EBUSY, ROUSE_EBROKEN,
 * ROUSE_ECONNRESET.
 */
#ifndef ROUSE_STATUS_H
#define ROUSE_STATUS_H

#include "api.h"

ROUSE_BEGIN_DECLS

/** 0 is success. Library codes lie in -20999..-20000 and are the same on every platform, so a
 * task's own codes never clash with them. */
enum {
    ROUSE_ECANCELED = -20001,     /**< An enclosing scope is ending: unwind. */
    ROUSE_EDEADLINE = -20002,     /**< A scope's own deadline cut its work short. */
    ROUSE_ECLOSED = -20003,       /**< Closed on this side. */
    ROUSE_EOF = -20004,           /**< The peer ended its stream in good order. */
    ROUSE_EBUSY = -20005,         /**< Another task is using it. */
    ROUSE_EBROKEN = -20006,       /**< An interrupted write has cut the stream off. */
    ROUSE_EAGAIN = -20007,        /**< A try-form would have had to wait. */
    ROUSE_EMISUSE = -20008,       /**< The call breaks a rule of the interface. */
    ROUSE_EDEADLOCK = -20009,     /**< Every task waited and nothing could wake one. */
    ROUSE_EINVAL = -20010,        /**< An argument is invalid. */
    ROUSE_ENOMEM = -20011,        /**< Out of memory or address space. */
    ROUSE_ECONNREFUSED = -20012,  /**< Nothing listens at that address. */
    ROUSE_ECONNRESET = -20013,    /**< The peer reset the connection. */
    ROUSE_ETRUNCATED = -20014,    /**< The data ended, or was cut, before it was whole. */
    ROUSE_ECERT = -20015,         /**< A certificate was refused. */
    ROUSE_EADDRINUSE = -20016,    /**< Another socket has that address. */
    ROUSE_EADDRNOTAVAIL = -20017, /**< This machine has no such address. */
    ROUSE_EUNREACHABLE = -20018,  /**< There is no route to the peer. */
    ROUSE_ETIMEDOUT = -20019,     /**< The OS gave up on the peer. Never a scope's deadline. */
    ROUSE_EACCES = -20020,        /**< The OS denied permission. */
    ROUSE_EMFILE = -20021,        /**< Out of descriptors or handles. */
    ROUSE_ENOTFOUND = -20022,     /**< There is no such host, program or file. */
    ROUSE_ETLS = -20023,          /**< TLS failed, for a reason other than a certificate. */
    ROUSE_ENOTSUP = -20024,       /**< Not in this build, or not on this kind of object. */
    ROUSE_ETOOBIG = -20025,       /**< A size limit was passed. */
    ROUSE_EIO = -20026,           /**< Any other OS error; the detail names it. */
    ROUSE_ERESOLVER = -20027      /**< The resolver cannot answer now; the name may well exist. */
};

/** The size of the longest error detail, its terminator included. Longer ones are cut. */
#define ROUSE_DETAIL_SIZE 512

/** A short description of `status`. Never NULL, whatever the number. */
ROUSE_API const char *rouse_strerror(int status);

/** The calling task's last failure in words: the call, the address, the OS or TLS reason.
 *
 * Outside a task it is the thread's, which rouse_run sets when it fails. It is "" before the
 * first failure, and the next one overwrites it. ROUSE_ECANCELED never does. */
ROUSE_API const char *rouse_error_detail(void);

/** Sets the error detail and returns `status`, so that a task's own failures carry one too.
 *
 * rouse_error_detail() may be among the arguments. For 0 and ROUSE_ECANCELED the detail stays. */
ROUSE_API int rouse_fail(int status, const char *format, ...) ROUSE_PRINTF(2, 3);

ROUSE_END_DECLS

#endif
