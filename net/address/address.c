/* Addresses as values: converting and printing them. */
#include "net/address/address.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/detail.h"
#include "platform/error.h"

static const uint8_t mapped_prefix[12] = {[10] = 0xFF, [11] = 0xFF};

rouse_address rouse_address_export(const os_address *address) {
    rouse_address value = {.port = address->port, .version = 4};
    if (address->family == OS_IPV4) {
        memcpy(value.bytes, address->bytes, 4);
    } else if (memcmp(address->bytes, mapped_prefix, sizeof mapped_prefix) == 0) {
        memcpy(value.bytes, address->bytes + sizeof mapped_prefix, 4);
    } else {
        memcpy(value.bytes, address->bytes, sizeof value.bytes);
        value.zone = address->zone;
        value.version = 6;
    }
    return value;
}

os_address rouse_address_import(const rouse_address *address, os_family family) {
    os_address value = {.family = family, .port = address->port};
    if (address->version == 6) {
        memcpy(value.bytes, address->bytes, sizeof value.bytes);
        value.zone = address->zone;
        value.family = OS_IPV6;
    } else if (family == OS_IPV6) {
        memcpy(value.bytes, mapped_prefix, sizeof mapped_prefix);
        memcpy(value.bytes + sizeof mapped_prefix, address->bytes, 4);
    } else {
        memcpy(value.bytes, address->bytes, 4);
    }
    return value;
}

char *rouse_address_describe(const os_address *address, char text[ROUSE_ADDRESS_TEXT_SIZE]) {
    char host[OS_HOST_TEXT_SIZE], zone[sizeof "%4294967295"] = "";
    rouse_os_format_host(address, host);
    if (address->zone) snprintf(zone, sizeof zone, "%%%" PRIu32, address->zone);
    bool bracketed = address->family == OS_IPV6;
    snprintf(text, ROUSE_ADDRESS_TEXT_SIZE, "%s%s%s%s:%u", bracketed ? "[" : "", host, zone,
             bracketed ? "]" : "", (unsigned)address->port);
    return text;
}

char *rouse_address_format(const rouse_address *address, char text[ROUSE_ADDRESS_TEXT_SIZE]) {
    *text = '\0';
    if (!address || (address->version != 4 && address->version != 6)) return text;
    os_address value = rouse_address_import(address, OS_IPV4);
    return rouse_address_describe(&value, text);
}

/* A shortage here may have hidden a success. That one family has no route says least. */
static int weight_of(int status) {
    if (status == ROUSE_ENOMEM || status == ROUSE_EMFILE) return 2;
    return status != ROUSE_EUNREACHABLE && status != ROUSE_EADDRNOTAVAIL;
}

/* Adds "host: reason" to the detail, unless that would leave no room to count the rest. */
static bool append_failure(int status, const char *separator, const os_address *address,
                           int error) {
    char so_far[ROUSE_DETAIL_SIZE], host[ROUSE_ADDRESS_TEXT_SIZE];
    rouse_copy_text(so_far, sizeof so_far, rouse_error_detail());
    *strrchr(rouse_address_describe(address, host), ':') = '\0';
    rouse_fail_os(error, "%s%s %s", so_far, separator, host);
    bool fits = strlen(rouse_error_detail()) < ROUSE_DETAIL_SIZE - sizeof "; and 64 more";
    if (!fits) rouse_fail(status, "%s", so_far);
    return fits;
}

int rouse_address_fail_all(const char *call, const rouse_address_list *list, const int *errors) {
    if (list->count == 1 && !*list->name) return rouse_fail_os(*errors, "%s: %s", call, list->text);
    int status = rouse_os_status(*errors);
    for (size_t index = 1; index < list->count; index++)
        if (weight_of(rouse_os_status(errors[index])) > weight_of(status))
            status = rouse_os_status(errors[index]);
    rouse_fail(status, "%s: %s", call, list->text);
    for (size_t index = 0; index < list->count; index++)
        if (!append_failure(status, index ? ";" : ":", &list->addresses[index], errors[index]))
            return rouse_fail(status, "%s; and %zu more", rouse_error_detail(),
                              list->count - index);
    return status;
}
