/* What the command line asks for. */
#ifndef REPRO_SETTINGS_H
#define REPRO_SETTINGS_H

#include "common/options.h"
#include "common/text.h"

enum { STATUS_AS_EXPECTED = 0, STATUS_CASE_FAILED = 1, STATUS_WRONG_USE = 2 };

enum command {
    COMMAND_MATRIX,
    COMMAND_CLIENT,
    COMMAND_SERVER,
    COMMAND_SERVE,
    COMMAND_SWEEP,
    COMMAND_LIST,
    COMMAND_INSPECT
};
enum protocol { PROTOCOL_NONE, PROTOCOL_TLS, PROTOCOL_HTTP, PROTOCOL_HTTPS };
enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_JUNIT, FORMAT_TAP };

enum {
    DEFAULT_JOBS = 16,
    DEFAULT_TIMEOUT_MS = 1000,
    DEFAULT_PATIENCE_MS = 5000,
    DEFAULT_STARTUP_MS = 20000
};

struct settings {
    const char *invoked_as;
    enum command command;
    char **operands; /* NULL-terminated: the program and its arguments, or a script */
    enum format format;
    const char *output;
    struct option_list filters;
    struct option_list exclusions;
    struct option_list backends;
    struct option_list scripts;
    struct option_list variables; /* NAME=VALUE */
    const char *upstream;
    struct option_list results; /* the files and folders that a sweep compares */
    struct option_list faults;
    const char *at;
    const char *save;
    int64_t points; /* 0: as many as the turns need */
    int64_t repeat;
    int64_t seed; /* -1: none */
    int64_t jobs;
    int64_t timeout_ms; /* 0: each case has its own */
    int64_t patience_ms;
    int64_t startup_ms;
    int64_t watch_ms; /* 0: as long as it takes to be sure */
    int64_t port;
    int64_t connections; /* 0: no end */
    const char *ca_path;
    enum protocol protocol;
    bool strict;
    bool deadline_is_total;
    bool fail_on_skip;
    bool quiet;
    bool full;
    bool help;
    bool version;
};

extern const char *const protocol_names[]; /* by enum protocol; the first is "tcp" */

static inline bool protocol_has_tls(enum protocol protocol) {
    return protocol == PROTOCOL_TLS || protocol == PROTOCOL_HTTPS;
}

static inline bool protocol_has_http(enum protocol protocol) {
    return protocol == PROTOCOL_HTTP || protocol == PROTOCOL_HTTPS;
}

/* On failure it has said why. */
bool settings_parse(struct settings *settings, char **arguments);
void print_usage(void);
/* Whether an argument of the program, or a value of --env, holds this word in braces. */
bool program_mentions(const struct settings *settings, const char *placeholder);
bool program_takes_timeout(const struct settings *settings);
/* Writes one escaped line to stderr. Returns false, for the caller to pass on. */
PRINTF_LIKE(1, 2) bool complain(const char *format, ...);

#endif
