/* A select gives its arms a random order, and chooses the first in that order that is ready. So all
 * ready arms have the same chance, however many others lie between them in the array.
 *
 * It goes in rounds. A round first tries the arms at once. If none goes, it puts an entry in every
 * queue and parks. It holds one lock at a time, so an arm may turn ready meanwhile: then it calls
 * the wait off and tries the arms again. */
#include "core/sync/select.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/base/random.h"
#include "core/scope/scope.h"
#include "core/scope/wait.h"
#include "core/sync/channel.h"
#include "rouse/race.h"

enum { ARM_OFF, ARM_SEND, ARM_RECEIVE, ARM_EVENT, ARM_WAIT };
enum { STACK_SLOTS = 8 };

typedef struct selection selection;

typedef struct {
    queue_entry entry; /* its exchange is NULL unless the arm has one */
    selection *owner;
    const rouse_arm_keeper *keeper; /* if it holds the object of a wait arm */
} arm_slot;

struct selection {
    const rouse_arm *arms;
    size_t count, chosen;
    uint64_t seed; /* of the random order */
    size_t start;  /* the first arm in that order */
    bool has_wait_arm;
    arm_slot *slots;
    exchange_waiter waiting;
    bool parked;
    size_t returned; /* the first in the order of the wait arms that have returned */
    int returned_status;
    char returned_detail[ROUSE_DETAIL_SIZE];
};

rouse_arm rouse_arm_send(rouse_channel *channel, const void *item) {
    return (rouse_arm){.kind = ARM_SEND, .object = channel, .item = (void *)item};
}

rouse_arm rouse_arm_recv(rouse_channel *channel, void *item) {
    return (rouse_arm){.kind = ARM_RECEIVE, .object = channel, .item = item};
}

rouse_arm rouse_arm_event(rouse_event *event) {
    return (rouse_arm){.kind = ARM_EVENT, .object = event};
}

rouse_arm rouse_arm_wait_on(rouse_task_fn wait, void *object, const rouse_arm_keeper *keeper) {
    return (rouse_arm){.kind = ARM_WAIT, .object = object, .item = (void *)keeper, .wait = wait};
}

rouse_arm rouse_arm_wait(rouse_task_fn wait, void *arg) {
    return rouse_arm_wait_on(wait, arg, NULL);
}

rouse_arm rouse_arm_off(void) {
    return (rouse_arm){.kind = ARM_OFF};
}

static rouse_exchange *exchange_of(const rouse_arm *arm) {
    return arm->kind == ARM_OFF || arm->kind == ARM_WAIT ? NULL : arm->object;
}

static exchange_side side_of(const rouse_arm *arm) {
    return arm->kind == ARM_SEND ? EXCHANGE_SEND : EXCHANGE_RECEIVE;
}

static int check_arm(const rouse_arm *arm) {
    switch (arm->kind) {
    case ARM_OFF: return 0;
    case ARM_SEND: return rouse_channel_check(arm->object, arm->item, "rouse_arm_send");
    case ARM_RECEIVE: return rouse_channel_check(arm->object, arm->item, "rouse_arm_recv");
    case ARM_EVENT: return arm->object ? 0 : rouse_fail(ROUSE_EINVAL, "its event is NULL");
    case ARM_WAIT: return arm->wait ? 0 : rouse_fail(ROUSE_EINVAL, "its function is NULL");
    default: return rouse_fail(ROUSE_EINVAL, "no rouse_arm_ function made it");
    }
}

static int prepare(selection *self, const rouse_arm *arms, size_t count, size_t *chosen,
                   const char *call) {
    self->arms = arms;
    self->count = count;
    self->chosen = self->returned = ROUSE_NO_ARM;
    self->has_wait_arm = self->parked = false;
    if (chosen) *chosen = ROUSE_NO_ARM;
    if (!chosen || !arms) return rouse_fail_null(call, arms ? "chosen" : "arms");
    bool any_on = false;
    for (size_t i = 0; i < count; i++) {
        if (check_arm(&arms[i]))
            return rouse_fail(ROUSE_EINVAL, "%s: arm %zu: %s", call, i, rouse_error_detail());
        any_on |= arms[i].kind != ARM_OFF;
        self->has_wait_arm |= arms[i].kind == ARM_WAIT;
    }
    return any_on ? 0 : rouse_fail(ROUSE_EINVAL, "%s: no arm is on", call);
}

static size_t arm_at(const selection *self, size_t turn) {
    size_t index = self->start + turn;
    return index < self->count ? index : index - self->count;
}

/* An arm's place in the random order, the lowest first. It is worked out and not stored, so that
   shuffling any number of arms takes no memory. ROUSE_NO_ARM comes after them all. */
static uint64_t rank_of(const selection *self, size_t index) {
    uint64_t state = self->seed + index;
    return index == ROUSE_NO_ARM ? UINT64_MAX : rouse_random_next(&state) >> 1;
}

