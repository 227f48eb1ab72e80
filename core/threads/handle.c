#include "core/threads/handle.h"

#include "core/base/detail.h"
#include "core/sched/simulation.h"
#include "core/scope/wait.h"

static void lock(rouse_handle_chain *chain) {
    rouse_os_mutex_lock(&chain->lock);
}

static void unlock(rouse_handle_chain *chain) {
    rouse_os_mutex_unlock(&chain->lock);
}

/* References. */

static void retain(rouse_handle_chain *chain) {
    atomic_fetch_add_explicit(&chain->references, 1, memory_order_relaxed);
}

/* A wrapper that was made after the end had been asked for took no part in it, and closes only now.
   Its close is the user's code, and may call rouse_abort on a handle beneath. The extra reference
   keeps that call from freeing the chain a second time. */
static void close_late_wrappers(rouse_handle_chain *chain) {
    retain(chain);
    for (rouse_handle *handle = chain->outermost; handle->state != HANDLE_CLOSED;
         handle = handle->inner) {
        handle->state = HANDLE_CLOSED;
        handle->type->close(handle, true);
    }
}

static void release(rouse_handle_chain *chain, unsigned count) {
    if (atomic_fetch_sub(&chain->references, count) != count) return;
    assert(chain->is_closed && !chain->holds && !atomic_load(&chain->owner));
    close_late_wrappers(chain);
    rouse_os_mutex_destroy(&chain->lock);
    for (rouse_handle *handle = chain->outermost, *inner; handle; handle = inner) {
        inner = handle->inner;
        handle->type->destroy(handle);
    }
}

/* Owners. Call both with the lock held, unless no other thread knows of the chain yet. */

static void become_owner(rouse_handle_chain *chain) {
    rouse_list_append(&rouse_here->handles, &chain->at_owner);
    atomic_store_explicit(&chain->owner, rouse_here, memory_order_relaxed);
}

static void cease_to_own(rouse_handle_chain *chain) {
    rouse_list_remove(&chain->at_owner);
    atomic_store_explicit(&chain->owner, NULL, memory_order_relaxed);
}

/* Carrying the end out. This is the owner's work, or if there is none the first requester's. */

/* A closed chain needs no owner, so from here on any thread can free it. */
static void drop_hold(rouse_handle_chain *chain) {
    if (--chain->holds || !chain->is_closed) return;
    lock(chain);
    cease_to_own(chain);
    unlock(chain);
    release(chain, 1);
}

static void begin_closing(rouse_handle *handle, unsigned how) {
    if (handle->state != HANDLE_OPEN) return;
    handle->state = HANDLE_CLOSING;
    handle->resets = handle->type->interrupt(handle, how);
}

/* A handle closes only when its last call has left, since until then the OS may hold that call's
   buffer. The one beneath stays open till then, so that a wrapper can send its last words. */
static void close_what_is_idle(rouse_handle_chain *chain) {
    assert(chain->holds);
    for (rouse_handle *handle;
         (handle = chain->next_to_close) && handle->state == HANDLE_CLOSING && !handle->calls;) {
        bool resets = handle->resets || (atomic_load(&chain->end_request) & END_RESET);
        handle->state = HANDLE_CLOSED;
        handle->type->close(handle, resets);
        chain->next_to_close = handle->inner;
        chain->is_closed = !handle->inner;
        if (handle->inner) begin_closing(handle->inner, resets ? END_RESET : END_CLOSE);
    }
}

/* It does no harm to call this again, even from inside a close. */
static void carry_out_end(rouse_handle_chain *chain) {
    unsigned how = atomic_load(&chain->end_request);
    assert(how);
    chain->holds++;
    for (rouse_handle *handle = chain->next_to_close; handle; handle = handle->inner) {
        begin_closing(handle, how);
        if (!(how & END_ALL_AT_ONCE)) break;
    }
    close_what_is_idle(chain);
    drop_hold(chain);
}

