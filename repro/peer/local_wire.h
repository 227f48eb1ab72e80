/* The peer's end of a pipe or a local socket, on libuv and with no rouse in it. It only sends, and
   it has no ports, so the kernel's TCP table says nothing about it. */
#ifndef REPRO_LOCAL_WIRE_H
#define REPRO_LOCAL_WIRE_H

#include "common/text.h"
#include "peer/wire.h"

/* A named pipe cannot, and a half-close then closes it. */
#ifdef _WIN32
enum { LOCAL_SOCKETS_HALF_CLOSE = false };
#else
enum { LOCAL_SOCKETS_HALF_CLOSE = true };
#endif

/* These two return 0 or a libuv error code. Whatever they return, destroy the wire. */

/* Makes a pipe. Its reading end blocks, as a shell's would, and is the caller's. */
int local_wire_open_pipe(struct wire *wire, uv_file *reading_end);

/* Listens for one connection, at the path that belongs to a new `number`. */
int local_wire_listen(struct wire *wire, int *number);

/* Does not wait. After true, the wire that listened is the connection. */
bool local_wire_accept(struct wire *wire);

/* Appends the path of a Unix-domain socket, or on Windows of a named pipe. */
void local_wire_path(int number, struct text *path);

#endif
