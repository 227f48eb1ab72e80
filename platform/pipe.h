/* Making the handles that carry bytes on one machine: standard streams, pipes, and local sockets.
 * None of these calls waits. socket.h has their type, and closes them. */
#ifndef ROUSE_PLATFORM_PIPE_H
#define ROUSE_PLATFORM_PIPE_H

#include "platform/socket.h"

typedef enum { OS_STANDARD_INPUT, OS_STANDARD_OUTPUT, OS_STANDARD_ERROR } os_standard;

/* Opens a handle of our own to whatever a standard stream is, and changes nothing about that. One
   that is closed counts as the null device. */
int rouse_os_standard_open(os_socket *handle, os_standard which);

/* Puts the null device in the place of a standard stream. */
int rouse_os_standard_end(os_standard which);

enum { OS_READS = 1, OS_WRITES = 2 };

/* Wraps a user's handle without changing it. If it does not suit these `uses`, the result is the
   rest of a sentence that says so, else NULL. */
const char *rouse_os_pipe_inspect(os_socket *handle, intptr_t native, unsigned uses);

/* Gives an inspected handle the settings of one that was opened here. */
void rouse_os_pipe_adopt(os_socket *handle);

/* Whether every reader of the pipe that this handle writes to has closed its end. */
bool rouse_os_pipe_has_lost_its_reader(const os_socket *handle);

/* NULL if `path` has the form of a local address. Else the rest of a sentence that says why not. */
const char *rouse_os_local_check(const char *path);

/* These two give ROUSE_EAGAIN when they have to be tried again, and no event will say when. For a
   connect the listener's queue is full. For a listen someone else is clearing the folder. */
int rouse_os_local_connect(os_socket *connection, const char *path);
int rouse_os_local_listen(os_socket *listener, const char *path);

#endif
