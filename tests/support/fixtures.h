/* Things that many cases need. Each stops the case if it cannot be made. */
#ifndef TEST_FIXTURES_H
#define TEST_FIXTURES_H

#include <rouse.h>

#include "peer.h"

/* A timeout that is meant to expire, and one that is not. */
#define TEST_SOON ROUSE_MS(20)
#define TEST_LONG ROUSE_SEC(3600)

/* A scope with no deadline, with one, and one that is already cancelled. */
rouse_scope *test_scope(void);
rouse_scope *test_scope_within(rouse_duration timeout);
rouse_scope *test_scope_cancelled(void);

/* Lets the tasks that are ready on this thread run until they wait. */
void test_settle(void);

/* A task that sleeps and then ends as it is told. */
typedef struct {
    rouse_duration duration;
    int failure;        /* given even if the sleep is cancelled; 0 gives what the sleep gave */
    const char *detail; /* of that failure */
    bool started;
    bool ended;
    int sleep_status;
} test_sleeper;
int test_sleeper_task(void *sleeper);
void test_spawn_sleeper(rouse_scope *scope, test_sleeper *sleeper);

/* Statuses of a test's own. */
enum { TEST_FAILURE = 41, TEST_OTHER_FAILURE = -42 };

typedef struct {
    rouse_stream *client;
    rouse_stream *server;
    int reset_status; /* what a cut-off stream may give instead of ROUSE_ECONNRESET */
} test_pair;

/* Two ends of a TCP connection on loopback. */
test_pair test_tcp_pair(void);
void test_pair_close(test_pair *pair);
/* Closes a stream and sets it to NULL. */
void test_close(rouse_stream **stream);

/* A TCP stream whose other end is the plain socket `other_end`. */
rouse_stream *test_stream_to_socket(test_socket *other_end);

/* A listener on a free port of 127.0.0.1. */
typedef struct {
    rouse_listener *listener;
    int port;
    char address[32];
} test_server;
test_server test_listen(void);

int test_write_text(rouse_stream *stream, const char *text);
/* The status of one read, whose data is dropped. */
int test_read_status(rouse_stream *stream);
/* Reads until that fails. Gives the status, and in `total`, if any, the bytes. */
int test_drain(rouse_stream *stream, size_t *total);

/* A call made by a child, for the body to watch. The child gives 0 whatever the call gave. */
typedef struct {
    rouse_stream *stream;     /* what an accept got */
    rouse_listener *listener; /* of an accept */
    bool stop;                /* set it to end a writer after its present write */
    bool done;
    int status;
    size_t count; /* bytes read, or bytes of the writes that succeeded */
    char data[64];
} test_call;

/* Each spawns a child in `scope`, and returns once the child has made its call. */
void test_start_read(rouse_scope *scope, test_call *call, rouse_stream *stream);
void test_start_accept(rouse_scope *scope, test_call *call, rouse_listener *listener);
/* This child writes until a write fails. Returns once the other end has no more room. */
void test_start_stalled_write(rouse_scope *scope, test_call *call, rouse_stream *stream);

/* Bytes in which a loss, a repeat or a swap shows. `offset` is the place in the whole stream. */
void test_fill_pattern(void *data, size_t size, size_t offset);
bool test_is_pattern(const void *data, size_t size, size_t offset);

#endif
