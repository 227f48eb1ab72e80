/* The command line. */
#include "common/options.h"
#include "head.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { TIMEOUT_LIMIT_MS = 24 * 3600 * 1000, BYTES_LIMIT = 16 * 1024 * 1024, JOBS_LIMIT = 1000 };

const char command_help[] =
    "Usage: rouse-head [OPTION...] HOST:PORT...\n"
    "       rouse-head [OPTION...] < LIST\n"
    "Connects, reads once and closes. With one address it writes the bytes to stdout.\n"
    "With many, or a list on stdin, it probes them side by side and writes a line for each.\n"
    "\n"
    "  --timeout TIME  for each address, from lookup to first bytes: 500ms, 5s (default), 2min\n"
    "  --bytes N       read at most this many (default 1024)\n"
    "  --tls           use TLS, and verify the server against the system's roots\n"
    "  --ca FILE       use TLS, and trust the authorities in this PEM file instead\n"
    "  --send TEXT     send this first; it may hold \\r, \\n, \\t, \\0, \\\\ and \\xHH\n"
    "  --json          write a JSON object for each address, one a line\n"
    "  --jobs N        probe at most this many at once (default 100)\n"
    "  --help, --version\n"
    "\n"
    "Exit status, of the first address that failed: 0 none did, 1 another failure, 2 wrong use,\n"
    "3 timeout, 4 connection refused, 5 certificate refused, 6 unknown host.\n";

/* Gives how many characters after the backslash belong to the escape; 0 if it is none. */
static size_t decode_escape(const char *escape, char *byte) {
    static const char letters[] = "rnt0\\";
    static const char bytes[] = "\r\n\t\0\\";
    const char *letter = *escape ? strchr(letters, *escape) : NULL;
    if (letter) {
        *byte = bytes[letter - letters];
        return 1;
    }
    if (*escape != 'x' || !isxdigit((unsigned char)escape[1]) ||
        !isxdigit((unsigned char)escape[2]))
        return 0;
    const char digits[] = {escape[1], escape[2], '\0'};
    *byte = (char)strtol(digits, NULL, 16);
    return 3;
}

static bool decode_request(const char *text, struct text *request) {
    for (; *text; text++) {
        char byte = *text;
        if (byte == '\\') {
            size_t length = decode_escape(text + 1, &byte);
            if (!length)
                return say_error("--send knows \\r, \\n, \\t, \\0, \\\\ and \\xHH, not '%.4s'",
                                 text);
            text += length;
        }
        text_append(request, &byte, 1);
    }
    return true;
}

bool command_parse(struct command *command, char **arguments) {
    *command = (struct command){.timeout_ms = 5000, .bytes = 1024, .jobs = 100};
    const char *request = "";
    const struct option_spec specs[] = {
        {"--timeout", OPTION_DURATION, &command->timeout_ms, 1, TIMEOUT_LIMIT_MS},
        {"--bytes", OPTION_NUMBER, &command->bytes, 1, BYTES_LIMIT},
        {"--jobs", OPTION_NUMBER, &command->jobs, 1, JOBS_LIMIT},
        {"--tls", OPTION_FLAG, &command->tls, 0, 0},
        {"--ca", OPTION_STRING, &command->ca_file, 0, 0},
        {"--send", OPTION_STRING, &request, 0, 0},
        {"--json", OPTION_FLAG, &command->json, 0, 0},
        {"--help", OPTION_FLAG, &command->help, 0, 0},
        {"-h", OPTION_FLAG, &command->help, 0, 0},
        {"--version", OPTION_FLAG, &command->version, 0, 0}};
    for (bool takes_options = true; *arguments; arguments++) {
        char error[OPTION_ERROR_SIZE];
        if (takes_options && !options_parse(specs, COUNT_OF(specs), &arguments, error))
            return say_error("%s; see --help", error);
        if (!*arguments) break;
        if (takes_options && strcmp(*arguments, "--") == 0)
            takes_options = false;
        else if (strcmp(*arguments, "-") == 0)
            command->reads_list = true;
        else {
            addresses_add(&command->addresses, *arguments);
            command->addresses.after_list += command->reads_list;
        }
    }
    if (command->help || command->version) return true;
    if (command->ca_file) command->tls = true;
    if (!command->addresses.count && !command->reads_list) {
        if (uv_guess_handle(0) == UV_TTY) return say_error("no address was given; see --help");
        command->reads_list = true;
    }
    return decode_request(request, &command->request);
}

void command_free(struct command *command) {
    text_free(&command->request);
    text_free(&command->addresses.list);
    free(command->addresses.items);
}
