/* Linux's table of TCP sockets, which a program under Wine can read too. */
#ifndef REPRO_PROC_TABLE_H
#define REPRO_PROC_TABLE_H

#include "system/system.h"

/* `folder` is how this program names /proc/net/. A `*local_port` of 0 asks for any socket that is
   still connecting, and is replaced by the port of that socket. */
struct socket_row proc_table_row(const char *folder, int *local_port, int remote_port);
enum socket_state proc_table_state(long kernel_state);

#endif
