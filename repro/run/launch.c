#include "run/launch.h"

#include "peer/wire.h"
#include "system/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whole seconds get no fraction, since many programs take none. */
static void write_seconds(char *text, size_t size, int64_t duration_ms) {
    int end =
        snprintf(text, size, "%" PRId64 ".%03d", duration_ms / 1000, (int)(duration_ms % 1000));
    while (text[end - 1] == '0')
        end--;
    text[text[end - 1] == '.' ? end - 1 : end] = '\0';
}

void fill_in(struct text *filled, const char *pattern, const struct placeholders *values) {
    char port[16];
    char milliseconds[32];
    char seconds[32];
    (void)snprintf(port, sizeof port, "%d", values->port);
    (void)snprintf(milliseconds, sizeof milliseconds, "%" PRId64, values->timeout_ms);
    write_seconds(seconds, sizeof seconds, values->timeout_ms);
    const struct {
        const char *word;
        const char *value;
    } words[] = {{"{host}", WIRE_HOST},    {"{port}", port},       {"{timeout_ms}", milliseconds},
                 {"{timeout_s}", seconds}, {"{url}", values->url}, {"{ca}", values->ca},
                 {"{dir}", values->dir}};
    text_add(filled, "");
    while (*pattern) {
        size_t index = 0;
        while (index < COUNT_OF(words) &&
               strncmp(pattern, words[index].word, strlen(words[index].word)) != 0)
            index++;
        if (index < COUNT_OF(words) && words[index].value) {
            text_add(filled, words[index].value);
            pattern += strlen(words[index].word);
        } else {
            text_append(filled, pattern++, 1);
        }
    }
}

static char *filled_copy(const char *pattern, const struct placeholders *values) {
    struct text filled = {0};
    fill_in(&filled, pattern, values);
    return filled.data;
}

/* Whether one of the variables from `first` on has the name of `variable`. */
static bool is_set_later(const char *variable, const struct option_list *variables, size_t first) {
    for (size_t index = first; index < variables->count; index++)
        if (system_same_variable(variable, variables->items[index])) return true;
    return false;
}

static char **environment_with(const struct option_list *variables,
                               const struct placeholders *values) {
    uv_env_item_t *own = NULL;
    int own_count = 0;
    if (uv_os_environ(&own, &own_count) != 0) abort();
    char **environment = allocate((size_t)own_count + variables->count + 1, sizeof *environment);
    size_t count = 0;
    for (int index = 0; index < own_count; index++) {
        struct text variable = {0};
        text_format(&variable, "%s=%s", own[index].name, own[index].value);
        if (is_set_later(variable.data, variables, 0))
            text_free(&variable);
        else
            environment[count++] = variable.data;
    }
    uv_os_free_environ(own, own_count);
    for (size_t index = 0; index < variables->count; index++)
        if (!is_set_later(variables->items[index], variables, index + 1))
            environment[count++] = filled_copy(variables->items[index], values);
    return environment;
}

struct launch launch_prepare(const char *const *command, const struct option_list *variables,
                             const struct placeholders *values) {
    size_t count = 0;
    while (command[count])
        count++;
    struct launch launch = {allocate(count + 1, sizeof *launch.arguments),
                            environment_with(variables, values)};
    for (size_t index = 0; index < count; index++)
        launch.arguments[index] = filled_copy(command[index], values);
    return launch;
}

void launch_describe_failure(const struct launch *launch, int status, struct text *message) {
    text_format(message, "cannot start %s: %s", launch->arguments[0], uv_strerror(status));
    if (status == UV_ENOENT && strchr(launch->arguments[0], ' '))
        text_add(message, " (there is no shell: give each word as an argument of its own, or put "
                          "sh -c in front)");
}

static void free_strings(char **strings) {
    for (char **string = strings; *string; string++)
        free(*string);
    free(strings);
}

void launch_free(struct launch *launch) {
    free_strings(launch->arguments);
    free_strings(launch->environment);
}
