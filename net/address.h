/* Reading and writing "host:port". */
#ifndef ROUSE_NET_ADDRESS_H
#define ROUSE_NET_ADDRESS_H

#include "platform/socket.h"

#define ROUSE_ADDRESS_TEXT_SIZE 72

typedef struct {
    size_t count;
    os_address addresses[2]; /* "localhost" has one of each family */
} rouse_address_list;

/* Fails with ROUSE_EINVAL and a detail that starts with `call` and says what is wrong. */
int rouse_address_parse(const char *call, const char *text, rouse_address_list *list);

/* Returns `text`. */
const char *rouse_address_format(const os_address *address, char text[ROUSE_ADDRESS_TEXT_SIZE]);

#endif
