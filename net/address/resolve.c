/* The resolver's answer as a list to try. */
#include "core/base/detail.h"
#include "net/address/address.h"

static void add_once(rouse_address_list *list, const os_address *found) {
    rouse_address plain = rouse_address_export(found);
    plain.port = list->port;
    os_address address = rouse_address_import(&plain, OS_IPV4);
    for (size_t index = 0; index < list->count; index++)
        if (rouse_address_equals(&list->addresses[index], &address)) return;
    list->addresses[list->count++] = address;
}

/* RFC 8305, section 4: if one family is broken, that costs one attempt and not all of its own. */
static void interleave_families(rouse_address_list *list) {
    os_address *addresses = list->addresses;
    for (size_t place = 1; place < list->count; place++) {
        size_t other = place;
        while (other < list->count && addresses[other].family == addresses[place - 1].family)
            other++;
        if (other == list->count) return;
        os_address moved = addresses[other];
        memmove(&addresses[place + 1], &addresses[place], (other - place) * sizeof moved);
        addresses[place] = moved;
    }
}

int rouse_address_resolve(const char *call, rouse_address_list *list) {
    if (list->count) return 0;
    os_answer answer;
    int status = rouse_lookup(call, list->name, &answer);
    if (status) return status;
    for (size_t index = 0; index < answer.count; index++)
        add_once(list, &answer.addresses[index]);
    interleave_families(list);
    return 0;
}

int rouse_resolve(const char *address, rouse_address *addresses, size_t capacity, size_t *count) {
    static const char call[] = "rouse_resolve";
    if (!count) return rouse_fail_null(call, "count");
    *count = 0;
    if (!addresses) return rouse_fail_null(call, "addresses");
    if (!capacity) return rouse_fail(ROUSE_EINVAL, "%s: the capacity is 0", call);
    *addresses = (rouse_address){0};
    rouse_address_list list;
    int status = rouse_address_parse(call, address, &list);
    if (!status) status = rouse_address_resolve(call, &list);
    for (; !status && *count < list.count && *count < capacity; ++*count)
        addresses[*count] = rouse_address_export(&list.addresses[*count]);
    return status;
}
