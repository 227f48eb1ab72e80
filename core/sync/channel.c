#include "core/sync/channel.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "rouse/threads.h"

struct rouse_feeder {
    rouse_channel *channel;
};

int rouse_channel_create(rouse_channel **channel, size_t item_size, size_t capacity) {
    if (!channel) return rouse_fail_null(__func__, "channel");
    *channel = NULL;
    size_t room = (size_t)PTRDIFF_MAX - sizeof **channel;
    if (item_size > room || (item_size && capacity > room / item_size))
        return rouse_fail(ROUSE_EINVAL, "%s: %zu items of %zu bytes overflow the address space",
                          __func__, capacity, item_size);
    *channel = rouse_exchange_create(__func__, sizeof **channel, item_size, capacity);
    return *channel ? 0 : ROUSE_ENOMEM;
}

int rouse_channel_check(const rouse_channel *channel, const void *item, const char *call) {
    if (channel && (item || !channel->exchange.item_size)) return 0;
    return rouse_fail_null(call, channel ? "item" : "channel");
}

int rouse_channel_send(rouse_channel *channel, const void *item) {
    if (rouse_channel_check(channel, item, __func__)) return ROUSE_EINVAL;
    return rouse_exchange_wait(&channel->exchange, EXCHANGE_SEND, (void *)item, __func__);
}

int rouse_channel_recv(rouse_channel *channel, void *item) {
    if (rouse_channel_check(channel, item, __func__)) return ROUSE_EINVAL;
    return rouse_exchange_wait(&channel->exchange, EXCHANGE_RECEIVE, item, __func__);
}

int rouse_channel_try_send(rouse_channel *channel, const void *item) {
    if (rouse_channel_check(channel, item, __func__)) return ROUSE_EINVAL;
    return rouse_exchange_try(&channel->exchange, EXCHANGE_SEND, (void *)item, __func__);
}

int rouse_channel_try_recv(rouse_channel *channel, void *item) {
    if (rouse_channel_check(channel, item, __func__)) return ROUSE_EINVAL;
    return rouse_exchange_try(&channel->exchange, EXCHANGE_RECEIVE, item, __func__);
}

void rouse_channel_close(rouse_channel *channel) {
    if (channel) rouse_exchange_close(&channel->exchange, ROUSE_ECLOSED);
}

void rouse_channel_destroy(rouse_channel *channel) {
    if (channel) rouse_exchange_destroy(&channel->exchange);
}

int rouse_feeder_create(rouse_feeder **feeder, rouse_channel *channel) {
    if (!feeder) return rouse_fail_null(__func__, "feeder");
    *feeder = NULL;
    if (!channel) return rouse_fail_null(__func__, "channel");
    *feeder = malloc(sizeof **feeder);
    if (!*feeder) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", __func__);
    (*feeder)->channel = channel;
    rouse_exchange_add_feeder(&channel->exchange);
    return 0;
}

int rouse_feeder_send(rouse_feeder *feeder, const void *item) {
    if (!feeder) return rouse_fail_null(__func__, "feeder");
    if (rouse_channel_check(feeder->channel, item, __func__)) return ROUSE_EINVAL;
    if (rouse_thread_count())
        return rouse_fail(ROUSE_EMISUSE, "%s would block every task of this thread: use %s",
                          __func__, "rouse_channel_send");
    return rouse_exchange_block(&feeder->channel->exchange, EXCHANGE_SEND, (void *)item, __func__);
}

void rouse_feeder_destroy(rouse_feeder *feeder) {
    if (!feeder) return;
    rouse_exchange_remove_feeder(&feeder->channel->exchange);
    free(feeder);
}
