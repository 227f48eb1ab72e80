/* Windows has no readiness for a pipe or a console, so a wait on one is a call that stays in
 * progress: overlapped if the handle allows that, else blocking a thread of the system's pool.
 *
 * Such a call never borrows a task's memory, and its handle joins no completion port. So a task can
 * leave at once when it is interrupted, and the handle can change threads with a call in progress.
 */
#ifndef ROUSE_PLATFORM_WIN32_HANDLES_BACKGROUND_H
#define ROUSE_PLATFORM_WIN32_HANDLES_BACKGROUND_H

#include "platform/win32/port.h"

/* The size of a pipe's own buffer, and the most that one call moves. */
enum { HANDLE_BUFFER_SIZE = 64 * 1024 };

typedef struct handle_state handle_state;

/* The one call that may be in progress in each direction. */
typedef struct background_call {
    handle_state *state;
    enum { CALL_IDLE, CALL_RUNNING, CALL_ENDED } stage;
    int error;     /* once it has ended */
    char *buffer;  /* NULL until a call needs it */
    DWORD size;    /* to move; once it has ended, what was moved */
    DWORD taken;   /* of the bytes that were read, by receives */
    bool must_run; /* it has taken input, which would be lost if it were stopped */

    /* The rest is private. */
    int (*job)(struct background_call *call);
    bool is_stopping;
    OVERLAPPED overlapped;
    HANDLE event, thread;
    PTP_WAIT event_wait;
    rouse_link waiting;
} background_call;

/* An os_socket's `extra`. Hold the lock for every function below, unless it says otherwise. */
struct handle_state {
    SRWLOCK lock;
    CONDITION_VARIABLE call_ended;
    HANDLE handle;
    os_socket_kind kind;
    bool blocks;
    bool is_abandoned; /* it is closed, and the last call to end frees it */
    background_call in, out;
    wchar_t *name; /* a listener's */
};

/* Without the lock. It is made at the first use; NULL if there is no memory for it. */
handle_state *rouse_handle_state(os_socket *socket);

/* Without the lock. A write that is in progress goes on, unless `reset` is set. */
void rouse_handle_state_close(handle_state *state, bool reset);

/* Gives the call a buffer of HANDLE_BUFFER_SIZE. */
int rouse_call_needs_buffer(background_call *call);

/* For an idle call: gives the OVERLAPPED for one overlapped call, or an error. */
int rouse_call_prepare(background_call *call, OVERLAPPED **overlapped);

/* Takes that call's result, straight after it. The call is then running or has ended. */
void rouse_call_started(background_call *call, BOOL succeeded);

/* Each makes an idle call run, or gives an error. The job runs on a thread, without the lock. */
int rouse_call_start_job(background_call *call, int (*job)(background_call *call));
int rouse_call_await_handle(background_call *call);

/* For a job, without the lock. `event` is set too when it is to stop. */
bool rouse_call_is_stopping(background_call *call);

/* Cancels a running call, and gives it a moment to end. */
void rouse_call_stop(background_call *call);

/* An operation that waits for a call, in the operation's own `request`. */
typedef struct {
    iocp_request packet;
    rouse_link link;
    bool is_cancelled;
} call_waiter;

/* Has the waiter's packet come to its back end when the running call ends. */
void rouse_call_notify(background_call *call, call_waiter *waiter);

/* Posts that packet now, or calls it off. */
void rouse_call_wake(call_waiter *waiter);
void rouse_call_forget(call_waiter *waiter);

/* If the system has ended an overlapped call, this waits for the pool's thread to record that. */
void rouse_call_catch_up(background_call *call);

#endif
