/* Sleeps, scopes, channels, selects and locks. */
#include "trial.h"

enum { ITEM = 7, EARLIER_ITEM = 3 };

static int call_sleep(trial *self) {
    return rouse_sleep(self->will_complete ? ROUSE_MS(1) : TEST_LONG);
}

static void outlast_sleep(trial *self) {
    (void)self;
    test_block_thread(ROUSE_MS(1));
}

static int call_yield(trial *self) {
    (void)self;
    return rouse_yield();
}

static int call_checkpoint(trial *self) {
    (void)self;
    return rouse_checkpoint();
}

static int spawn_waiter(rouse_scope *scope, void *self) {
    return rouse_spawn(scope, trial_wait_for_event, self);
}

static int call_scope_close(trial *self) {
    rouse_scope *scope = test_scope();
    return rouse_scope_close(scope, spawn_waiter(scope, self));
}

static int call_scope_close_across(trial *self) {
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, trial_wait_for_event, self);
    return rouse_scope_close(scope, 0);
}

static int call_scope_close_report(trial *self) {
    rouse_scope *scope = test_scope();
    rouse_report report;
    int status = rouse_scope_close_report(scope, spawn_waiter(scope, self), &report);
    EXPECT_EQ(report.cut_short, status != 0);
    rouse_report_free(&report);
    return status;
}

static int call_race_close(trial *self) {
    rouse_scope *scope;
    REQUIRE_OK(rouse_race_open(&scope, rouse_never()));
    return rouse_race_close(scope, trial_wait_for_event(self));
}

static int call_scope_run(trial *self) {
    return rouse_scope_run(spawn_waiter, self, rouse_never(), NULL);
}

static int call_wait_for_stop(trial *self) {
    (void)self;
    return rouse_wait_for_stop();
}

static void ask_to_stop(trial *self) {
    rouse_scope_stop(self->helpers, TEST_LONG);
}

static int call_event_wait(trial *self) {
    return rouse_event_wait(self->event);
}

static void destroy_event(trial *self) {
    rouse_event_destroy(self->event);
    self->event = NULL;
}

static void make_empty_channel(trial *self) {
    self->channel = test_channel(1);
    self->event = test_event();
}

static void make_full_channel(trial *self) {
    make_empty_channel(self);
    EXPECT_OK(test_put(self->channel, EARLIER_ITEM));
}

static void make_rendezvous(trial *self) {
    self->channel = test_channel(0);
}

static void close_channel(trial *self) {
    rouse_channel_close(self->channel);
}

static void destroy_channel(trial *self) {
    rouse_channel_destroy(self->channel);
    self->channel = NULL;
}

static void offer_item(trial *self) {
    if (self->channel) self->count = test_put(self->channel, ITEM) == 0;
}

static void take_item(trial *self) {
    if (self->channel) self->count = test_take(self->channel) == ITEM;
}

static void item_was_received_once(trial *self) {
    EXPECT_EQ(self->item, self->status ? 0 : ITEM);
    if (self->channel) EXPECT_EQ((test_take(self->channel) == ITEM) + !self->status, self->count);
}

static void item_was_sent_once(trial *self) {
    if (!self->channel) return;
    for (int item; (item = test_take(self->channel)) > 0;)
        self->count += item == ITEM;
    EXPECT_EQ(self->count, self->status == 0);
}

static int call_recv(trial *self) {
    return rouse_channel_recv(self->channel, &self->item);
}

static int call_send(trial *self) {
    return rouse_channel_send(self->channel, &(int){ITEM});
}

static int select_beside(rouse_arm wanted, rouse_arm other) {
    size_t chosen;
    int status = rouse_select((rouse_arm[]){other, wanted}, 2, &chosen);
    EXPECT_EQ(chosen, status == ROUSE_ECANCELED ? ROUSE_NO_ARM : 1);
    return status;
}

static int select_recv(trial *self) {
    return select_beside(rouse_arm_recv(self->channel, &self->item), rouse_arm_event(self->event));
}

