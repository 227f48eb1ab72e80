/* Reading "host:port". */
#include "core/base/detail.h"
#include "net/address/address.h"

#define DIGITS "0123456789"

enum { LONGEST_NAME = 253, LONGEST_LABEL = 63, LONGEST_QUOTE = 100 };

static const char too_long[] = "the host is longer than 253 characters";

static bool consists_of(const char *text, size_t length, const char *characters) {
    return strspn(text, characters) >= length;
}

/* For a text of digits. False if it is past `most`. */
static bool read_number(const char *text, uint32_t most, uint32_t *number) {
    uint64_t value = 0;
    for (; *text && value <= most; text++)
        value = value * 10 + (uint64_t)(*text - '0');
    *number = (uint32_t)value;
    return value <= most;
}

/* Each of these returns what is wrong, or NULL. */

static const char *split(const char *text, char host[HOST_NAME_SIZE], const char **port) {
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
    if (end - start >= HOST_NAME_SIZE) return too_long;
    memcpy(host, start, (size_t)(end - start));
    host[end - start] = '\0';
    return NULL;
}

static const char *read_port(const char *text, uint16_t *port) {
    uint32_t value;
    if (!*text) return "the port is missing after the ':'";
    if (!consists_of(text, strlen(text), DIGITS)) return "the port is not a number";
    if (!read_number(text, UINT16_MAX, &value)) return "the port is past 65535";
    *port = (uint16_t)value;
    return NULL;
}

static const char *read_zone(const char *text, uint32_t *zone) {
    if (!*text) return "the zone is missing after the '%'";
    if (consists_of(text, strlen(text), DIGITS))
        return read_number(text, UINT32_MAX, zone) ? NULL : "the zone is past 4294967295";
    *zone = rouse_os_interface_number(text);
    return *zone ? NULL : "the zone is neither a number nor an interface of this machine";
}

static const char *read_ipv6(char *host, os_address *address) {
    char *zone = strchr(host, '%');
    if (zone) *zone++ = '\0';
    if (!rouse_os_parse_host(host, OS_IPV6, address))
        return "the host in brackets is not an IPv6 address";
    const char *wrong = zone ? read_zone(zone, &address->zone) : NULL;
    rouse_address plain = rouse_address_export(address);
    *address = rouse_address_import(&plain, OS_IPV4);
    return wrong;
}

static const char *fold_name(char *name) {
    for (; *name; name++) {
        if (*name >= 'A' && *name <= 'Z') *name = (char)(*name - 'A' + 'a');
        if (*name & 0x80) return "the host is not ASCII; write it in its xn-- form";
        if ((*name < 'a' || *name > 'z') && !strchr(DIGITS ".-_", *name))
            return "a host name has only letters, digits, '-', '_' and '.'";
    }
    return NULL;
}

/* `last` is the last label, which a final dot may follow. */
static const char *check_labels(const char *name, const char **last) {
    for (const char *label = *last = name; *label;) {
        size_t length = strcspn(label, ".");
        if (!length) return "a part of the host name is empty";
        if (length > LONGEST_LABEL) return "a part of the host name is longer than 63 characters";
        if ((size_t)(label - name) + length > LONGEST_NAME) return too_long;
        *last = label;
        label += length + (label[length] == '.');
    }
    return NULL;
}

/* Resolvers take "127.1" or "0x7f000001" for an address, and not all for the same one. */
static bool is_number(const char *label) {
    size_t length = strcspn(label, ".");
    if (strncmp(label, "0x", 2) == 0) return consists_of(label + 2, length - 2, DIGITS "abcdef");
    return consists_of(label, length, DIGITS);
}

static const char *read_name(rouse_address_list *list) {
    const char *last = "", *wrong = fold_name(list->name);
    if (!wrong) wrong = check_labels(list->name, &last);
    if (wrong) return wrong;
    if (is_number(last))
        return "the host is not an IPv4 address of four numbers from 0 to 255, nor a name";
    bool is_local = strcmp(last, "localhost") == 0 || strcmp(last, "localhost.") == 0;
    list->count = is_local ? 2 : 0;
    list->addresses[0] = (os_address){.family = OS_IPV4, .bytes = {127, 0, 0, 1}};
    list->addresses[1] = (os_address){.family = OS_IPV6, .bytes[15] = 1};
    return NULL;
}

static const char *read_host(rouse_address_list *list, bool bracketed) {
    list->count = 1;
    list->addresses[0] = (os_address){0};
    if (bracketed) return read_ipv6(list->name, list->addresses);
    /* Some systems let a part have leading zeros, which others read as octal. */
    bool numeric = rouse_os_parse_host(list->name, OS_IPV4, list->addresses);
    for (const char *part = list->name; numeric && part; part = strchr(part, '.')) {
        part += *part == '.';
        numeric = part[0] != '0' || part[1] == '.' || !part[1];
    }
    return numeric ? NULL : read_name(list);
}

/* The detail may reach a terminal or a log, so control characters do not go into it. */
static int refuse(const char *call, const char *text, const char *wrong) {
    char quote[LONGEST_QUOTE + 1];
    rouse_copy_text(quote, sizeof quote, text);
    for (char *each = quote; *each; each++)
        if ((unsigned char)*each < ' ' || *each == 0x7F) *each = '?';
    return rouse_fail(ROUSE_EINVAL, "%s: address \"%s\": %s", call, quote, wrong);
}

int rouse_address_parse(const char *call, const char *text, rouse_address_list *list) {
    if (!text) return rouse_fail_null(call, "address");
    list->text = text;
    const char *port_text = "", *wrong = split(text, list->name, &port_text);
    if (!wrong) wrong = read_port(port_text, &list->port);
    if (!wrong) wrong = read_host(list, *text == '[');
    if (wrong) return refuse(call, text, wrong);
    if (list->count) *list->name = '\0';
    for (size_t index = 0; index < list->count; index++)
        list->addresses[index].port = list->port;
    return 0;
}

int rouse_address_parse_peer(const char *call, const char *text, rouse_address_list *list) {
    int status = rouse_address_parse(call, text, list);
    return status || list->port ? status : refuse(call, text, "port 0 is only for listening");
}
