#include "system/proc_table.h"

struct socket_row system_socket_row(int local_port, int remote_port) {
    return proc_table_row("/proc/net/", &local_port, remote_port);
}

int system_connecting_port(int remote_port) {
    int port = 0;
    return proc_table_row("/proc/net/", &port, remote_port).state == SOCKET_UNKNOWN ? -1 : port;
}

bool system_counts_unread(void) {
    return true;
}
