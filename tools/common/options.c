#include "common/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool parse_duration_ms(const char *string, int64_t *duration_ms) {
    static const struct {
        const char *name;
        double scale;
    } units[] = {{"ms", 1},        {"s", 1000},       {"sec", 1000},
                 {"second", 1000}, {"seconds", 1000}, {"min", 60000}};
    char *unit = NULL;
    double number = strtod(string, &unit);
    if (unit == string || unit != string + strspn(string, "0123456789.")) return false;
    for (size_t index = 0; index < sizeof units / sizeof units[0]; index++) {
        if (strcmp(unit, units[index].name) != 0) continue;
        double rounded = number * units[index].scale + 0.5;
        *duration_ms = rounded > 1e15 ? INT64_C(1000000000000000) : (int64_t)rounded;
        return true;
    }
    return false;
}

static bool parse_number(const char *string, int64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoll(string, &end, 10);
    return end != string && !*end && !errno;
}

static bool store_quantity(const struct option_spec *spec, const char *value, char *error) {
    bool is_duration = spec->kind == OPTION_DURATION;
    int64_t number = 0;
    bool valid = is_duration ? parse_duration_ms(value, &number) : parse_number(value, &number);
    if (valid && number >= spec->minimum && number <= spec->maximum) {
        *(int64_t *)spec->value = number;
        return true;
    }
    const char *unit = is_duration ? "ms" : "";
    (void)snprintf(error, OPTION_ERROR_SIZE,
                   "%s needs %s from %" PRId64 "%s to %" PRId64 "%s, not '%.60s'", spec->name,
                   is_duration ? "a duration with its unit (500ms, 2s)" : "a whole number",
                   spec->minimum, unit, spec->maximum, unit, value);
    return false;
}

static bool store(const struct option_spec *spec, const char *value, char *error) {
    if (spec->kind == OPTION_STRING) {
        *(const char **)spec->value = value;
        return true;
    }
    if (spec->kind != OPTION_LIST) return store_quantity(spec, value, error);
    struct option_list *list = spec->value;
    if (list->count == OPTION_LIST_LIMIT) {
        (void)snprintf(error, OPTION_ERROR_SIZE, "%s may be given at most %d times", spec->name,
                       OPTION_LIST_LIMIT);
        return false;
    }
    list->items[list->count++] = value;
    return true;
}

static bool refuse(char *error, const char *argument, const char *reason) {
    (void)snprintf(error, OPTION_ERROR_SIZE, "'%.60s' %s", argument, reason);
    return false;
}

bool options_parse(const struct option_spec *specs, size_t spec_count, char ***arguments,
                   char error[OPTION_ERROR_SIZE]) {
    for (const char *argument; (argument = **arguments) != NULL; ++*arguments) {
        if (argument[0] != '-' || !argument[1] || strcmp(argument, "--") == 0) break;
        size_t length = strcspn(argument, "=");
        const struct option_spec *spec = NULL;
        for (size_t index = 0; index < spec_count; index++)
            if (strncmp(specs[index].name, argument, length) == 0 && !specs[index].name[length])
                spec = &specs[index];
        if (!spec) return refuse(error, argument, "is not an option");
        if (spec->kind == OPTION_FLAG) {
            if (argument[length]) return refuse(error, spec->name, "takes no value");
            *(bool *)spec->value = true;
            continue;
        }
        const char *value = argument[length] ? argument + length + 1 : *++*arguments;
        if (!value || strcmp(value, "--") == 0) return refuse(error, spec->name, "needs a value");
        if (!store(spec, value, error)) return false;
    }
    return true;
}
