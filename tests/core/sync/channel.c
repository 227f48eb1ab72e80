/* Channels between the tasks of one thread. races.c has those between threads. */
#include "sync.h"

TASK_CASE(a_channel_keeps_its_items_in_order_as_its_ring_wraps) {
    rouse_channel *channel = test_channel(3);
    EXPECT_OK(test_put(channel, 0));
    for (int i = 1; i < 20; i += 2) {
        EXPECT_OK(rouse_channel_send(channel, &i));
        EXPECT_OK(test_put(channel, i + 1));
        EXPECT_STATUS(test_put(channel, 99), ROUSE_EAGAIN);
        int item;
        EXPECT_OK(rouse_channel_recv(channel, &item));
        EXPECT_EQ(item, i - 1);
        EXPECT_EQ(test_take(channel), i);
    }
    rouse_channel_destroy(channel);
}

TASK_CASE(a_rendezvous_send_waits_for_its_receiver) {
    rouse_channel *channel = test_channel(0);
    EXPECT_STATUS(test_put(channel, 1), ROUSE_EAGAIN);
    EXPECT_STATUS(test_take(channel), ROUSE_EAGAIN);
    EXPECT_DETAIL("rouse_channel_try_recv");
    rouse_scope *scope = test_scope();
    test_waiter sender;
    test_start_waiter(scope, &sender, test_sends, channel, 7);
    EXPECT(!sender.done);
    EXPECT_EQ(test_take(channel), 7);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(sender.status);
    rouse_channel_destroy(channel);
}

TASK_CASE(parked_senders_go_in_order_and_are_not_overtaken) {
    rouse_channel *channel = test_channel(1);
    rouse_scope *scope = test_scope();
    test_waiter senders[4];
    for (int i = 0; i < 4; i++)
        test_start_waiter(scope, &senders[i], test_sends, channel, i);
    for (int i = 0; i < 3; i++) {
        EXPECT_EQ(test_take(channel), i);
        EXPECT_STATUS(test_put(channel, 99), ROUSE_EAGAIN);
    }
    EXPECT_EQ(test_take(channel), 3);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_channel_destroy(channel);
}

TASK_CASE(parked_receivers_go_in_order_and_are_not_overtaken) {
    rouse_channel *channel = test_channel(2);
    rouse_scope *scope = test_scope();
    test_waiter receivers[3];
    for (int i = 0; i < 3; i++)
        test_start_waiter(scope, &receivers[i], test_receives, channel, -1);
    for (int i = 0; i < 3; i++) {
        EXPECT_OK(test_put(channel, i));
        EXPECT_STATUS(test_take(channel), ROUSE_EAGAIN);
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (int i = 0; i < 3; i++)
        EXPECT_EQ(receivers[i].item, i);
    rouse_channel_destroy(channel);
}

TASK_CASE(closing_a_channel_refuses_parked_senders_and_keeps_what_it_holds) {
    rouse_channel *channel = test_channel(1);
    EXPECT_OK(test_put(channel, 1));
    rouse_scope *scope = test_scope();
    test_waiter sender;
    test_start_waiter(scope, &sender, test_sends, channel, 2);
    rouse_channel_close(channel);
    rouse_channel_close(channel);
    EXPECT_STATUS(test_put(channel, 3), ROUSE_ECLOSED);
    int item;
    EXPECT_OK(rouse_channel_recv(channel, &item));
    EXPECT_STATUS(rouse_channel_recv(channel, &item), ROUSE_ECLOSED);
    EXPECT_DETAIL("rouse_channel_recv");
    EXPECT_EQ(item, 1);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(sender.status, ROUSE_ECLOSED);
    rouse_channel_destroy(channel);
}

TASK_CASE(destroying_a_channel_is_safe_for_served_cancelled_and_parked_receivers) {
    rouse_channel *channel = test_channel(0);
    rouse_scope *scope = test_scope();
    test_waiter served, cancelled, parked;
    test_start_waiter(scope, &served, test_receives, channel, 0);
    test_start_waiter(scope, &cancelled, test_receives, channel, 0);
    test_start_waiter(scope, &parked, test_receives, channel, 0);
    EXPECT_OK(test_put(channel, 5));
    rouse_scope_cancel(cancelled.scope);
    rouse_channel_destroy(channel);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(served.item, 5);
    EXPECT_STATUS(cancelled.status, ROUSE_ECANCELED);
    EXPECT_STATUS(parked.status, ROUSE_ECLOSED);
}

TASK_CASE(a_receive_that_was_served_before_its_cancel_keeps_the_item) {
    rouse_channel *channel = test_channel(1);
    rouse_scope *scope = test_scope();
    test_waiter receiver;
    test_start_waiter(scope, &receiver, test_receives, channel, 0);
    EXPECT_OK(test_put(channel, 5));
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(receiver.status);
    EXPECT_EQ(receiver.item, 5);
    EXPECT_STATUS(test_take(channel), ROUSE_EAGAIN);
    rouse_channel_destroy(channel);
}

TASK_CASE(cancelled_channel_waits_have_no_effect_even_before_they_wake) {
    rouse_channel *in = test_channel(1), *out = test_channel(0);
    rouse_scope *scope = test_scope();
    test_waiter receiver, sender;
    test_start_waiter(scope, &receiver, test_receives, in, -1);
    test_start_waiter(scope, &sender, test_sends, out, 6);
    rouse_scope_cancel(scope);
    EXPECT_OK(test_put(in, 5));
    EXPECT_STATUS(test_take(out), ROUSE_EAGAIN);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(receiver.status, ROUSE_ECANCELED);
    EXPECT_STATUS(sender.status, ROUSE_ECANCELED);
    EXPECT_EQ(receiver.item, -1);
    EXPECT_EQ(test_take(in), 5);
    rouse_channel_destroy(in);
    rouse_channel_destroy(out);
}

TASK_CASE(a_cancelled_scope_refuses_ready_channel_calls_but_not_try_forms) {
    rouse_channel *channel = test_channel(2);
    rouse_scope *scope = test_scope_cancelled();
    int item = 9;
    EXPECT_OK(test_put(channel, 1));
    EXPECT_STATUS(rouse_channel_send(channel, &item), ROUSE_ECANCELED);
    rouse_channel_close(channel);
    EXPECT_STATUS(rouse_channel_recv(channel, &item), ROUSE_ECANCELED);
    EXPECT_EQ(test_take(channel), 1);
    EXPECT_STATUS(test_take(channel), ROUSE_ECLOSED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_channel_destroy(channel);
}

static int receive_in_body(rouse_scope *scope, void *channel) {
    (void)scope;
    int item;
    return rouse_channel_recv(channel, &item);
}

static int cancel_token_in_a_second(void *token) {
    int status = rouse_sleep(ROUSE_SEC(1));
    rouse_token_cancel(token);
    return status;
}

VIRTUAL_CASE(a_receive_in_the_body_wakes_exactly_on_a_deadline_or_a_token) {
    rouse_channel *channel = test_channel(0);
    rouse_instant start = rouse_now();
    EXPECT_STATUS(rouse_scope_run(receive_in_body, channel, rouse_after(ROUSE_SEC(60)), NULL),
                  ROUSE_EDEADLINE);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(60));

    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, cancel_token_in_a_second, token));
    EXPECT_OK(rouse_scope_run(receive_in_body, channel, rouse_never(), token));
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(61));
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_token_destroy(token);
    rouse_channel_destroy(channel);
}