static int select_send(trial *self) {
    return select_beside(rouse_arm_send(self->channel, &(int){ITEM}), rouse_arm_event(self->event));
}

static int select_recv_beside_wait(trial *self) {
    return select_beside(rouse_arm_recv(self->channel, &self->item),
                         rouse_arm_wait(trial_wait_for_event, self));
}

static int select_event(trial *self) {
    return select_beside(rouse_arm_event(self->event), rouse_arm_recv(self->channel, &self->item));
}

static int sleep_long(void *arg) {
    (void)arg;
    return rouse_sleep(TEST_LONG);
}

static int select_wait(trial *self) {
    return select_beside(rouse_arm_wait(trial_wait_for_event, self),
                         rouse_arm_wait(sleep_long, NULL));
}

static int feed(void *feeder) {
    return rouse_feeder_send(feeder, &(int){ITEM});
}

static int call_feeder_send(trial *self) {
    rouse_feeder *feeder;
    REQUIRE_OK(rouse_feeder_create(&feeder, self->channel));
    int status = rouse_call_blocking(feed, feeder);
    rouse_feeder_destroy(feeder);
    return status;
}

static void hold_mutex(trial *self) {
    REQUIRE_OK(rouse_mutex_create(&self->mutex));
    REQUIRE_OK(rouse_mutex_lock(self->mutex));
}

static void unlock_mutex(trial *self) {
    EXPECT_OK(rouse_mutex_unlock(self->mutex));
}

static void destroy_mutex(trial *self) {
    rouse_mutex_destroy(self->mutex);
    self->mutex = NULL;
}

static int call_mutex_lock(trial *self) {
    int status = rouse_mutex_lock(self->mutex);
    if (!status) unlock_mutex(self);
    return status;
}

static void mutex_is_free(trial *self) {
    if (self->completed) EXPECT_OK(rouse_mutex_try_lock(self->mutex));
}

static void make_semaphore(trial *self) {
    self->semaphore = test_semaphore(0);
}

static void release_permit(trial *self) {
    if (self->semaphore) rouse_semaphore_release(self->semaphore);
}

static void destroy_semaphore(trial *self) {
    rouse_semaphore_destroy(self->semaphore);
    self->semaphore = NULL;
}

static int call_acquire(trial *self) {
    return rouse_semaphore_acquire(self->semaphore);
}

static void permit_was_taken_once(trial *self) {
    if (!self->semaphore) return;
    EXPECT_EQ(!rouse_semaphore_try_acquire(self->semaphore) + !self->status, self->completed);
}

static int count_run(void *self) {
    ((trial *)self)->runs++;
    return 0;
}

static int call_spawn_limited(trial *self) {
    return rouse_spawn_limited(self->helpers, self->semaphore, count_run, self);
}

static int call_spawn_limited_on(trial *self) {
    return rouse_spawn_limited_on(self->helpers, 1, self->semaphore, count_run, self);
}

static int call_spawn_with(trial *self) {
    const rouse_spawn_options options = {.name = "limited", .thread = 1, .limit = self->semaphore};
    return rouse_spawn_with(self->helpers, count_run, self, &options);
}

static void permit_came_back(trial *self) {
    if (self->completed) EXPECT_OK(rouse_semaphore_acquire(self->semaphore));
    trial_expect_run_if_succeeded(self);
}

static int hog_thread(void *arg) {
    trial *self = arg;
    self->releases++;
    while (!self->gate)
        test_block_thread(ROUSE_MS(1));
    return 0;
}

static void occupy_other_thread(trial *self) {
    test_spawn_away(self->helpers, hog_thread, self);
    while (!self->releases)
        REQUIRE_OK(rouse_sleep(ROUSE_US(100)));
}

static void free_other_thread(trial *self) {
    self->gate = true;
}

static void count_node(const rouse_node *node, void *self) {
    (void)node;
    ((trial *)self)->count++;
}

