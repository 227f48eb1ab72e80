/** @file
 * Writes whose bytes are not in one buffer. They work on every kind of stream, and each counts as
 * one rouse_write: it sends everything or fails, and an interruption after its start breaks the
 * stream.
 */
#ifndef ROUSE_WRITE_H
#define ROUSE_WRITE_H

#include "stream.h"

ROUSE_BEGIN_DECLS

/** One of the buffers of a write. With a `size` of 0, `data` may be NULL. */
typedef struct {
    const void *data; /**< The first byte. */
    size_t size;      /**< The number of bytes. */
} rouse_part;

/** Writes the parts in order, as if they were one buffer.
 *
 * So a header and a short body take one system call and one TCP segment, and under TLS one record.
 * TCP sends the parts from where they are. Other streams join them in a buffer of 64 KiB. */
ROUSE_API ROUSE_MUST_USE int rouse_write_parts(rouse_stream *stream, const rouse_part *parts,
                                               size_t count);

/** Writes `size` bytes of a regular file, starting `offset` bytes into it.
 *
 * `file` is a descriptor that is open for reading, as from open or fileno. On Windows too it is the
 * C runtime's, and its bytes are sent as they are even in text mode. Anything else gives
 * ROUSE_EINVAL. The file's own position is not used, so any number of writes may share a
 * descriptor; on Windows they move that position. If the file ends too soon, the write fails with
 * ROUSE_ETRUNCATED, and so the peer never takes the part for the whole.
 *
 * On TCP the kernel moves the bytes itself: by sendfile on Linux, and by TransmitFile with the IOCP
 * back end on Windows Server. It may still be reading the file when the call has returned, so
 * replace a file that is being served and do not overwrite it. Everywhere else the bytes pass
 * through a buffer of 64 KiB.
 *
 * The calling thread reads the file, at most 1 MiB at a time. While a disk is slow to answer, that
 * thread's other tasks wait. Read a file that may stall, as on a network drive, in
 * rouse_call_abandonable. */
ROUSE_API ROUSE_MUST_USE int rouse_write_file(rouse_stream *stream, int file, uint64_t offset,
                                              uint64_t size);

ROUSE_END_DECLS

#endif
