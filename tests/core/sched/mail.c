/* The order of two steps in a post, which a whole run shows only if a thread is held up between. */
#include "harness.h"

#include <uv.h>

#include "core/sched/scheduler.h"

static rouse_scheduler_group group;
static rouse_scheduler receiver;
static atomic_bool is_over;

static void wake_nobody(io_backend *backend) {
    (void)backend;
}

static void post_whenever_stalled(void *mail) {
    while (!is_over)
        if (receiver.mailbox.posted == MAILBOX_STALLED) rouse_mail_post(&receiver, mail);
}

/* A second sender that finds mail leaves the count alone, and may then stall itself. */
PLAIN_CASE(a_thread_that_has_mail_is_never_counted_as_stalled) {
    static const io_backend_type type = {.wake = wake_nobody};
    io_backend backend = {.type = &type};
    rouse_mail mail;
    uv_thread_t sender;
    group.count = 2;
    receiver.group = &group;
    receiver.backend = &backend;
    is_over = false;
    rouse_os_mutex_init(&receiver.mailbox.sleep_lock);
    REQUIRE(uv_thread_create(&sender, post_whenever_stalled, &mail) == 0);
    size_t counted = 0;
    for (rouse_duration end = test_real_time() + ROUSE_MS(100); test_real_time() < end;) {
        REQUIRE(rouse_mailbox_sleep(&receiver, true));
        while (!rouse_mailbox_has_mail(&receiver.mailbox)) {
        }
        counted += group.stalled_count;
        receiver.mailbox.posted = MAILBOX_AWAKE;
    }
    is_over = true;
    REQUIRE(uv_thread_join(&sender) == 0);
    rouse_mailbox_destroy(&receiver.mailbox);
    EXPECT_EQ(counted, 0);
}
