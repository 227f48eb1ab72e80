#include "system/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static enum socket_state state_of(long kernel_state) {
    switch (kernel_state) {
    case TCP_ESTABLISHED:
    case TCP_SYN_RECV: return SOCKET_ESTABLISHED;
    case TCP_CLOSE_WAIT: return SOCKET_CLOSE_WAIT;
    case TCP_FIN_WAIT1:
    case TCP_FIN_WAIT2: return SOCKET_FIN_WAIT;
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
static bool parse_row(char *line, int local_port, int remote_port, struct socket_row *row) {
    char *at = strchr(line, ':');
    if (!at++ || after_colon(&at) != local_port || after_colon(&at) != remote_port) return false;
    row->state = state_of(strtol(at, &at, 16));
    row->unsent = strtol(at, &at, 16);
    row->unread = after_colon(&at);
    (void)after_colon(&at);
    for (int field = 0; field < 3; field++)
        (void)strtoll(at, &at, 16);
    row->id = strtoll(at, NULL, 10);
    return true;
}

static bool search(const char *path, int local_port, int remote_port, struct socket_row *row) {
    FILE *table = fopen(path, "re");
    if (!table) return false;
    char line[256];
    bool found = false;
    row->state = SOCKET_GONE;
    while (!found && fgets(line, sizeof line, table))
        found = parse_row(line, local_port, remote_port, row);
    (void)fclose(table);
    return found;
}

struct socket_row system_socket_row(int local_port, int remote_port) {
    struct socket_row row = {SOCKET_UNKNOWN, -1, 0, -1};
    /* The table is read in pages and can skip a row while others change, so look twice. A
       dual-stack socket, such as Java's, is listed under IPv6. */
    for (int attempt = 0; attempt < 2; attempt++)
        if (search("/proc/net/tcp", local_port, remote_port, &row) ||
            search("/proc/net/tcp6", local_port, remote_port, &row))
            break;
    return row;
}

bool system_counts_unread(void) {
    return true;
}
