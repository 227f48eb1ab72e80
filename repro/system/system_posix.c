#include "system/system.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void system_crash(void) {
    const struct rlimit no_core = {0, 0};
    (void)setrlimit(RLIMIT_CORE, &no_core);
    abort();
}

bool system_blurs_resets(void) {
    return false;
}

bool system_is_terminal(int descriptor) {
    return isatty(descriptor);
}

void system_quote(struct text *command, const char *argument) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";
    if (*argument && !argument[strspn(argument, plain)]) {
        text_add(command, argument);
        return;
    }
    /* Reports show control characters as escapes, which only $'...' reads back. */
    struct text shown = {0};
    text_add_escaped(&shown, ESCAPE_TERMINAL, argument);
    bool has_escapes = shown.size != strlen(argument);
    text_free(&shown);
    text_add(command, has_escapes ? "$'" : "'");
    for (; *argument; argument++) {
        if (*argument == '\'')
            text_add(command, has_escapes ? "\\'" : "'\\''");
        else if (*argument == '\\' && has_escapes)
            text_add(command, "\\\\");
        else
            text_append(command, argument, 1);
    }
    text_add(command, "'");
}

bool system_same_variable(const char *one, const char *other) {
    return strncmp(one, other, strcspn(one, "=") + 1) == 0;
}

const char *system_crash_name(int64_t exit_status, int signal_number) {
    static const struct {
        int number;
        const char *name;
    } faults[] = {{SIGSEGV, "SIGSEGV"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},
                  {SIGILL, "SIGILL"},   {SIGFPE, "SIGFPE"},   {SIGTRAP, "SIGTRAP"},
                  {SIGPIPE, "SIGPIPE"}};
    /* A shell between the harness and the program turns a signal into 128 + its number. */
    for (size_t index = 0; index < COUNT_OF(faults); index++)
        if (signal_number == faults[index].number || exit_status == 128 + faults[index].number)
            return faults[index].name;
    if (signal_number == SIGKILL) return "SIGKILL";
    return signal_number && signal_number != SIGALRM ? "a signal" : NULL;
}

/* In a session of its own, the child leads a process group that can be killed as one. */
unsigned system_spawn_flags(void) {
    return UV_PROCESS_DETACHED;
}

void system_tree_open(struct process_tree *tree, const uv_process_t *root) {
    *tree = (struct process_tree){.root = root->pid};
}

/* Orphans of the group have become our children, and a long run must not fill up with zombies. */
void system_tree_close(struct process_tree *tree) {
    enum { WAIT_LIMIT_MS = 100 };
    for (int waited_ms = 0; waited_ms < WAIT_LIMIT_MS;) {
        pid_t reaped = waitpid(-tree->root, NULL, WNOHANG);
        if (reaped < 0) return;
        if (reaped > 0) continue;
        uv_sleep(1);
        waited_ms++;
    }
}
