/* Runs a command, prints its output line by line with the time of each, and ends the command and
 * its descendants if it is not done in time. The exit status is the command's, or 124 after the
 * timeout, or 125 if the command could not be run or Ctrl-C was pressed.
 *
 * Usage: example-timeout TIMEOUT_MS COMMAND [ARGUMENT...]
 */
#include <rouse.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *const *arguments;
    rouse_duration timeout;
    rouse_stream *out;
    bool has_exited;
    int exit_status;
} command;

static int stamp_lines(rouse_stream *from, rouse_stream *to) {
    rouse_instant start = rouse_now();
    for (;;) {
        char line[4096], stamp[32];
        size_t size;
        int status = rouse_read_until(from, "\n", 1, line, sizeof line, &size);
        if (status == ROUSE_ETOOBIG || status == ROUSE_ETRUNCATED) /* a long line, or the last */
            status = rouse_read(from, line, sizeof line, &size);
        if (status) return status == ROUSE_EOF ? 0 : status;
        long long ms = (rouse_now().ns - start.ns) / ROUSE_MS(1);
        status = rouse_write(to, stamp, (size_t)snprintf(stamp, sizeof stamp, "%6lld ms  ", ms));
        if (!status) status = rouse_write(to, line, size);
        if (status) return status;
    }
}

static int run_command(rouse_scope *scope, void *arg) {
    command *self = arg;
    rouse_process_options options = {
        .input.to = ROUSE_REDIRECT_NULL, .errors.to = ROUSE_REDIRECT_OUTPUT, .grace = ROUSE_SEC(2)};
    rouse_process *process;
    int status = rouse_process_start(&process, scope, self->arguments, &options);
    if (!status) status = stamp_lines(rouse_process_stream(process), self->out);
    if (!status) status = rouse_process_wait(process, &self->exit_status);
    self->has_exited = !status;
    return status;
}

static int run_in_time(void *arg) {
    command *self = arg;
    rouse_token *ctrl_c = NULL;
    rouse_signal_watch *watch = NULL;
    int status = rouse_token_create(&ctrl_c);
    if (!status) status = rouse_signal_watch_start(&watch, ctrl_c);
    if (!status) status = rouse_stdio_open(&self->out);
    if (!status) status = rouse_scope_run(run_command, self, rouse_after(self->timeout), ctrl_c);
    rouse_close(self->out);
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(ctrl_c);
    return status;
}

int main(int argc, char **argv) {
    char *rest = "";
    long long timeout_ms = argc > 2 ? strtoll(argv[1], &rest, 10) : 0;
    if (*rest || timeout_ms <= 0 || timeout_ms > INT32_MAX) {
        (void)fputs("Usage: example-timeout TIMEOUT_MS COMMAND [ARGUMENT...]\n", stderr);
        return 2;
    }
    command self = {.arguments = (const char *const *)argv + 2, .timeout = ROUSE_MS(timeout_ms)};
    int status = rouse_run(run_in_time, &self, NULL);
    if (status) (void)fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
    if (status == ROUSE_EDEADLINE) return 124;
    if (status || !self.has_exited) return 125;
    return self.exit_status < 0 ? 128 - self.exit_status : self.exit_status;
}