static int attempt_arm(selection *self, size_t index) {
    const rouse_arm *arm = &self->arms[index];
    int status = rouse_exchange_attempt(exchange_of(arm), side_of(arm), arm->item);
    if (status != ROUSE_EAGAIN) self->chosen = index;
    return status;
}

/* Does the first ready channel or event arm of those that come before the arm `last`. It has to
   look again only if another thread takes what it has just seen. */
static int attempt_arms_before(selection *self, size_t last) {
    for (;;) {
        size_t best = last;
        uint64_t best_rank = rank_of(self, last);
        for (size_t index = 0; index < self->count; index++) {
            const rouse_arm *arm = &self->arms[index];
            uint64_t rank = rank_of(self, index);
            if (rank >= best_rank || !exchange_of(arm)) continue;
            if (!rouse_exchange_looks_ready(exchange_of(arm), side_of(arm))) continue;
            best = index;
            best_rank = rank;
        }
        if (best == last) return ROUSE_EAGAIN;
        int status = attempt_arm(self, best);
        if (status != ROUSE_EAGAIN) return status;
    }
}

/* A wait arm has to be run before we know whether it is ready, so this goes no further than the
   first of those. Otherwise a channel that is always ready would starve it. */
static int shuffle_and_attempt(selection *self) {
    self->seed = rouse_random_next(&rouse_here->random_state);
    size_t first_wait = ROUSE_NO_ARM;
    uint64_t least = UINT64_MAX;
    self->start = 0;
    for (size_t index = 0; index < self->count; index++) {
        if (self->arms[index].kind == ARM_OFF) continue;
        uint64_t rank = rank_of(self, index);
        if (self->arms[index].kind == ARM_WAIT && rank < rank_of(self, first_wait))
            first_wait = index;
        if (rank >= least) continue;
        least = rank;
        self->start = index;
    }
    if (self->start == first_wait) return ROUSE_EAGAIN;
    int status = attempt_arm(self, self->start);
    return status == ROUSE_EAGAIN ? attempt_arms_before(self, first_wait) : status;
}

static int park_in_queues(selection *self) {
    rouse_exchange_waiter_init(&self->waiting, "rouse_select");
    size_t joined = 0;
    for (; joined < self->count; joined++) {
        queue_entry *entry = &self->slots[arm_at(self, joined)].entry;
        if (entry->exchange && !rouse_queue_entry_join(entry)) break;
    }
    self->parked = joined == self->count || !rouse_exchange_waiter_call_off(&self->waiting);
    int status = self->parked ? rouse_park(&self->waiting.waiter) : ROUSE_EAGAIN;
    self->parked = false;
    for (size_t turn = 0; turn < joined; turn++) {
        queue_entry *entry = &self->slots[arm_at(self, turn)].entry;
        if (atomic_load(&self->waiting.winner) == entry) self->chosen = arm_at(self, turn);
        if (entry->exchange) rouse_queue_entry_leave(entry);
    }
    return status;
}

/* Whether a wait arm that has just returned takes the place of the one that is known, if any. Once
   the arms are cancelled, a user's function may return only because of that, while a success of one
   of the library's own waits still means that it was ready. */
static bool is_better(const arm_slot *slot, size_t index, int status) {
    const selection *self = slot->owner;
    if (rank_of(self, index) > rank_of(self, self->returned)) return false;
    if (!rouse_is_cancelled()) return true;
    return self->returned == ROUSE_NO_ARM ? status != ROUSE_ECANCELED : slot->keeper && !status;
}

static int run_wait_arm(void *arg) {
    arm_slot *slot = arg;
    selection *self = slot->owner;
    size_t index = (size_t)(slot - self->slots);
    int status = self->arms[index].wait(self->arms[index].object);
    if (!is_better(slot, index, status)) return 0;
    self->returned = index;
    self->returned_status = status;
    rouse_copy_text(self->returned_detail, sizeof self->returned_detail, rouse_error_detail());
    if (self->parked && rouse_exchange_waiter_call_off(&self->waiting))
        rouse_wake(&self->waiting.waiter, ROUSE_EAGAIN);
    return 0;
}

/* The wait arms run before the select parks, and one that succeeds in spite of the cancel still
   counts. IOCP needs that: even for a stream that is ready it answers only through its queue. */
static int park_beside_wait_arms(selection *self) {
    rouse_scope *scope;
    int status = rouse_race_open(&scope, rouse_never());
    if (status) return status;
    for (size_t turn = 0; turn < self->count && !status; turn++) {
        size_t index = arm_at(self, turn);
        if (self->arms[index].kind == ARM_WAIT)
            status = rouse_spawn_named(scope, "select arm", run_wait_arm, &self->slots[index]);
    }
    if (!status) status = rouse_yield();
    if (!status) status = self->returned == ROUSE_NO_ARM ? park_in_queues(self) : ROUSE_EAGAIN;
    rouse_scope_cancel(scope);
    return rouse_race_close(scope, status);
}

