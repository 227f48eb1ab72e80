/* The dump from outside. It is wanted most when a task holds its thread, and that thread then reads
 * no mail. So each thread is asked by itself, and the dump goes on without those that are silent.
 */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/run/glance.h"
#include "core/run/print.h"
#include "core/run/roster.h"
#include "core/run/snapshot.h"

typedef struct inquiry inquiry;

/* A run does not end before it has read its mail, and reading this takes the inquiry's lock. So for
   whoever holds that lock, the scheduler of an unanswered question is still there. */
typedef struct {
    rouse_mail mail;
    inquiry *inquiry;
    rouse_scheduler *scheduler; /* NULL once it has answered */
    bool silent;                /* it had not when the patience ran out */
    rouse_glance glance;        /* if silent */
} question;

/* All that is asked of one run. It is freed by the last of the caller and the threads. */
struct inquiry {
    inquiry *next;
    os_mutex lock;
    os_condition answered;
    rouse_snapshot *snapshot; /* NULL once the caller has taken it */
    size_t unanswered, count;
    bool abandoned;
    question questions[];
};

typedef struct {
    inquiry *first, **end;
    bool out_of_memory;
} inquiries;

static void unlock_and_maybe_free(inquiry *self) {
    bool last = self->abandoned && !self->unanswered;
    rouse_os_mutex_unlock(&self->lock);
    if (!last) return;
    rouse_os_condition_destroy(&self->answered);
    rouse_os_mutex_destroy(&self->lock);
    free(self);
}

static void lock_and_answer(question *asked) {
    inquiry *self = asked->inquiry;
    rouse_os_mutex_lock(&self->lock);
    if (self->snapshot) rouse_snapshot_add_thread(self->snapshot, asked->scheduler);
    asked->scheduler = NULL;
    if (!--self->unanswered) rouse_os_condition_wake_one(&self->answered);
}

static void deliver_question(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    question *asked = ROUSE_CONTAINER(mail, question, mail);
    lock_and_answer(asked);
    unlock_and_maybe_free(asked->inquiry);
}

static void ask(rouse_runtime *runtime, void *arg) {
    inquiries *all = arg;
    size_t count = runtime->group.count;
    inquiry *self = calloc(1, sizeof *self + count * sizeof *self->questions);
    if (!self || !(self->snapshot = rouse_snapshot_create())) {
        free(self);
        all->out_of_memory = true;
        return;
    }
    rouse_os_mutex_init(&self->lock);
    rouse_os_condition_init(&self->answered);
    self->unanswered = self->count = count;
    *all->end = self;
    all->end = &self->next;
    for (size_t index = 0; index < count; index++) {
        rouse_scheduler *scheduler = &runtime->group.schedulers[index];
        question *asked = &self->questions[index];
        *asked =
            (question){.mail.deliver = deliver_question, .inquiry = self, .scheduler = scheduler};
        /* The host of a guest would wait for itself. Between two turns it can simply look. */
        if (!index && runtime->host_thread == rouse_this_thread()) {
            lock_and_answer(asked);
            rouse_os_mutex_unlock(&self->lock);
        } else {
            rouse_mail_post(scheduler, &asked->mail);
        }
    }
}

/* Takes the snapshot, so that a late answer adds nothing to it. */
static rouse_snapshot *await_answers(inquiry *self, int64_t until_ns) {
    rouse_os_mutex_lock(&self->lock);
    for (uint32_t ms; self->unanswered && (ms = rouse_os_timeout_ms(until_ns));)
        rouse_os_condition_wait_for(&self->answered, &self->lock, ms);
    rouse_snapshot *snapshot = self->snapshot;
    self->snapshot = NULL;
    for (question *asked = self->questions; asked < self->questions + self->count; asked++) {
        asked->silent = asked->scheduler != NULL;
        if (!asked->silent) continue;
        asked->glance = rouse_glance_at(asked->scheduler);
        rouse_snapshot_miss_thread(snapshot);
    }
    rouse_os_mutex_unlock(&self->lock);
    return snapshot;
}

static int blame(size_t thread, const rouse_glance *glance) {
    if (glance->task && *glance->name)
        return rouse_fail(ROUSE_EDEADLINE, "rouse_dump_all: thread %zu is held by the task \"%s\"",
                          thread, glance->name);
    return rouse_fail(ROUSE_EDEADLINE, "rouse_dump_all: thread %zu %s", thread,
                      glance->task ? "is held by a task with no name" : "did not answer");
}

/* Returns the status, and gives up the inquiry. */
static int conclude(inquiry *self, int64_t until_ns, rouse_node_fn visit, void *arg) {
    rouse_snapshot *snapshot = await_answers(self, until_ns);
    int64_t now_ns = rouse_os_now_ns();
    bool copied = rouse_snapshot_visit(snapshot, visit, arg);
    rouse_snapshot_free(snapshot);
    int status = 0;
    for (size_t index = 0; index < self->count; index++) {
        const rouse_glance *glance = &self->questions[index].glance;
        if (!self->questions[index].silent) continue;
        rouse_node node = rouse_glance_describe(glance, index, now_ns - glance->turn_start_ns);
        if (glance->task) visit(&node, arg);
        status = blame(index, glance);
    }
    rouse_os_mutex_lock(&self->lock);
    self->abandoned = true;
    unlock_and_maybe_free(self);
    return copied ? status : ROUSE_ENOMEM;
}

int rouse_dump_all(rouse_node_fn visit, void *arg, rouse_duration patience) {
    if (rouse_here)
        return rouse_fail(ROUSE_EMISUSE, "rouse_dump_all: called inside a task; use rouse_dump");
    if (patience < 0) return rouse_fail(ROUSE_EINVAL, "rouse_dump_all: patience is negative");
    int64_t until_ns = rouse_add_time(rouse_os_now_ns(), patience);
    inquiries all = {.end = &all.first};
    rouse_roster_visit(ask, &all);
    int status = 0;
    for (inquiry *self = all.first, *next; self; self = next) {
        next = self->next;
        int outcome = conclude(self, until_ns, visit ? visit : rouse_print_visited, arg);
        all.out_of_memory |= outcome == ROUSE_ENOMEM;
        if (outcome) status = outcome;
    }
    if (!all.out_of_memory) return status;
    return rouse_fail(ROUSE_ENOMEM, "rouse_dump_all: no memory for a copy of the tree");
}
