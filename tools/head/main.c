#include "common/start.h"
#include "head.h"

#include <stdio.h>
#include <string.h>

static enum exit_code print(const char *text) {
    return write_output(text, strlen(text)) ? CODE_OK : CODE_FAILED;
}

static enum exit_code print_version(void) {
    char line[64];
    (void)snprintf(line, sizeof line, "rouse-head %s\n", rouse_version());
    return print(line);
}

static enum exit_code run(struct command *command) {
    if (command->help) return print(command_help);
    if (command->version) return print_version();

    rouse_tls_context *context = NULL;
    const rouse_tls_options options = {.ca_file = command->ca_file};
    int status = command->tls ? rouse_tls_context_create(&context, ROUSE_TLS_CLIENT, &options) : 0;
    if (status) {
        (void)say_error("%s", rouse_error_detail());
        return exit_code_for(status);
    }
    enum exit_code code = CODE_WRONG_USE;
    if (!command->reads_list || addresses_read_stdin(&command->addresses))
        code = probe_all(command, context);
    rouse_tls_context_destroy(context);
    return code;
}

int main(int argc, char **argv) {
    (void)argc;
    exit_without_memory_as("rouse-head", CODE_FAILED);
    struct command command;
    bool is_valid = command_parse(&command, tool_start(argv) + 1);
    enum exit_code code = is_valid ? run(&command) : CODE_WRONG_USE;
    command_free(&command);
    return (int)code;
}
