/** @file
 * Reading whole messages: so many bytes, or up to a delimiter.
 *
 * Each call gives a whole message or takes nothing. What has arrived so far stays inside the
 * stream, where every kind of read finds it, so after a timeout or any other failure the same call
 * resumes and rouse_read gives the part that came. The time taken is linear in the bytes read,
 * however they drip in and however often the call is interrupted.
 *
 * At the end of the stream these calls give ROUSE_EOF between messages and ROUSE_ETRUNCATED in
 * the middle of one. Otherwise they fail as rouse_read does.
 */
#ifndef ROUSE_BUFFERED_H
#define ROUSE_BUFFERED_H

#include "stream.h"

ROUSE_BEGIN_DECLS

/** The size of the longest delimiter. */
#define ROUSE_DELIMITER_LIMIT 256

/** Reads exactly `size` bytes. A size of 0, as of an empty message, succeeds without waiting.
 *
 * The stream holds up to `size` bytes until the last has come. */
ROUSE_API ROUSE_MUST_USE int rouse_read_exactly(rouse_stream *stream, void *buffer, size_t size);

/** Reads up to and including the first `delimiter`, which `count` includes too.
 *
 * `capacity` is the size limit: as soon as that many bytes have come without a whole delimiter,
 * the result is ROUSE_ETOOBIG. `delimiter_size` must be at least 1, and at most `capacity` and
 * ROUSE_DELIMITER_LIMIT. No terminator is added to `buffer`. */
ROUSE_API ROUSE_MUST_USE int rouse_read_until(rouse_stream *stream, const void *delimiter,
                                              size_t delimiter_size, void *buffer, size_t capacity,
                                              size_t *count);

ROUSE_END_DECLS

#endif