/* Once the wait arms have been run: the one that returned, unless a ready arm comes before it. */
static int choose_first_ready(selection *self) {
    int status = attempt_arms_before(self, self->returned);
    if (status != ROUSE_EAGAIN || self->returned == ROUSE_NO_ARM) return status;
    self->chosen = self->returned;
    return rouse_fail(self->returned_status, "%s", self->returned_detail);
}

static int wait_in_rounds(selection *self) {
    int status = ROUSE_EAGAIN;
    while (status == ROUSE_EAGAIN) {
        status = self->has_wait_arm ? park_beside_wait_arms(self) : park_in_queues(self);
        if (status != ROUSE_EAGAIN) break;
        status = choose_first_ready(self);
        if (self->chosen != ROUSE_NO_ARM) break;
    }
    return status;
}

/* Holds every arm's object meanwhile, since its owner may destroy it while the select waits. */
static int wait_for_arms(selection *self) {
    arm_slot stack_slots[STACK_SLOTS];
    size_t count = self->count;
    arm_slot *slots = count <= STACK_SLOTS ? stack_slots : calloc(count, sizeof *slots);
    if (!slots) return rouse_fail(ROUSE_ENOMEM, "rouse_select: out of memory");
    int status = 0;
    for (size_t i = 0; i < count; i++) {
        const rouse_arm *arm = &self->arms[i];
        slots[i].owner = self;
        slots[i].entry = (queue_entry){.waiting = &self->waiting,
                                       .exchange = exchange_of(arm),
                                       .side = side_of(arm),
                                       .item = arm->item};
        if (slots[i].entry.exchange) rouse_exchange_hold(slots[i].entry.exchange);
        const rouse_arm_keeper *keeper = arm->kind == ARM_WAIT ? arm->item : NULL;
        int refusal = keeper ? keeper->hold(arm->object) : 0;
        slots[i].keeper = refusal ? NULL : keeper;
        if (!refusal) continue;
        self->chosen = self->returned = i;
        status = refusal;
    }
    self->slots = slots;
    if (!status) status = wait_in_rounds(self);
    self->slots = NULL;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].entry.exchange) rouse_exchange_release(slots[i].entry.exchange);
        if (slots[i].keeper) slots[i].keeper->release(self->arms[i].object);
    }
    if (slots != stack_slots) free(slots);
    return status;
}

static int conclude(const selection *self, int status, size_t *chosen, const char *call) {
    *chosen = self->chosen;
    if (self->chosen == ROUSE_NO_ARM) return rouse_exchange_explain(status, call);
    if (!status || self->chosen == self->returned) return status;
    return rouse_fail(status, "%s: arm %zu is closed or destroyed", call, self->chosen);
}

int rouse_select(const rouse_arm *arms, size_t count, size_t *chosen) {
    selection self;
    if (prepare(&self, arms, count, chosen, __func__)) return ROUSE_EINVAL;
    int status = rouse_call_begin(__func__);
    if (!status) status = shuffle_and_attempt(&self);
    if (status == ROUSE_EAGAIN) status = wait_for_arms(&self);
    return rouse_call_end(conclude(&self, status, chosen, __func__));
}

/* The library's own wait arms can be asked without waiting. A user's function cannot, since it may
   block or compute. This finds the first ready arm of those in the random order. */
static void try_wait_arms(selection *self, const char *call) {
    for (size_t index = 0; index < self->count; index++) {
        const rouse_arm *arm = &self->arms[index];
        if (arm->kind != ARM_WAIT || rank_of(self, index) > rank_of(self, self->returned)) continue;
        int status = rouse_call_without_waiting(call, arm->wait, arm->object);
        if (status == ROUSE_EAGAIN) continue;
        self->returned = index;
        self->returned_status = status;
        rouse_copy_text(self->returned_detail, sizeof self->returned_detail, rouse_error_detail());
    }
}

int rouse_try_select(const rouse_arm *arms, size_t count, size_t *chosen) {
    selection self;
    if (prepare(&self, arms, count, chosen, __func__)) return ROUSE_EINVAL;
    for (size_t i = 0; self.has_wait_arm && i < count; i++)
        if (arms[i].kind == ARM_WAIT && !arms[i].item)
            return rouse_fail(
                ROUSE_EINVAL,
                "%s: arm %zu: a wait arm needs rouse_select, and a stream arm a stream", __func__,
                i);
    if (!rouse_current_task()) return rouse_fail_outside(__func__);
    int status = shuffle_and_attempt(&self);
    if (status == ROUSE_EAGAIN && self.has_wait_arm) {
        try_wait_arms(&self, __func__);
        status = choose_first_ready(&self);
    }
    return conclude(&self, status, chosen, __func__);
}
