/* macOS and the BSDs: no evidence from the kernel, so some hangs stay undetermined. */
#include "system/system.h"

#include <signal.h>

void system_start_subject(void) {}

const char *system_platform(void) {
#ifdef __APPLE__
    return "macos";
#else
    return "bsd";
#endif
}

struct socket_row system_socket_row(int local_port, int remote_port) {
    (void)local_port;
    (void)remote_port;
    return (struct socket_row){SOCKET_UNKNOWN, -1, 0, -1};
}

int system_connecting_port(int remote_port) {
    (void)remote_port;
    return -1;
}

struct usage system_tree_usage(const struct process_tree *tree) {
    (void)tree;
    return (struct usage){-1, -1};
}

bool system_tree_holds(const struct process_tree *tree, int64_t socket_id) {
    (void)tree;
    (void)socket_id;
    return true;
}

void system_tree_kill(struct process_tree *tree) {
    (void)kill(-tree->root, SIGKILL);
}

void system_adopt_strays(struct strays *strays) {
    *strays = (struct strays){0};
}

void system_kill_strays(struct strays *strays) {
    (void)strays;
}

bool system_counts_unread(void) {
    return false;
}
