/* A child process. start.c makes one, with the handles that streams.c opens. From then on a task in
 * its scope, the keeper (keeper.c), sees it to its end. */
#ifndef ROUSE_NET_PROCESS_PROCESS_H
#define ROUSE_NET_PROCESS_PROCESS_H

#include "core/scope/attendant.h"
#include "net/pipe/pipe_stream.h"
#include "platform/process.h"
#include "rouse/event.h"
#include "rouse/process.h"

/* What the keeper is told, by mail, since the starter and the streams may be on other threads. */
enum {
    NEWS_STARTED = 1,
    NEWS_NOT_STARTED = 2,
    NEWS_DISMISSED = 4,      /* the scope's tasks have ended */
    NEWS_INPUT_CUT_OFF = 8,  /* `cut_input` is the keeper's now */
    NEWS_STREAM_CLOSED = 16, /* and `leftover`, if it has one, is the keeper's */
    NEWS_ERRORS_CLOSED = 32
};

/* One of the two streams that the user may have. */
typedef struct {
    rouse_pipe_stream *pipe; /* NULL if the options asked for none */
    unsigned closed_news;
    /* What the process prints to. The close leaves it here for the keeper. That reads it while it
       waits for the process to end, which must neither block on a full pipe nor die of a broken
       one. */
    os_socket leftover;
    bool has_leftover;
    bool was_closed_early; /* by the user, and not by the close of the scope */
    bool is_drained; /* the keeper's: a task is reading `leftover`, or has read it to its end */
} process_stream;

enum { MAIN_STREAM, ERROR_STREAM, STREAM_COUNT };

struct rouse_process {
    /* These are fixed before NEWS_STARTED is sent. */
    os_process os;
    rouse_duration grace;
    rouse_scope *scope;
    rouse_scheduler *scheduler; /* the scope's, and so the keeper's */
    process_stream streams[STREAM_COUNT];

    /* Any thread may use these. */
    rouse_request news;
    atomic_bool scope_is_ending;
    atomic_intptr_t output_for_next; /* the read end of its stdout, until a process takes that */
    rouse_event *exited;
    int exit_status, exit_error; /* once that is set */
    os_socket cut_input;

    /* These are the keeper's. */
    rouse_attendant attendant;
    unsigned heard;
    bool has_fresh_news;
    rouse_waiter *awaits_news;
    rouse_endpoint watch; /* its socket is open only if `has_watch` */
    bool has_watch;
};

/* The handles of a start that is in progress. */
typedef struct {
    intptr_t theirs[3]; /* by os_standard, as in os_process_plan */
    bool is_opened[3];  /* we opened it, and close it once the child has it */
    bool must_empty[3]; /* as in os_process_plan */
    os_socket ours[3];  /* the other end, for ROUSE_REDIRECT_STREAM */
    bool has_ours[3];
    rouse_process *feeder; /* whose output was taken as the input */
} process_handles;

/* In streams.c. The first two fail with a detail. After the open, whether or not it succeeded, call
   the finish: it makes the streams if the process has started, and closes all that is left. */
int rouse_process_check_redirects(rouse_process_options *options);
int rouse_process_open_handles(rouse_process *process, const rouse_process_options *options,
                               process_handles *handles);
void rouse_process_finish_handles(rouse_process *process, process_handles *handles,
                                  const char *name, bool has_started);

/* In keeper.c. It spawns the keeper, which has to be told next whether the process has started,
   and frees it in the end. After a failure it has freed it already. */
int rouse_process_create(rouse_process **created, rouse_scope *scope, const char *name);

/* It is the caller's last use of `process`, which may be freed as soon as the news arrives. */
static inline void rouse_process_tell(rouse_process *process, unsigned news) {
    rouse_request_post(process->scheduler, &process->news, news);
}

#endif