/* Each item comes back on the same channel, one greater. */
static int increment(void *channel) {
    int item, status;
    while (!(status = rouse_channel_recv(channel, &item))) {
        item++;
        if ((status = rouse_channel_send(channel, &item))) break;
    }
    return status;
}

static int round_trip(rouse_channel *channel, int *item) {
    int status = rouse_channel_send(channel, item);
    return status ? status : rouse_channel_recv(channel, item);
}

TASK_CASE(tasks_that_only_talk_to_each_other_still_see_their_deadline) {
    rouse_channel *channel = test_channel(0);
    rouse_scope *scope = test_scope_within(TEST_SOON);
    int item = 0, status = rouse_spawn(scope, increment, channel);
    while (!status)
        status = round_trip(channel, &item);
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    rouse_channel_destroy(channel);
}

TASK_CASE(a_channel_round_trip_does_not_allocate) {
    rouse_channel *channel = test_channel(0);
    rouse_scope *scope = test_scope();
    int item = 0;
    EXPECT_OK(rouse_spawn(scope, increment, channel));
    EXPECT_OK(round_trip(channel, &item));
    size_t before = test_allocations();
    for (int i = 1; i < 1000; i++)
        EXPECT_OK(round_trip(channel, &item));
    if (test_threads() == 1) EXPECT_EQ(test_allocations(), before); /* others may be starting */
    EXPECT_EQ(item, 1000);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_channel_destroy(channel);
}

static int receive_forever(void *channel) {
    return receive_in_body(NULL, channel);
}

PLAIN_CASE(a_receive_that_nobody_can_answer_is_a_deadlock) {
    rouse_channel *channel = test_channel(1);
    EXPECT_STATUS(test_run(receive_forever, channel), ROUSE_EDEADLOCK);
    EXPECT_DETAIL("rouse_channel_recv");
    rouse_channel_destroy(channel);
}

PLAIN_CASE(outside_a_task_only_the_try_forms_of_a_channel_work) {
    rouse_channel *channel;
    REQUIRE_OK(rouse_channel_create(&channel, 0, SIZE_MAX));
    EXPECT_STATUS(rouse_channel_send(channel, NULL), ROUSE_EMISUSE);
    EXPECT_DETAIL("rouse_feeder");
    EXPECT_OK(rouse_channel_try_send(channel, NULL));
    EXPECT_STATUS(rouse_channel_recv(channel, NULL), ROUSE_EMISUSE);
    EXPECT_OK(rouse_channel_try_recv(channel, NULL));
    EXPECT_STATUS(rouse_channel_try_recv(channel, NULL), ROUSE_EAGAIN);
    rouse_channel_destroy(channel);
}

PLAIN_CASE(bad_channel_arguments_are_named) {
    rouse_channel *good = test_channel(1), *channel = good;
    EXPECT_STATUS(rouse_channel_create(&channel, SIZE_MAX / 2, 3), ROUSE_EINVAL);
    EXPECT_DETAIL("overflow");
    EXPECT(!channel);
    EXPECT_STATUS(rouse_channel_create(&channel, SIZE_MAX, 0), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_channel_create(NULL, 1, 1), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_channel_recv(good, NULL), ROUSE_EINVAL);
    EXPECT_DETAIL("item is NULL");
    EXPECT_STATUS(test_put(NULL, 1), ROUSE_EINVAL);
    EXPECT_DETAIL("channel is NULL");
    rouse_channel_close(NULL);
    rouse_channel_destroy(NULL);
    rouse_channel_destroy(good);
    test_fail_allocation(1);
    EXPECT_STATUS(rouse_channel_create(&channel, 1, 1), ROUSE_ENOMEM);
    EXPECT(test_fail_allocation(0) && !channel);
}
