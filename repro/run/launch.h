/* The program's command line and environment, with the words in braces replaced. */
#ifndef REPRO_LAUNCH_H
#define REPRO_LAUNCH_H

#include "settings.h"

/* What the words stand for. A word whose string is NULL is left as it is. */
struct placeholders {
    int port;
    int64_t timeout_ms; /* for {timeout_ms} and {timeout_s} */
    const char *url;
    const char *ca;
    const char *dir;
};

struct launch {
    char **arguments;
    char **environment; /* the harness's own, changed by --env */
};

/* Appends `pattern` to `filled`. What a word stands for is not searched for further words. */
void fill_in(struct text *filled, const char *pattern, const struct placeholders *values);
/* `command` ends with NULL. `variables` are NAME=VALUE, and the last of a name counts. */
struct launch launch_prepare(const char *const *command, const struct option_list *variables,
                             const struct placeholders *values);
/* Appends why the program could not be started. `status` is a libuv error code. */
void launch_describe_failure(const struct launch *launch, int status, struct text *message);
void launch_free(struct launch *launch);

#endif