void rouse_handle_leave_ending(rouse_handle *handle) {
    close_what_is_idle(handle->chain);
    drop_hold(handle->chain);
}

/* The owner may have carried the end out since this was posted, and then it is the owner no more.
 */
static void deliver_end(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_handle_chain *chain = ROUSE_CONTAINER(mail, rouse_handle_chain, mail);
    lock(chain);
    chain->mail_is_posted = false;
    bool is_owner = atomic_load(&chain->owner) == scheduler;
    unlock(chain);
    if (is_owner) carry_out_end(chain);
    release(chain, 1);
}

/* Asking for the end. */

/* Records the request, and returns true if the caller has to carry it out.

   The lock is what makes this safe from any thread. A task that takes a chain with no owner does
   that under the lock, so it comes either before, and gets the mail, or after, and is refused. And
   a run gives up its chains under the lock before it frees its mailboxes. */
static bool request_end_locked(rouse_handle_chain *chain, unsigned how) {
    unsigned earlier = atomic_load(&chain->end_request);
    if (!earlier) chain->next_to_close = chain->outermost;
    atomic_store(&chain->end_request, earlier | how);

    rouse_scheduler *owner = atomic_load(&chain->owner);
    if (!owner) {
        /* As the owner, a wrapper's close can still make calls on its transport. */
        if (!earlier && rouse_here) become_owner(chain);
        return !earlier;
    }
    if (owner == rouse_here) return true;
    bool is_news = !earlier || (how & ~earlier & END_ALL_AT_ONCE);
    if (is_news && !chain->mail_is_posted) {
        chain->mail_is_posted = true;
        retain(chain);
        rouse_mail_post(owner, &chain->mail);
    }
    return false;
}

void rouse_handle_end(rouse_handle *handle, unsigned how) {
    assert(how & (END_CLOSE | END_RESET));
    rouse_handle_chain *chain = handle->chain;
    /* An abort wakes a task on another thread, which may close the stream before this returns. */
    retain(chain);
    lock(chain);
    bool is_outermost = handle == chain->outermost;
    bool gives_up = is_outermost && (how & END_CLOSE) && !chain->user_has_closed;
    if (gives_up) chain->user_has_closed = true;
    if (gives_up && chain->close_flag) *chain->close_flag = true;
    if (!is_outermost && (how & END_RESET)) how |= END_ALL_AT_ONCE;
    bool must_carry_out = request_end_locked(chain, how);
    unlock(chain);
    if (must_carry_out) carry_out_end(chain);
    release(chain, gives_up ? 2 : 1);
}

void rouse_handle_lend(rouse_handle *handle) {
    retain(handle->chain);
}

rouse_handle *rouse_handle_take_back(rouse_handle *handle) {
    rouse_handle_chain *chain = handle->chain;
    lock(chain);
    rouse_handle *outermost = chain->user_has_closed ? NULL : chain->outermost;
    unlock(chain);
    /* If the user has closed only a handle beneath, the chain is ending but has yet to be freed. */
    if (outermost && (atomic_load(&chain->end_request) & END_CLOSE)) {
        rouse_handle_end(outermost, END_CLOSE);
        outermost = NULL;
    }
    release(chain, 1);
    return outermost;
}

/* Making a chain. */

void rouse_handle_init(rouse_handle *handle, const rouse_handle_type *type) {
    rouse_handle_chain *chain = handle->chain = &handle->own_chain;
    handle->type = type;
    chain->outermost = handle;
    chain->mail.deliver = deliver_end;
    atomic_init(&chain->references, 2);
    rouse_os_mutex_init(&chain->lock);
    rouse_list_init(&chain->at_owner);
    if (!rouse_here) return;
    become_owner(chain);
    rouse_observer *observer = rouse_here->simulation ? rouse_here->simulation->observer : NULL;
    if (observer) chain->close_flag = observer->on_handle(observer, chain);
}

