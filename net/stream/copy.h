/* A copy in progress. copy.c runs it, copy_pump.c moves the bytes, and copy_watch.c decides when
 * the copy is over. */
#ifndef ROUSE_NET_STREAM_COPY_H
#define ROUSE_NET_STREAM_COPY_H

#include "net/stream/stream.h"
#include "rouse/copy.h"
#include "rouse/scope.h"

typedef struct copy_job copy_job;

typedef struct {
    copy_job *job;
    rouse_stream *from, *to;
    uint64_t copied;
    size_t undelivered; /* what `to` still held for its peer when the watch last looked */
    bool has_ended;
} copy_direction;

struct copy_job {
    const char *call;
    rouse_copy_options options;
    rouse_scope *scope; /* a cancel of it ends the copy */
    copy_direction directions[2];
    size_t direction_count;

    rouse_duration idle_limit; /* the one in force; INT64_MAX if there is none */
    int64_t progressed_ns;
    rouse_timer watch;
    bool is_looking; /* the watch is due for a look at the streams, not just for the idle limit */
    bool has_waited_for_tasks; /* the watch has fired once already, and has let them catch up */

    int failure; /* the first */
    char detail[ROUSE_DETAIL_SIZE];
    int64_t failed_ns;
    copy_direction *last_words; /* from the stream that was lost, if they are to be delivered */
};

/* Copies until `from` ends, which gives 0. `failed` is the stream that gave a failure, or stays as
   it is if neither did. */
int rouse_copy_pump(copy_direction *way, rouse_stream **failed);

/* Call it after each read or write that moved bytes. */
void rouse_copy_note_progress(copy_job *job);

/* Records a failure. If it is that of the peer behind `lost`, the copy goes on until what that peer
   said has been delivered. If `lost` is NULL, the copy ends at once. Call a review next. */
void rouse_copy_note_failure(copy_job *job, int status, const char *detail, rouse_stream *lost);

/* Ends the copy if it is over, and otherwise sets the watch for the next review. */
void rouse_copy_review(copy_job *job);

#endif
