/** @file
 * Standard streams and other pipes, as streams.
 *
 * They keep the rules of stream.h: an interrupted read loses nothing, a blocked write can be
 * interrupted, and nothing raises SIGPIPE. A write whose reader has gone gives ROUSE_ECONNRESET,
 * and reading goes on. Bytes are never translated, on Windows either.
 *
 * A pipe has no reset, so its reader can take a cut-off stream for a whole one. A call in a
 * direction that the stream lacks gives ROUSE_ENOTSUP.
 */
#ifndef ROUSE_PIPE_H
#define ROUSE_PIPE_H

#include "stream.h"

ROUSE_BEGIN_DECLS

/** Opens a stream that reads stdin and writes stdout. It never waits.
 *
 * Each may be a pipe, a file, a terminal, a Windows console, a socket or the null device. One that
 * is closed counts as the null device. Other processes share them, so their flags and modes stay as
 * they are, and rouse_read and rouse_wait_readable take no byte that they do not return. The reads
 * of buffered.h do read ahead. The buffers of the C library's `stdin` and `stdout` are not used.
 *
 * rouse_shutdown ends stdout for the whole process, and puts the null device in its place.
 * rouse_close leaves both open, so that the stream can be opened again. */
ROUSE_API ROUSE_MUST_USE int rouse_stdio_open(rouse_stream **stream);

/** The same for stderr. The stream only writes. */
ROUSE_API ROUSE_MUST_USE int rouse_stderr_open(rouse_stream **stream);

/** For a direction that rouse_pipe_adopt is to leave out. */
#define ROUSE_NO_HANDLE ((intptr_t)-1)

/** Makes a stream that reads `input` and writes `output`: descriptors, or on Windows HANDLEs, of
 * pipes, terminals, files or connected stream sockets. It never waits.
 *
 * On success they are the stream's: children do not inherit them, on POSIX they no longer block,
 * and rouse_shutdown closes `output`. After a failure they are unchanged and still the caller's.
 *
 * One handle may be given as both. Unless it is a socket the stream then cannot half-close, and on
 * Windows it must have been opened for overlapped I/O. */
ROUSE_API ROUSE_MUST_USE int rouse_pipe_adopt(rouse_stream **stream, intptr_t input,
                                              intptr_t output);

ROUSE_END_DECLS

#endif
