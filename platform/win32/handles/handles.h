/* What the files of this folder share. */
#ifndef ROUSE_PLATFORM_WIN32_HANDLES_HANDLES_H
#define ROUSE_PLATFORM_WIN32_HANDLES_HANDLES_H

#include "platform/win32/handles/background.h"

/* Each takes an operation as far as it goes, under the lock, and gives its error. After
   NATIVE_WOULD_BLOCK the call of its direction is running, and the step is repeated at its end. */
int rouse_step_input(handle_state *state, io_operation *operation);  /* input.c */
int rouse_step_accept(handle_state *state, io_operation *operation); /* local.c */

/* An operation has stopped waiting for input. */
void rouse_input_is_unwanted(handle_state *state);

/* pipe.c: a copy of `size` bytes of UTF-8 as UTF-16, from malloc. -1 takes a whole string. */
int rouse_widen(const char *text, int size, wchar_t **wide);

/* local.c: the server's side of an overlapped byte pipe. INVALID_HANDLE_VALUE after a failure. */
HANDLE rouse_create_pipe_instance(const wchar_t *name, bool is_first);

#endif
