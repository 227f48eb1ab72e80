/* rouse-head: the first bytes that servers send. */
#ifndef HEAD_H
#define HEAD_H

#include "common/text.h"

#include <rouse.h>

enum exit_code {
    CODE_OK = 0,
    CODE_FAILED = 1,
    CODE_WRONG_USE = 2,
    CODE_TIMEOUT = 3,
    CODE_REFUSED = 4,
    CODE_CERTIFICATE = 5,
    CODE_UNKNOWN_HOST = 6
};

struct addresses {
    const char **items;
    size_t count;
    size_t after_list; /* how many of the last items were given after the "-" */
    struct text list;  /* what came on stdin; items point into it */
};

struct command {
    int64_t timeout_ms;
    int64_t bytes;
    int64_t jobs;
    bool tls;
    bool json;
    bool help;
    bool version;
    bool reads_list;
    const char *ca_file;
    struct text request;
    struct addresses addresses;
};

struct outcome {
    const char *address;
    int status;
    const char *detail;
    const char *data;
    size_t size;
    rouse_duration elapsed;
};

extern const char command_help[];

/* On failure these two have said why. */
bool command_parse(struct command *command, char **arguments);
bool addresses_read_stdin(struct addresses *addresses);
void addresses_add(struct addresses *addresses, const char *address);
void command_free(struct command *command);

/* Probes every address, writes the outcomes in their order, and gives the exit code. */
enum exit_code probe_all(const struct command *command, rouse_tls_context *context);

enum exit_code exit_code_for(int status);
void format_line(struct text *output, const struct outcome *outcome);
void format_json(struct text *output, const struct outcome *outcome);
/* The bytes alone: as they are, unless stdout is a terminal. */
void format_bytes(struct text *output, const struct outcome *outcome);
/* On failure it has said why. */
bool write_output(const char *data, size_t size);
/* Writes a line to stderr, with control characters escaped, and gives false. */
PRINTF_LIKE(1, 2) bool say_error(const char *format, ...);

#endif
