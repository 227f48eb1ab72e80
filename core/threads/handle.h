/* The life of a handle: a stream, a listener or a UDP socket. docs/internals.md draws its states.
 *
 * A handle and the wrappers around it, such as a TCP stream under TLS, form one chain. The chain is
 * what has an owner, and what ends: whichever of its handles is closed, they all close, from the
 * outermost inwards. Three things are kept apart:
 *
 * - The owner is the one scheduler whose tasks may use the chain. A chain that has none goes to the
 *   thread whose task next uses it. Any thread may ask for the end, and the owner carries it out.
 * - A hold is the owner's promise to keep the chain. Every call in progress is one. While there is
 *   a hold, the chain does not change owner.
 * - A reference keeps the memory of the whole chain, and any thread may have one. */
#ifndef ROUSE_CORE_THREADS_HANDLE_H
#define ROUSE_CORE_THREADS_HANDLE_H

#include "core/sched/scheduler.h"

typedef struct rouse_handle rouse_handle;

typedef enum {
    HANDLE_OPEN,
    HANDLE_CLOSING, /* new calls are refused, and those in progress have been interrupted */
    HANDLE_CLOSED   /* what it had of the OS is given back; only its memory is left */
} rouse_handle_state;

/* How an end was asked for. The bits of several requests add up. */
enum {
    END_CLOSE = 1,           /* by a close, where an abort has only END_RESET */
    END_RESET = 2,           /* the peer must not see an orderly end */
    END_WHILE_CANCELLED = 4, /* the closer's scope was cancelled */
    END_ALL_AT_ONCE = 8      /* private: a transport was aborted, and does not wait for its turn */
};

/* None of these may wait, and any may be called outside a task. */
typedef struct {
    /* The handle has become HANDLE_CLOSING. This wakes its calls, and says whether to reset it. */
    bool (*interrupt)(rouse_handle *handle, unsigned how);
    /* Once, when no call is in progress on it. The handles beneath are not closed yet. */
    void (*close)(rouse_handle *handle, bool reset);
    /* For the innermost handle: leaves the back end, since another thread may be the next owner. */
    void (*detach)(rouse_handle *handle);
    /* After the close: frees the memory. */
    void (*destroy)(rouse_handle *handle);
} rouse_handle_type;

typedef struct rouse_handle_chain {
    _Atomic(rouse_scheduler *) owner; /* changed only under the lock */

    /* These are the owner's. */
    unsigned holds;
    bool is_closed;              /* every handle of it is */
    rouse_handle *next_to_close; /* the first request for the end sets it */
    rouse_link at_owner;

    /* The user has one reference, through the outermost handle. The chain has one to itself until
       it is closed and has no hold. */
    atomic_uint references;

    os_mutex lock; /* for the rest */
    rouse_handle *outermost;
    atomic_uint end_request; /* 0 until the end is asked for; it may be read without the lock */
    bool user_has_closed;    /* the outermost handle, and so has given up the reference */
    atomic_bool *close_flag; /* set at that close, for rouse_explore; or NULL */
    bool mail_is_posted;
    rouse_mail mail; /* takes the request for the end to the owner */
} rouse_handle_chain;

struct rouse_handle {
    rouse_handle_chain *chain;
    rouse_handle_state state; /* this and the next two are the owner's */
    unsigned calls;
    bool resets;
    const rouse_handle_type *type;
    rouse_handle *inner;          /* the one that it wraps, or NULL */
    rouse_handle_chain own_chain; /* used only in the innermost handle */
};

static inline rouse_handle *rouse_handle_innermost(const rouse_handle *handle) {
    return ROUSE_CONTAINER(handle->chain, rouse_handle, own_chain);
}

/* Both are for zeroed memory. A new chain belongs to the calling thread's scheduler, if any. */
void rouse_handle_init(rouse_handle *handle, const rouse_handle_type *type);

/* Makes `wrapper` the outermost handle of the chain, from any thread. It takes the user's reference
   over from `inner`. It gives ROUSE_EMISUSE, and does nothing, if `inner` has a wrapper already. */
int rouse_handle_wrap(rouse_handle *wrapper, const rouse_handle_type *type, rouse_handle *inner,
                      const char *call);

/* Using a handle. */

static inline bool rouse_handle_is_ours(const rouse_handle *handle) {
    rouse_scheduler *owner = atomic_load_explicit(&handle->chain->owner, memory_order_relaxed);
    return owner && owner == rouse_here;
}

/* The slow half of the next two. */
int rouse_handle_take_ownership(rouse_handle *handle, const char *call, bool can_wait);

/* For a call that neither waits nor reads the mail. 0 if the calling task's thread now owns the
   chain. Else ROUSE_EMISUSE, or ROUSE_ECLOSED if it has ended elsewhere, with a detail. */
static inline int rouse_handle_claim(rouse_handle *handle, const char *call) {
    if (rouse_handle_is_ours(handle) && rouse_here->current) return 0;
    return rouse_handle_take_ownership(handle, call, false);
}

/* Begins a call that can wait. It fails as the claim does, but ROUSE_ECANCELED goes before
   ROUSE_ECLOSED. After 0 the handle is not closed or freed until rouse_handle_leave. Check the
   scope and the state only then, since a check reads the mail, which may bring the end. */
static inline int rouse_handle_enter(rouse_handle *handle, const char *call) {
    if (!rouse_handle_is_ours(handle) || !rouse_here->current) {
        int status = rouse_handle_take_ownership(handle, call, true);
        if (status) return status;
    }
    handle->calls++;
    handle->chain->holds++;
    return 0;
}

/* The slow half of the next. */
void rouse_handle_leave_ending(rouse_handle *handle);

/* Ends the call. It may close the handle and free the chain. */
static inline void rouse_handle_leave(rouse_handle *handle) {
    assert(rouse_handle_is_ours(handle) && handle->calls && handle->chain->holds);
    handle->calls--;
    if (handle->state == HANDLE_OPEN)
        handle->chain->holds--;
    else
        rouse_handle_leave_ending(handle);
}

/* For a call that is made of other calls, such as a copy. Until it lets go, a close leaves the
   memory, so that the next of those gives ROUSE_ECLOSED. It fails only with ROUSE_EMISUSE. */
int rouse_handle_hold(rouse_handle *handle, const char *call);
void rouse_handle_let_go(rouse_handle *handle);

/* Leaves the chain without an owner. ROUSE_EBUSY if it has a hold. */
int rouse_handle_hand_over(rouse_handle *handle, const char *call);

/* Does the same for all that a scheduler owns, once its tasks have ended. */
void rouse_handles_hand_over_all(rouse_scheduler *scheduler);

/* Ending a handle. These work from any thread, in a run or not, and never wait. */

/* Ends the chain, at once or by mail. With END_CLOSE on the outermost handle, the user gives up
   the reference too. */
void rouse_handle_end(rouse_handle *handle, unsigned how);

/* For code that lends a handle to the user's and has to end it afterwards, as rouse_serve does.
   Taking it back gives the outermost handle, for the caller to close, or NULL if the user has
   closed any of them. The pointer that was lent is then no longer the caller's to use. */
void rouse_handle_lend(rouse_handle *handle);
rouse_handle *rouse_handle_take_back(rouse_handle *handle);

/* The number of the thread that owns the chain. The caller's, if no thread of its run does. */
size_t rouse_handle_thread(rouse_handle *handle);

#endif
