#include "net/address.h"

#include <stdio.h>
#include <string.h>

#include "core/detail.h"

enum { HOST_SIZE = 256 };

/* Each of these returns what is wrong, or NULL. */

static const char *split(const char *text, char host[HOST_SIZE], const char **port) {
    const char *start = text, *end;
    if (*text == '[') {
        start++;
        end = strchr(text, ']');
        if (!end) return "the '[' has no ']'";
        if (end[1] != ':') return "':' and a port must follow the ']'";
        *port = end + 2;
    } else {
        if (strstr(text, "://")) return "it is a URL; write host:port";
        end = strchr(text, ':');
        if (!end) return *text ? "the port is missing; write host:port" : "it is empty";
        if (strchr(end + 1, ':')) return "an IPv6 host needs brackets, as in [::1]:80";
        *port = end + 1;
    }
    if (end == start) return "the host is missing";
    if (end - start >= HOST_SIZE) return "the host is longer than 255 characters";
    memcpy(host, start, (size_t)(end - start));
    host[end - start] = '\0';
    return NULL;
}

static const char *read_port(const char *text, uint16_t *port) {
    if (!*text) return "the port is missing after the ':'";
    if (text[strspn(text, "0123456789")]) return "the port is not a number";
    unsigned long value = 0;
    for (; *text; text++) {
        value = value * 10 + (unsigned long)(*text - '0');
        if (value > UINT16_MAX) return "the port is past 65535";
    }
    *port = (uint16_t)value;
    return NULL;
}

static bool is_localhost(const char *host) {
    static const char name[] = "localhost";
    for (size_t index = 0; index < sizeof name - 1; index++)
        if ((host[index] | 0x20) != name[index]) return false;
    return !host[sizeof name - 1];
}

static const char *read_host(const char *host, bool bracketed, rouse_address_list *list) {
    list->count = 1;
    if (bracketed)
        return rouse_os_parse_host(host, OS_IPV6, list->addresses)
                   ? NULL
                   : "the host in brackets is not an IPv6 address";
    if (is_localhost(host)) {
        list->count = 2;
        rouse_os_parse_host("127.0.0.1", OS_IPV4, &list->addresses[0]);
        rouse_os_parse_host("::1", OS_IPV6, &list->addresses[1]);
        return NULL;
    }
    return rouse_os_parse_host(host, OS_IPV4, list->addresses)
               ? NULL
               : "the host is not an IPv4 address or localhost";
}

int rouse_address_parse(const char *call, const char *text, rouse_address_list *list) {
    *list = (rouse_address_list){0};
    if (!text) return rouse_fail_null(call, "address");
    char host[HOST_SIZE];
    const char *port_text = "";
    uint16_t port = 0;
    const char *wrong = split(text, host, &port_text);
    if (!wrong) wrong = read_port(port_text, &port);
    if (!wrong) wrong = read_host(host, *text == '[', list);
    if (wrong) return rouse_fail(ROUSE_EINVAL, "%s: address \"%.100s\": %s", call, text, wrong);
    for (size_t index = 0; index < list->count; index++)
        list->addresses[index].port = port;
    return 0;
}

const char *rouse_address_format(const os_address *address, char text[ROUSE_ADDRESS_TEXT_SIZE]) {
    char host[OS_HOST_TEXT_SIZE];
    rouse_os_format_host(address, host);
    bool bracketed = address->family == OS_IPV6;
    snprintf(text, ROUSE_ADDRESS_TEXT_SIZE, "%s%s%s:%u", bracketed ? "[" : "", host,
             bracketed ? "]" : "", (unsigned)address->port);
    return text;
}