static int call_dump(trial *self) {
    return rouse_dump(count_node, self);
}

static void visited_if_succeeded(trial *self) {
    free_other_thread(self);
    EXPECT_EQ(self->count > 0, self->status == 0);
}

#define ON_CHANNEL .abort = close_channel, .close = destroy_channel
#define RECEIVES .complete = offer_item, .verify = item_was_received_once, ON_CHANNEL
#define SENDS .complete = take_item, .verify = item_was_sent_once, ON_CHANNEL
#define ON_PERMIT .prepare = make_semaphore, .complete = release_permit, .close = destroy_semaphore

static const row rows[] = {
    ROW(rouse_sleep, "", call_sleep, .complete = outlast_sleep, .may_not_wait = true),
    ROW(rouse_yield, "", call_yield, .may_not_wait = true),
    ROW(rouse_checkpoint, "", call_checkpoint, .may_not_wait = true),
    ROW(rouse_scope_close, "", call_scope_close, ON_EVENT, .verify = trial_expect_run_if_succeeded),
    ROW(rouse_scope_close, "across threads", call_scope_close_across, ON_EVENT,
        .verify = trial_expect_run_if_succeeded, .threads = 2),
    ROW(rouse_scope_close_report, "", call_scope_close_report, ON_EVENT,
        .verify = trial_expect_run_if_succeeded),
    ROW(rouse_race_close, "", call_race_close, ON_EVENT, .verify = trial_expect_run_if_succeeded),
    ROW(rouse_scope_run, "", call_scope_run, ON_EVENT, .verify = trial_expect_run_if_succeeded),
    ROW(rouse_wait_for_stop, "", call_wait_for_stop, .complete = ask_to_stop),
    ROW(rouse_event_wait, "", call_event_wait, ON_EVENT, .close = destroy_event),
    ROW(rouse_channel_recv, "", call_recv, make_empty_channel, RECEIVES),
    ROW(rouse_channel_recv, "at a rendezvous", call_recv, make_rendezvous, RECEIVES),
    ROW(rouse_channel_send, "", call_send, make_full_channel, SENDS),
    ROW(rouse_channel_send, "at a rendezvous", call_send, make_rendezvous, SENDS),
    ROW(rouse_feeder_send, "", call_feeder_send, make_full_channel, SENDS, .outside_scopes = true),
    ROW(rouse_select, "to receive", select_recv, make_empty_channel, RECEIVES),
    ROW(rouse_select, "to send", select_send, make_full_channel, SENDS),
    ROW(rouse_select, "beside a wait arm", select_recv_beside_wait, make_empty_channel, RECEIVES),
    ROW(rouse_select, "of an event", select_event, make_empty_channel, trial_set_event,
        .close = destroy_event),
    ROW(rouse_select, "of wait arms", select_wait, ON_EVENT),
    ROW(rouse_mutex_lock, "", call_mutex_lock, hold_mutex, unlock_mutex, mutex_is_free,
        .close = destroy_mutex, .close_needs_waiter = true),
    ROW(rouse_semaphore_acquire, "", call_acquire, ON_PERMIT, .verify = permit_was_taken_once),
    ROW(rouse_spawn_limited, "", call_spawn_limited, ON_PERMIT, .verify = permit_came_back,
        .close_needs_waiter = true),
    ROW(rouse_spawn_limited_on, "", call_spawn_limited_on, ON_PERMIT, .verify = permit_came_back,
        .close_needs_waiter = true, .threads = 2),
    ROW(rouse_spawn_with, "", call_spawn_with, ON_PERMIT, .verify = permit_came_back,
        .close_needs_waiter = true, .threads = 2),
    ROW(rouse_dump, "", call_dump, occupy_other_thread, free_other_thread, visited_if_succeeded,
        .threads = 2),
};

PLAIN_CASE(sleeps_scopes_channels_and_locks) {
    try_rows(rows, COUNT_OF(rows), NULL);
}
