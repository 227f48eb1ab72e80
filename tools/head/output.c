/* What is written of an outcome. A peer's bytes and a user's addresses are escaped alike. */
#include "head.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

struct verdict {
    const char *word;
    enum exit_code code;
};

static struct verdict verdict_for(int status) {
    switch (status) {
    case 0: return (struct verdict){"ok", CODE_OK};
    case ROUSE_EINVAL:
    case ROUSE_ENOTSUP: return (struct verdict){"invalid", CODE_WRONG_USE};
    case ROUSE_EDEADLINE:
    case ROUSE_ETIMEDOUT: return (struct verdict){"timeout", CODE_TIMEOUT};
    case ROUSE_ECONNREFUSED: return (struct verdict){"refused", CODE_REFUSED};
    case ROUSE_ECERT: return (struct verdict){"certificate", CODE_CERTIFICATE};
    case ROUSE_ERESOLVER:
    case ROUSE_ENOTFOUND: return (struct verdict){"unknown-host", CODE_UNKNOWN_HOST};
    case ROUSE_EOF: return (struct verdict){"closed", CODE_FAILED};
    case ROUSE_ECONNRESET: return (struct verdict){"reset", CODE_FAILED};
    default: return (struct verdict){"failed", CODE_FAILED};
    }
}

enum exit_code exit_code_for(int status) {
    return verdict_for(status).code;
}

void format_line(struct text *output, const struct outcome *outcome) {
    text_add_escaped(output, ESCAPE_TERMINAL, outcome->address);
    text_format(output, "\t%s\t", verdict_for(outcome->status).word);
    text_escape(output, ESCAPE_TERMINAL, outcome->data, outcome->size);
    text_add_escaped(output, ESCAPE_TERMINAL, outcome->detail);
    text_add(output, "\n");
}

void format_json(struct text *output, const struct outcome *outcome) {
    static const char digits[] = "0123456789abcdef";
    text_add(output, "{\"address\":\"");
    text_add_escaped(output, ESCAPE_JSON, outcome->address);
    text_format(output, "\",\"status\":\"%s\",\"elapsed_ms\":%.3f,\"bytes\":%zu,\"data\":\"",
                verdict_for(outcome->status).word, (double)outcome->elapsed / 1e6, outcome->size);
    text_escape(output, ESCAPE_JSON, outcome->data, outcome->size);
    text_add(output, "\",\"hex\":\"");
    for (size_t i = 0; i < outcome->size; i++) {
        unsigned char byte = (unsigned char)outcome->data[i];
        const char pair[] = {digits[byte >> 4], digits[byte & 15]};
        text_append(output, pair, sizeof pair);
    }
    text_add(output, "\",\"error\":\"");
    text_add_escaped(output, ESCAPE_JSON, outcome->detail);
    text_add(output, "\"}\n");
}

void format_bytes(struct text *output, const struct outcome *outcome) {
    if (uv_guess_handle(1) != UV_TTY) {
        text_append(output, outcome->data, outcome->size);
        return;
    }
    /* Lines stay lines. A carriage return alone could hide what came before it. */
    for (size_t at = 0; at < outcome->size;) {
        const char *line = outcome->data + at;
        const char *end = memchr(line, '\n', outcome->size - at);
        size_t size = end ? (size_t)(end - line) : outcome->size - at;
        text_escape(output, ESCAPE_TERMINAL, line, size - (end && size && end[-1] == '\r'));
        text_add(output, "\n");
        at += size + 1;
    }
}

bool write_output(const char *data, size_t size) {
    if (fwrite(data, 1, size, stdout) == size && fflush(stdout) == 0) return true;
    /* A reader such as `head` has seen enough, which needs no comment. */
    return errno != EPIPE && say_error("cannot write to stdout: %s", strerror(errno));
}

bool say_error(const char *format, ...) {
    struct text message = {0};
    struct text escaped = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&message, format, arguments);
    va_end(arguments);
    text_escape(&escaped, ESCAPE_TERMINAL, message.data, message.size);
    (void)fprintf(stderr, "rouse-head: %s\n", text_string(&escaped));
    text_free(&message);
    text_free(&escaped);
    return false;
}
