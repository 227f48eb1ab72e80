/* A row says how to make one call wait and how to end that wait. From it come trials that interrupt
   the call in every way and at every moment. */
#ifndef TEST_TRIAL_H
#define TEST_TRIAL_H

#include <stdatomic.h>

#include "sync.h"

typedef struct trial trial;
typedef void (*trial_step)(trial *self);

typedef struct {
    const char *name, *variant;
    int (*call)(trial *self);
    trial_step prepare;  /* after this the call would wait */
    trial_step complete; /* gives the call what it waits for, at once or through a helper */
    trial_step verify;   /* the call had its effect if it succeeded, and else none */
    trial_step abort;    /* closes the object, on which calls may still start */
    trial_step close;    /* frees the object */
    size_t threads;
    bool may_not_wait;       /* it can succeed without `complete` */
    bool cancels_own_jobs;   /* their cancelled calls count as cut short, though it succeeds */
    bool close_needs_waiter; /* the object must outlast a call that has won it */
    bool fails_on_the_way;   /* which sets the detail before the interruption */
    bool outside_scopes;     /* only a close interrupts it */
} row;

/* check_table.cmake looks for this macro. */
#define ROW(function, variant_text, call_step, ...)                                                \
    { .name = #function, .variant = (variant_text), .call = (call_step), __VA_ARGS__ }

/* The trial frees what these fields hold when it ends. Set one to NULL to free it sooner. */
struct trial {
    const void *setting;  /* the same for all the rows of a table */
    rouse_scope *helpers; /* around the call's scope; no interruption reaches it */
    bool will_complete, completed, interrupted;
    int status; /* of the call */

    rouse_channel *channel;
    rouse_event *event;
    rouse_semaphore *semaphore;
    rouse_mutex *mutex;
    rouse_token *token;
    rouse_udp *udp, *other_udp;
    test_server server;
    test_pair pair, other_pair; /* calls are made on `client` */
    rouse_stream *made;         /* by the call */

    void *state; /* the row's own, and its to free */
    char text[64];
    size_t count, received;
    int item, peer_status;
    atomic_int runs, releases;
    atomic_bool gate;
    size_t progress; /* a call that takes many steps to come to its wait counts them here */
};

void try_rows(const row *rows, size_t count, const void *setting);

/* Runs `task(self)` beside the call, until the end of the trial cancels it. */
void trial_help(trial *self, rouse_task_fn task);

/* For the status of a peer's call, which may fail once the call under trial has given up. */
void trial_expect_of_peer(const trial *self, int status);

/* steps.c: what several tables use. */
void trial_make_event(trial *self);
void trial_set_event(trial *self);
int trial_wait_for_event(void *self);
void trial_listen(trial *self);
void trial_abort_stream(trial *self);
void trial_close_stream(trial *self);
void trial_bind_two(trial *self);
void trial_close_udp(trial *self);
void trial_expect_stream_if_succeeded(trial *self);
void trial_expect_hello_if_succeeded(trial *self);
void trial_expect_run_if_succeeded(trial *self);
#define ON_EVENT .prepare = trial_make_event, .complete = trial_set_event

/* streams.c: the rows of every kind of stream. */
typedef struct {
    test_pair (*connect)(void);
    bool lacks_half_close;
    bool is_slow_to_fill; /* so the writes of parts and of files are left to the soak */
} stream_kind;
void try_stream_rows(const stream_kind *kind);
/* A TCP connection that a writer soon fills. */
test_pair narrow_tcp_pair(void);

/* For the rows of an accept, on any kind of listener. */
void trial_close_listener(trial *self);
int trial_accept(trial *self);
void trial_expect_no_client_lost(trial *self);

#endif
