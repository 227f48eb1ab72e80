/* Which host of the simulated network a task is on, and what names mean there. */
#ifndef ROUSE_NET_ADDRESS_SIM_HOSTS_H
#define ROUSE_NET_ADDRESS_SIM_HOSTS_H

#include "platform/resolver.h"
#include "rouse/token.h"

/* As rouse_os_socket_open, for a task of a simulated run. */
int rouse_sim_hosts_open_socket(os_socket *socket, os_socket_kind kind, os_family family);

/* As rouse_os_resolve. It waits, until a cancel, only if the explorer keeps the answer back. */
int rouse_sim_hosts_resolve(const char *name, os_answer *answer);

/* Whether this is the token by which a crash cancels the tasks of a host. */
bool rouse_sim_hosts_own_token(const rouse_token *token);

#endif
