/* A channel that one thread has used alone for a while is no longer locked, until a second comes.
 */
#include "harness.h"

#include <stdatomic.h>

enum { USES_ALONE = 300, ITEMS_OF_NEWCOMER = 50, ITEM_WORDS = 512 };

/* Large, so that the owner spends most of its time inside the channel. */
typedef struct {
    size_t words[ITEM_WORDS];
} large_item;

typedef struct {
    rouse_channel *channel;
    atomic_bool newcomer_is_done;
} takeover;

/* Every item that goes in comes out whole, so the sum of the differences is 0 in the end. */
static size_t pass_item(rouse_channel *channel, size_t number) {
    large_item item;
    item.words[0] = item.words[ITEM_WORDS - 1] = number;
    memset(&item.words[1], 0, sizeof item - 2 * sizeof number);
    REQUIRE_OK(rouse_channel_try_send(channel, &item));
    REQUIRE_OK(rouse_channel_try_recv(channel, &item));
    REQUIRE(item.words[0] == item.words[ITEM_WORDS - 1]);
    return item.words[0] - number;
}

static atomic_size_t balance;

static int come_late(void *arg) {
    takeover *self = arg;
    for (size_t number = 1; number <= ITEMS_OF_NEWCOMER; number++)
        balance += pass_item(self->channel, number << 20);
    self->newcomer_is_done = true;
    return 0;
}

static int take_channels_over(void *arg) {
    (void)arg;
    for (int round = 0; round < 50; round++) {
        takeover self = {0};
        REQUIRE_OK(rouse_channel_create(&self.channel, sizeof(large_item), 2));
        size_t number = 0, difference = 0;
        while (number < USES_ALONE)
            difference += pass_item(self.channel, ++number);
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn_on(scope, 1, come_late, &self));
        while (!self.newcomer_is_done)
            difference += pass_item(self.channel, ++number);
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_EQ(atomic_exchange(&balance, 0) + difference, 0);
        large_item left;
        EXPECT_STATUS(rouse_channel_try_recv(self.channel, &left), ROUSE_EAGAIN);
        rouse_channel_destroy(self.channel);
    }
    return 0;
}

PLAIN_CASE(a_second_thread_may_come_to_a_channel_while_its_only_user_is_inside) {
    test_needs_the_system();
    EXPECT_OK(rouse_run(take_channels_over, NULL, &(rouse_options){.threads = 2}));
}
