/* A table-driven parser for long options. It depends on the C library alone. */
#ifndef TOOLS_COMMON_OPTIONS_H
#define TOOLS_COMMON_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum option_kind {
    OPTION_FLAG,     /* bool */
    OPTION_STRING,   /* const char * */
    OPTION_LIST,     /* struct option_list; the option may be repeated */
    OPTION_NUMBER,   /* int64_t, within minimum..maximum */
    OPTION_DURATION, /* int64_t milliseconds, within minimum..maximum; written 500ms, 1.5s or 2min
                      */
};

enum { OPTION_LIST_LIMIT = 256, OPTION_ERROR_SIZE = 256 };

struct option_list {
    const char *items[OPTION_LIST_LIMIT];
    size_t count;
};

struct option_spec {
    const char *name; /* with its dashes */
    enum option_kind kind;
    void *value;
    int64_t minimum;
    int64_t maximum;
};

/* Takes `--name value` and `--name=value` from the NULL-terminated `*arguments`, and leaves that at
   the first argument that is no option, or at `--`. On failure `error` says why. */
bool options_parse(const struct option_spec *specs, size_t spec_count, char ***arguments,
                   char error[OPTION_ERROR_SIZE]);

/* Reads the whole of `string` as a number and a unit: ms, s or min, in lower case. */
bool parse_duration_ms(const char *string, int64_t *duration_ms);

#endif