int rouse_handle_wrap(rouse_handle *wrapper, const rouse_handle_type *type, rouse_handle *inner,
                      const char *call) {
    rouse_handle_chain *chain = inner->chain;
    lock(chain);
    bool is_free = inner == chain->outermost && !chain->user_has_closed;
    if (is_free) {
        wrapper->chain = chain;
        wrapper->type = type;
        wrapper->inner = inner;
        wrapper->state = atomic_load(&chain->end_request) ? HANDLE_CLOSING : HANDLE_OPEN;
        chain->outermost = wrapper;
    }
    unlock(chain);
    if (is_free) return 0;
    return rouse_fail(ROUSE_EMISUSE, "%s: the transport is closed, or has a wrapper already", call);
}

/* Taking, holding and handing over. */

int rouse_handle_take_ownership(rouse_handle *handle, const char *call, bool can_wait) {
    if (!rouse_current_task()) return rouse_fail_outside(call);
    rouse_handle_chain *chain = handle->chain;
    lock(chain);
    bool has_ended = atomic_load(&chain->end_request) != 0;
    bool takes = !has_ended && !atomic_load(&chain->owner);
    if (takes) become_owner(chain);
    unlock(chain);
    if (takes) return 0;
    if (!has_ended)
        return rouse_fail(ROUSE_EMISUSE,
                          "%s: it belongs to another thread (a stream can change threads through "
                          "rouse_stream_hand_over)",
                          call);
    int status = can_wait ? rouse_call_begin(call) : 0;
    return status ? status
                  : rouse_fail(ROUSE_ECLOSED, "%s: %s", call, rouse_strerror(ROUSE_ECLOSED));
}

/* A chain that has ended elsewhere can never become this thread's, so there a reference does the
   work of the hold, and rouse_handle_let_go can tell which of the two was taken. */
int rouse_handle_hold(rouse_handle *handle, const char *call) {
    int status = rouse_handle_claim(handle, call);
    if (status == ROUSE_EMISUSE) return status;
    if (status)
        retain(handle->chain);
    else
        handle->chain->holds++;
    return 0;
}

void rouse_handle_let_go(rouse_handle *handle) {
    if (rouse_handle_is_ours(handle))
        drop_hold(handle->chain);
    else
        release(handle->chain, 1);
}

/* A request for the end may be in the mail. It is carried out here and now, since the mail would
   find that this thread is not the owner any more. */
static void give_up_ownership(rouse_handle_chain *chain) {
    ROUSE_ASSERT_OWN_THREAD(atomic_load(&chain->owner));
    assert(!chain->holds);
    retain(chain); /* once it has no owner, another thread may close it and try to free it */
    rouse_handle *innermost = ROUSE_CONTAINER(chain, rouse_handle, own_chain);
    if (!atomic_load(&chain->end_request)) innermost->type->detach(innermost);
    lock(chain);
    bool is_ending = atomic_load(&chain->end_request) != 0;
    if (!is_ending) cease_to_own(chain);
    unlock(chain);
    if (is_ending) carry_out_end(chain);
    release(chain, 1);
}

int rouse_handle_hand_over(rouse_handle *handle, const char *call) {
    int status = rouse_handle_claim(handle, call);
    if (status) return status == ROUSE_ECLOSED ? 0 : status;
    if (handle->chain->holds)
        return rouse_fail(ROUSE_EBUSY, "%s: a call is in progress on the stream", call);
    give_up_ownership(handle->chain);
    return 0;
}

void rouse_handles_hand_over_all(rouse_scheduler *scheduler) {
    while (!rouse_list_is_empty(&scheduler->handles))
        give_up_ownership(ROUSE_CONTAINER(scheduler->handles.next, rouse_handle_chain, at_owner));
}

size_t rouse_handle_thread(rouse_handle *handle) {
    lock(handle->chain);
    const rouse_scheduler *owner = atomic_load(&handle->chain->owner);
    size_t thread = owner && owner->group == rouse_here->group ? owner->index : rouse_here->index;
    unlock(handle->chain);
    return thread;
}
