#include "platform/resolver.h"

#include "platform/common/sockets.h"

static void collect(const struct addrinfo *entry, os_answer *answer) {
    for (; entry && answer->count < ROUSE_RESOLVE_LIMIT; entry = entry->ai_next)
        if (entry->ai_family == AF_INET || entry->ai_family == AF_INET6)
            rouse_address_from_native((const void *)entry->ai_addr,
                                      &answer->addresses[answer->count++]);
}

/* A failure to reach the name server says nothing about the name. */
static int judge(int cause) {
    if (cause == ROUSE_ENOMEM || cause == ROUSE_EMFILE) return cause;
    bool may_pass = cause == ROUSE_ERESOLVER || cause == ROUSE_ETIMEDOUT ||
                    cause == ROUSE_EUNREACHABLE || cause == ROUSE_ECONNREFUSED ||
                    cause == ROUSE_ECONNRESET;
    return may_pass ? ROUSE_ERESOLVER : ROUSE_ENOTFOUND;
}

void rouse_os_resolve(const char *name, os_answer *answer) {
    /* Not AI_ADDRCONFIG: on a machine with only loopback it hides the entries of the hosts file,
       and an address without a route costs a connect nothing. */
    const struct addrinfo hints = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    struct addrinfo *list = NULL;
    *answer = (os_answer){.status = ROUSE_ENOTFOUND, .reason = "it has no IP address"};
    int result = getaddrinfo(name, NULL, &hints, &list);
    if (rouse_native_start_if_needed(result)) result = getaddrinfo(name, NULL, &hints, &list);
    if (result) {
        answer->status =
            judge(rouse_native_lookup_failure(result, answer->reason, sizeof answer->reason));
        return;
    }
    collect(list, answer);
    freeaddrinfo(list);
    if (answer->count) answer->status = 0;
}
