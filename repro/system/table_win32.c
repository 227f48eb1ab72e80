#include "system/proc_table.h"

#include <iphlpapi.h>
#include <stdlib.h>
#include <string.h>

static enum socket_state state_of(DWORD state) {
    switch (state) {
    case MIB_TCP_STATE_ESTAB:
    case MIB_TCP_STATE_SYN_RCVD: return SOCKET_ESTABLISHED;
    case MIB_TCP_STATE_CLOSE_WAIT: return SOCKET_CLOSE_WAIT;
    case MIB_TCP_STATE_FIN_WAIT1:
    case MIB_TCP_STATE_FIN_WAIT2: return SOCKET_FIN_WAIT;
    default: return SOCKET_CLOSING;
    }
}

static MIB_TCPTABLE *read_table(void) {
    DWORD size = 1 << 16;
    for (int attempt = 0; attempt < 4; attempt++) {
        size *= 2; /* the table may grow between the calls */
        MIB_TCPTABLE *table = allocate(1, size);
        if (GetTcpTable(table, &size, FALSE) == NO_ERROR) return table;
        free(table);
    }
    return NULL;
}

/* Wine's sockets are those of Linux, whose own table is quicker to read and also has the queues. */
static struct socket_row row_of_host(int *local_port, int remote_port) {
    if (strcmp(system_platform(), "wine") != 0)
        return (struct socket_row){SOCKET_UNKNOWN, -1, 0, -1};
    return proc_table_row("Z:/proc/net/", local_port, remote_port);
}

struct socket_row system_socket_row(int local_port, int remote_port) {
    struct socket_row row = row_of_host(&local_port, remote_port);
    if (row.state != SOCKET_UNKNOWN) return row;
    MIB_TCPTABLE *table = read_table();
    if (!table) return row;
    row.state = SOCKET_GONE;
    const MIB_TCPROW *entry = table->table;
    for (DWORD index = 0; index < table->dwNumEntries; index++, entry++)
        if (ntohs((u_short)entry->dwLocalPort) == local_port &&
            ntohs((u_short)entry->dwRemotePort) == remote_port)
            row.state = state_of(entry->dwState);
    free(table);
    return row;
}

int system_connecting_port(int remote_port) {
    int port = 0;
    if (row_of_host(&port, remote_port).state != SOCKET_UNKNOWN) return port;
    MIB_TCPTABLE *table = read_table();
    if (!table) return -1;
    const MIB_TCPROW *entry = table->table;
    for (DWORD index = 0; index < table->dwNumEntries; index++, entry++)
        if (entry->dwState == MIB_TCP_STATE_SYN_SENT &&
            ntohs((u_short)entry->dwRemotePort) == remote_port)
            port = ntohs((u_short)entry->dwLocalPort);
    free(table);
    return port;
}

bool system_counts_unread(void) {
    return false;
}
