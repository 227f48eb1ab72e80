#include "rouse/budget.h"

#include <stdio.h>

#include "rouse/status.h"

enum { MAX_DIGITS = 8, MAX_VALUE = 99999999, UNIT_COUNT = 6 };

static const struct {
    char letter;
    rouse_duration length;
} units[UNIT_COUNT] = {{'n', 1},
                       {'u', ROUSE_US(1)},
                       {'m', ROUSE_MS(1)},
                       {'S', ROUSE_SEC(1)},
                       {'M', ROUSE_SEC(60)},
                       {'H', ROUSE_SEC(3600)}};

int rouse_grpc_timeout_format(rouse_duration timeout, char *text, size_t capacity) {
    if (text && capacity) *text = '\0';
    if (!text || capacity < ROUSE_GRPC_TIMEOUT_SIZE)
        return rouse_fail(ROUSE_EINVAL, "rouse_grpc_timeout_format: text needs room for %d bytes",
                          ROUSE_GRPC_TIMEOUT_SIZE);
    if (timeout < 1) timeout = 1;
    /* A coarser unit is taken while the digits are too many, or while it loses nothing. */
    size_t unit = 0;
    while (unit + 1 < UNIT_COUNT &&
           (timeout / units[unit].length > MAX_VALUE || timeout % units[unit + 1].length == 0))
        unit++;
    int value = (int)(timeout / units[unit].length);
    if (timeout == INT64_MAX) value = MAX_VALUE;
    snprintf(text, capacity, "%d%c", value, units[unit].letter);
    return 0;
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* The text comes from a peer, so it is kept out of the detail, which may reach a terminal. */
static int refuse(const char *why) {
    return rouse_fail(ROUSE_EINVAL, "rouse_grpc_timeout_parse: %s", why);
}

int rouse_grpc_timeout_parse(const char *text, size_t size, rouse_duration *timeout) {
    if (!timeout) return refuse("timeout is NULL");
    *timeout = 0;
    if (!text) return refuse("text is NULL");
    while (size && is_blank(text[size - 1]))
        size--;
    for (; size && is_blank(*text); size--)
        text++;

    size_t digits = 0;
    int64_t value = 0;
    for (; digits < size && text[digits] >= '0' && text[digits] <= '9'; digits++) {
        if (digits == MAX_DIGITS) return refuse("the value has more than 8 digits");
        value = value * 10 + (text[digits] - '0');
    }
    if (!digits) return refuse("the value does not start with a digit");
    for (size_t unit = 0; unit < UNIT_COUNT && size == digits + 1; unit++) {
        if (text[digits] != units[unit].letter) continue;
        *timeout = value > INT64_MAX / units[unit].length ? INT64_MAX : value * units[unit].length;
        return 0;
    }
    return refuse("the digits must be followed by one unit: H, M, S, m, u or n");
}
