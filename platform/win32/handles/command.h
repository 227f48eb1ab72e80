/* A process's plan in the form that CreateProcess wants. */
#ifndef ROUSE_PLATFORM_WIN32_HANDLES_COMMAND_H
#define ROUSE_PLATFORM_WIN32_HANDLES_COMMAND_H

#include "platform/process.h"

typedef struct {
    wchar_t *program, *line;
    wchar_t *environment, *folder; /* NULL for ours */
} windows_command;

/* Free the command whether or not this succeeds. `culprit` is as for rouse_os_process_start. */
int rouse_command_make(windows_command *command, const os_process_plan *plan, const char **culprit);
void rouse_command_free(windows_command *command);

#endif
