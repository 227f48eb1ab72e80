#include "system/proc_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Children do not inherit a file that is opened in this mode. */
#ifdef _WIN32
#define PRIVATE_READ_MODE "rN"
#else
#define PRIVATE_READ_MODE "re"
#endif

/* The kernel's numbers, which the headers of Windows do not have. */
enum { ESTABLISHED = 1, SYN_SENT, SYN_RECEIVED, FIN_WAIT_1, FIN_WAIT_2, CLOSE_WAIT = 8 };

enum socket_state proc_table_state(long kernel_state) {
    switch (kernel_state) {
    case ESTABLISHED:
    case SYN_RECEIVED: return SOCKET_ESTABLISHED;
    case CLOSE_WAIT: return SOCKET_CLOSE_WAIT;
    case FIN_WAIT_1:
    case FIN_WAIT_2: return SOCKET_FIN_WAIT;
    default: return SOCKET_CLOSING;
    }
}

/* The hexadecimal number after the next colon. */
static long after_colon(char **at) {
    char *colon = strchr(*at, ':');
    return colon ? strtol(colon + 1, at, 16) : -1;
}

/* A line is "slot: address:port address:port state unsent:unread timer:when retries user probes
   inode ...". */
static bool parse_row(char *line, int *local_port, int remote_port, struct socket_row *row) {
    char *at = strchr(line, ':');
    if (!at++) return false;
    long port = after_colon(&at);
    if (after_colon(&at) != remote_port) return false;
    long state = strtol(at, &at, 16);
    if (*local_port ? port != *local_port : state != SYN_SENT) return false;
    *local_port = (int)port;
    row->state = proc_table_state(state);
    row->unsent = strtol(at, &at, 16);
    row->unread = after_colon(&at);
    (void)after_colon(&at);
    for (int field = 0; field < 3; field++)
        (void)strtoll(at, &at, 16);
    row->id = strtoll(at, NULL, 10);
    return true;
}

static bool search(const char *folder, const char *name, int *local_port, int remote_port,
                   struct socket_row *row) {
    char line[256];
    (void)snprintf(line, sizeof line, "%s%s", folder, name);
    FILE *table = fopen(line, PRIVATE_READ_MODE);
    if (!table) return false;
    bool found = false;
    row->state = SOCKET_GONE;
    while (!found && fgets(line, sizeof line, table))
        found = parse_row(line, local_port, remote_port, row);
    (void)fclose(table);
    return found;
}

struct socket_row proc_table_row(const char *folder, int *local_port, int remote_port) {
    struct socket_row row = {SOCKET_UNKNOWN, -1, 0, -1};
    /* The table is read in pages and can skip a row while others change, so look twice. A
       dual-stack socket, such as Java's, is listed under IPv6. */
    for (int attempt = 0; attempt < 2; attempt++)
        if (search(folder, "tcp", local_port, remote_port, &row) ||
            search(folder, "tcp6", local_port, remote_port, &row))
            break;
    return row;
}
