/* From "host:port" to the addresses that it stands for, and back. */
#ifndef ROUSE_NET_ADDRESS_ADDRESS_H
#define ROUSE_NET_ADDRESS_ADDRESS_H

#include <string.h>

#include "net/address/lookup.h"

typedef struct {
    const char *text;
    char name[HOST_NAME_SIZE]; /* for the resolver, in lower case; "" if it is not needed */
    uint16_t port;
    size_t count;
    os_address addresses[ROUSE_RESOLVE_LIMIT];
} rouse_address_list;

/* Reads `text`, and fills in the addresses unless that takes a lookup. It fails with ROUSE_EINVAL
   and a detail that starts with `call` and says what is wrong. */
int rouse_address_parse(const char *call, const char *text, rouse_address_list *list);

/* The same for an address to connect to, whose port cannot be 0. */
int rouse_address_parse_peer(const char *call, const char *text, rouse_address_list *list);

/* After a parse, makes the lookup if one is needed. */
int rouse_address_resolve(const char *call, rouse_address_list *list);

/* Fails with the most telling of `errors`, one for each address, and all of them in the detail. */
int rouse_address_fail_all(const char *call, const rouse_address_list *list, const int *errors);

/* An IPv4 address in its IPv6 form becomes plain IPv4. */
rouse_address rouse_address_export(const os_address *address);

/* For a socket of `family`, which for IPv6 needs IPv4 addresses in their IPv6 form. */
os_address rouse_address_import(const rouse_address *address, os_family family);

/* Returns `text`. */
char *rouse_address_describe(const os_address *address, char text[ROUSE_ADDRESS_TEXT_SIZE]);

static inline bool rouse_address_equals(const os_address *one, const os_address *other) {
    rouse_address first = rouse_address_export(one), second = rouse_address_export(other);
    return memcmp(&first, &second, sizeof first) == 0;
}

#endif
