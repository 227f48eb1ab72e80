/* What select needs to know of channels and events. */
#ifndef ROUSE_CORE_SYNC_CHANNEL_H
#define ROUSE_CORE_SYNC_CHANNEL_H

#include "core/sync/exchange.h"
#include "rouse/channel.h"
#include "rouse/event.h"

struct rouse_channel {
    rouse_exchange exchange;
};

/* Waiting is receiving, and setting is closing with status 0. */
struct rouse_event {
    rouse_exchange exchange;
};

/* 0, or ROUSE_EINVAL with a detail. */
int rouse_channel_check(const rouse_channel *channel, const void *item, const char *call);

#endif
