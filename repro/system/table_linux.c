/* Reading /proc/net/tcp takes some 10 ms of CPU, and a run looks hundreds of times. So the kernel
   is first asked for the one socket, and the table is read only if that gives no answer. */
#include "system/proc_table.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <unistd.h>

enum answer { ANSWER_NONE, ANSWER_NOTHING_FOUND, ANSWER_FOUND };

/* A list comes in several parts, and without `as_list` there is one socket or an error. */
static enum answer read_answer(int channel, bool as_list, int remote_port,
                               struct inet_diag_msg *found) {
    union {
        struct nlmsghdr first;
        char bytes[8192];
    } reply;
    for (ssize_t size; (size = recv(channel, &reply, sizeof reply, 0)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct nlmsghdr *message = (const void *)(reply.bytes + at);
            if (message->nlmsg_type == NLMSG_DONE) return ANSWER_NOTHING_FOUND;
            if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY) return ANSWER_NONE;
            *found = *(const struct inet_diag_msg *)(message + 1);
            if (ntohs(found->id.idiag_dport) == remote_port) return ANSWER_FOUND;
            if (!as_list) return ANSWER_NONE; /* a listener on that port has stood in for it */
            at += NLMSG_ALIGN(message->nlmsg_len);
        }
    }
    return ANSWER_NONE;
}

/* With a `local_port` of 0, it lists the sockets of this family that are connecting. */
static enum answer ask_kernel(int family, int local_port, int remote_port,
                              struct inet_diag_msg *found) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = local_port ? NLM_F_REQUEST : NLM_F_REQUEST | NLM_F_DUMP},
                 {.sdiag_family = (uint8_t)family,
                  .sdiag_protocol = IPPROTO_TCP,
                  .idiag_states = 1 << TCP_SYN_SENT,
                  .id = {.idiag_sport = htons((uint16_t)local_port),
                         .idiag_dport = htons((uint16_t)remote_port),
                         .idiag_src = {htonl(INADDR_LOOPBACK)},
                         .idiag_dst = {htonl(INADDR_LOOPBACK)},
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    int channel = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (channel < 0) return ANSWER_NONE;
    enum answer answer = send(channel, &request, sizeof request, 0) < 0
                             ? ANSWER_NONE
                             : read_answer(channel, !local_port, remote_port, found);
    (void)close(channel);
    return answer;
}

struct socket_row system_socket_row(int local_port, int remote_port) {
    struct inet_diag_msg found;
    if (ask_kernel(AF_INET, local_port, remote_port, &found) != ANSWER_FOUND)
        return proc_table_row("/proc/net/", &local_port, remote_port);
    return (struct socket_row){proc_table_state(found.idiag_state), found.idiag_rqueue,
                               found.idiag_inode, found.idiag_wqueue};
}

int system_connecting_port(int remote_port) {
    struct inet_diag_msg found;
    enum answer answer = ask_kernel(AF_INET, 0, remote_port, &found);
    if (answer == ANSWER_NOTHING_FOUND) answer = ask_kernel(AF_INET6, 0, remote_port, &found);
    if (answer == ANSWER_FOUND) return ntohs(found.id.idiag_sport);
    int port = 0;
    bool is_unknown = answer == ANSWER_NONE &&
                      proc_table_row("/proc/net/", &port, remote_port).state == SOCKET_UNKNOWN;
    return is_unknown ? -1 : port;
}

bool system_counts_unread(void) {
    return true;
}
