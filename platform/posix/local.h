/* What the close of a Unix-domain listener needs of local.c. */
#ifndef ROUSE_PLATFORM_POSIX_LOCAL_H
#define ROUSE_PLATFORM_POSIX_LOCAL_H

#include "platform/socket.h"

/* Removes the file that the listener made, if its path still leads to that, and frees `extra`. */
void rouse_local_remove_own_file(os_socket *listener);

#endif
