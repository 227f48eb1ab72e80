/* "host:port", against the grammar in rouse/address.h. It parses only, and looks nothing up. */
#include "fuzz.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <net/if.h>
#include <rouse.h>

#include "net/address/address.h"

#define DIGITS "0123456789"

static bool has_only(const char *text, const char *characters) {
    return !text[strspn(text, characters)];
}

static bool is_number_up_to(const char *text, unsigned long long most) {
    return *text && has_only(text, DIGITS) && strtoull(text, NULL, 10) <= most;
}

static bool is_ipv6(char *host) {
    unsigned char bytes[16];
    char *zone = strchr(host, '%');
    if (zone) *zone++ = '\0';
    return inet_pton(AF_INET6, host, bytes) == 1 &&
           (!zone || is_number_up_to(zone, UINT32_MAX) || if_nametoindex(zone));
}

static bool is_name(char *host) {
    size_t length = strlen(host);
    if (length && host[length - 1] == '.') host[--length] = '\0';
    if (length > 253) return false;
    for (char *each = host; *each; each++)
        *each = (char)tolower((unsigned char)*each);
    const char *label = "";
    while (host) {
        label = strsep(&host, ".");
        if (!*label || strlen(label) > 63) return false;
        if (!has_only(label, DIGITS "abcdefghijklmnopqrstuvwxyz-_")) return false;
    }
    bool is_hex = strncmp(label, "0x", 2) == 0 && has_only(label + 2, DIGITS "abcdef");
    return !is_hex && !has_only(label, DIGITS);
}

/* Leaves the host alone in `text`, in lower case if it is a name. */
static bool model_accepts(char *text, unsigned long *port) {
    char *colon = strrchr(text, ':');
    if (!colon || !is_number_up_to(colon + 1, 65535)) return false;
    *port = strtoul(colon + 1, NULL, 10);
    *colon = '\0';
    unsigned char bytes[4];
    if (*text != '[') return inet_pton(AF_INET, text, bytes) == 1 || is_name(text);
    if (strchr(text, ']') != colon - 1 || colon - text - 2 >= HOST_NAME_SIZE) return false;
    colon[-1] = '\0';
    return is_ipv6(text + 1);
}

static void check_round_trip(const os_address *address) {
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    rouse_address first = rouse_address_export(address), again;
    size_t count;
    rouse_address_list list;
    rouse_address_format(&first, text);
    /* Were it taken for a name, rouse_resolve would ask the network. */
    CHECK(rouse_address_parse("fuzz", text, &list) == 0 && list.count == 1);
    CHECK(rouse_resolve(text, &again, 1, &count) == 0 && count == 1);
    CHECK(memcmp(&first, &again, sizeof first) == 0);
}

void fuzz_address(const char *data, size_t size) {
    char *text = fuzz_string(data, size), *host = fuzz_string(data, size);
    unsigned long port = 0;
    rouse_address_list list;
    int status = rouse_address_parse("fuzz", text, &list);
    CHECK(status == (model_accepts(host, &port) ? 0 : ROUSE_EINVAL));
    if (status) {
        for (const char *each = rouse_error_detail(); *each; each++)
            CHECK(!iscntrl((unsigned char)*each));
    } else {
        CHECK(list.port == port);
        CHECK(list.count ? !*list.name : strncmp(list.name, host, strlen(host)) == 0);
        for (size_t i = 0; i < list.count; i++)
            check_round_trip(&list.addresses[i]);
    }
    free(text);
    free(host);
}
