/* A remote child is one that runs on another thread, its host, than its scope does, its home.
 *
 * On the host it lives in a scope of its own, of the kind SCOPE_REMOTE, which mirrors the home.
 * News of a cancel, a deadline or a stop goes to the host by mail, and the child's outcome comes
 * back by mail. So the tree needs no lock, and a run with one thread pays nothing.
 * bypass.h brings the news sooner when the home is busy. */
#ifndef ROUSE_CORE_SCOPE_REMOTE_CHILD_H
#define ROUSE_CORE_SCOPE_REMOTE_CHILD_H

#include "core/scope/scope.h"

struct rouse_remote_child {
    rouse_scope scope; /* the host's until the child has ended, and then the home's to read */
    rouse_scope *home;
    rouse_task *task;
    /* The child's stack comes from the spawner's pool and stays in the host's. This one goes home
       in exchange, or the spawner would have to map a new stack for every child. It may be NULL. */
    rouse_task *spare_task;
    rouse_link at_home, at_host;
    rouse_mail trip; /* from the spawner to the home, on to the host, and at the end back home */
    bool ended;      /* only the host uses it */

    rouse_request news;
    _Atomic(int64_t) home_deadline_ns;
    atomic_int references; /* the home's, and one for news that is in the mail */

    rouse_scope *early_target; /* see rouse_remote_child_cancel_early */
    rouse_cause early_cause;
    rouse_scope *bypass_target; /* these two are set once, before NEWS_CANCEL_ASKED is sent */
    rouse_cause bypass_cause;

    os_mutex name_lock; /* the home reads the name when it reports stragglers */
    char name[ROUSE_NAME_SIZE];
};

enum {
    NEWS_CANCEL = 1,
    NEWS_DEADLINE = 2,
    NEWS_STOP = 4,
    /* These come by the bypass, so the home may not know yet. */
    NEWS_CANCEL_ASKED = 8,
    NEWS_DEADLINE_ASKED = 16
};

/* `name` may be NULL. */
int rouse_remote_child_spawn(rouse_scope *home, rouse_scheduler *host, const char *name,
                             rouse_task_fn fn, void *arg);

/* Sends the news to each remote child of `home`. */
void rouse_remote_children_notify(rouse_scope *home, unsigned news);

/* From any thread, for as long as the child has not come home. */
void rouse_remote_child_notify(rouse_remote_child *remote, unsigned news);

/* On the host: takes the deadline that the scopes around the child have been asked to have. */
void rouse_remote_child_update_deadline(rouse_remote_child *remote);

/* The same when the child's deadline has come, and true, if that one is still in the future. */
bool rouse_remote_child_extend(rouse_remote_child *remote);

/* The child has ended. */
void rouse_remote_child_report_home(rouse_remote_child *remote);

/* A task inside the remote child has cancelled `target`, a scope further out. That cancel goes by
   mail to the target's thread and only then comes back as news, yet the task's very next call must
   see it. So if it is going to reach the child, this cancels the child now. */
void rouse_remote_child_cancel_early(rouse_remote_child *remote, rouse_scope *target,
                                     rouse_cause cause);

/* As rouse_scope_unshielded_parent, but it goes on to other threads. A task may read the parent,
   remote, token and kind of any scope around it, since those do not change while the task lives. */
static inline rouse_scope *rouse_scope_unshielded_parent_anywhere(const rouse_scope *scope) {
    return scope->kind == SCOPE_REMOTE ? scope->remote->home : rouse_scope_unshielded_parent(scope);
}

void rouse_remote_child_rename(rouse_remote_child *remote, const char *name);
/* The child as its home knows it, with no need to ask the host. The node borrows `name`. */
rouse_node rouse_remote_child_describe(rouse_remote_child *remote, size_t depth, int64_t now_ns,
                                       char name[ROUSE_NAME_SIZE]);

#endif
