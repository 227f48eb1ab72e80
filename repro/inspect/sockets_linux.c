/* The kernel's sockets, by sock_diag. Unlike /proc/net/tcp, that tells how many bytes have moved,
 * and when. */
#include "inspect/proc_linux.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct table {
    struct scene *scene;
    int netlink;
    uint64_t network;
};

typedef void (*row_fn)(const struct table *table, const char *row, size_t size);

static size_t aligned(size_t size) {
    return (size + 3) / 4 * 4;
}

/* Copies as much of an attribute as there is and as fits. The attributes follow `head` bytes. */
static bool copy_attribute(const char *row, size_t size, size_t head, int type, void *value,
                           size_t capacity) {
    struct rtattr attribute;
    for (size_t at = aligned(head); at + sizeof attribute <= size;
         at += aligned(attribute.rta_len)) {
        memcpy(&attribute, row + at, sizeof attribute);
        if (attribute.rta_len < sizeof attribute || at + attribute.rta_len > size) break;
        if (attribute.rta_type != type) continue;
        size_t length = attribute.rta_len - sizeof attribute;
        memcpy(value, row + at + sizeof attribute, length < capacity ? length : capacity);
        return true;
    }
    return false;
}

static void add_tcp_row(const struct table *table, const char *row, size_t size) {
    struct inet_diag_msg head;
    struct tcp_info info = {0};
    memcpy(&head, row, sizeof head);
    (void)copy_attribute(row, size, sizeof head, INET_DIAG_INFO, &info, sizeof info);
    size_t address_size = head.idiag_family == AF_INET ? 4 : 16;
    /* The kernel's numbers start at 1, in the order of ours. */
    if (head.idiag_state < 1 || head.idiag_state > STATE_CLOSING + 1) return;
    enum tcp_state state = (enum tcp_state)(head.idiag_state - 1);
    scene_add_socket(
        table->scene,
        (struct tcp_socket){
            .object = head.idiag_inode,
            .network = table->network,
            .local = endpoint_of(head.id.idiag_src, address_size, ntohs(head.id.idiag_sport)),
            .remote = endpoint_of(head.id.idiag_dst, address_size, ntohs(head.id.idiag_dport)),
            .state = state,
            .unread = head.idiag_rqueue,
            .unsent = state == STATE_LISTEN ? 0 : head.idiag_wqueue,
            .bytes_in = (int64_t)info.tcpi_bytes_received,
            .bytes_out = (int64_t)info.tcpi_bytes_acked,
            .segments_out = info.tcpi_data_segs_out,
            .since_data_in_ms = info.tcpi_last_data_recv,
            .since_data_out_ms = info.tcpi_last_data_sent,
            .since_packet_in_ms = info.tcpi_last_ack_recv,
            .retransmitting = info.tcpi_retransmits > 0 && info.tcpi_snd_wnd > 0});
}

static void add_pair(struct scene *scene, struct socket_pair pair) {
    scene->pairs = make_room(scene->pairs, scene->pair_count, sizeof pair);
    scene->pairs[scene->pair_count++] = pair;
}

static void add_unix_row(const struct table *table, const char *row, size_t size) {
    struct unix_diag_msg head;
    struct unix_diag_rqlen queues = {0};
    uint32_t other = 0;
    char name;
    memcpy(&head, row, sizeof head);
    if (!head.udiag_ino ||
        !copy_attribute(row, size, sizeof head, UNIX_DIAG_PEER, &other, sizeof other))
        return;
    (void)copy_attribute(row, size, sizeof head, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    bool is_named = copy_attribute(row, size, sizeof head, UNIX_DIAG_NAME, &name, sizeof name);
    add_pair(table->scene, (struct socket_pair){head.udiag_ino, other, .is_named = is_named,
                                                .has_unsent = queues.udiag_wqueue > 0});
}

/* Only its listener knows where a client that is not yet accepted has connected to. */
static void add_unix_listener_row(const struct table *table, const char *row, size_t size) {
    struct unix_diag_msg head;
    memcpy(&head, row, sizeof head);
    size_t most = size / sizeof(uint32_t);
    uint32_t *clients = allocate(most, sizeof *clients);
    (void)copy_attribute(row, size, sizeof head, UNIX_DIAG_ICONS, clients, most * sizeof *clients);
    for (size_t index = 0; index < most; index++)
        if (clients[index])
            add_pair(table->scene,
                     (struct socket_pair){clients[index], head.udiag_ino, .unaccepted = true});
    free(clients);
}

/* Gives -1 if more replies follow, else 0 or an errno. */
static int take_rows(const struct table *table, const char *reply, size_t size, row_fn add) {
    struct nlmsghdr header;
    for (size_t at = 0; at + sizeof header <= size; at += aligned(header.nlmsg_len)) {
        memcpy(&header, reply + at, sizeof header);
        if (header.nlmsg_len < sizeof header || at + header.nlmsg_len > size) return EPROTO;
        const char *row = reply + at + sizeof header;
        if (header.nlmsg_type == NLMSG_DONE || header.nlmsg_type == NLMSG_ERROR) {
            int error = 0;
            memcpy(&error, row, sizeof error);
            return -error;
        }
        add(table, row, header.nlmsg_len - sizeof header);
    }
    return -1;
}

static int ask(const struct table *table, void *request, size_t size, row_fn add) {
    enum { REPLY_SIZE = 1 << 16 };
    struct nlmsghdr header = {.nlmsg_len = (uint32_t)(sizeof header + size),
                              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                              .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP};
    struct iovec parts[] = {{&header, sizeof header}, {request, size}};
    if (sendmsg(table->netlink, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) < 0)
        return errno;
    char *reply = allocate(1, REPLY_SIZE);
    int error = -1;
    while (error < 0) {
        ssize_t received = recv(table->netlink, reply, REPLY_SIZE, 0);
        error = received < 0 ? errno : take_rows(table, reply, (size_t)received, add);
    }
    free(reply);
    return error;
}

static int read_table(const struct table *table) {
    /* A busy machine has many sockets in TIME_WAIT, and no process holds one. */
    const uint32_t states = ((1U << (STATE_CLOSING + 2)) - 1) & ~(1U << (STATE_TIME_WAIT + 1));
    struct inet_diag_req_v2 tcp = {.sdiag_family = AF_INET,
                                   .sdiag_protocol = IPPROTO_TCP,
                                   .idiag_ext = 1 << (INET_DIAG_INFO - 1),
                                   .idiag_states = states};
    struct unix_diag_req local = {.sdiag_family = AF_UNIX,
                                  .udiag_states = 1U << (STATE_ESTABLISHED + 1),
                                  .udiag_show =
                                      UDIAG_SHOW_PEER | UDIAG_SHOW_NAME | UDIAG_SHOW_RQLEN};
    struct unix_diag_req listeners = {.sdiag_family = AF_UNIX,
                                      .udiag_states = 1U << (STATE_LISTEN + 1),
                                      .udiag_show = UDIAG_SHOW_ICONS};
    int error = ask(table, &tcp, sizeof tcp, add_tcp_row);
    tcp.sdiag_family = AF_INET6;
    if (!error) error = ask(table, &tcp, sizeof tcp, add_tcp_row);
    if (!error && (ask(table, &local, sizeof local, add_unix_row) ||
                   ask(table, &listeners, sizeof listeners, add_unix_listener_row)))
        scene_note_unseen(table->scene, "Unix sockets: the kernel's unix_diag did not list them.");
    return error;
}

static int open_netlink(void) {
    return socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* A netlink socket answers for the namespace in which it was made, such as a container's. */
static int open_netlink_in(const char *path) {
    int home = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    int away = open(path, O_RDONLY | O_CLOEXEC);
    bool entered = home >= 0 && away >= 0 && setns(away, CLONE_NEWNET) == 0;
    int netlink = entered ? open_netlink() : -1;
    int error = errno;
    if (entered) (void)setns(home, CLONE_NEWNET);
    if (home >= 0) (void)close(home);
    if (away >= 0) (void)close(away);
    errno = error;
    return netlink;
}

int add_sockets_of_network(struct scene *scene, int process, struct networks *seen) {
    char path[64];
    struct stat own = {0}, theirs = {0};
    (void)snprintf(path, sizeof path, "/proc/%d/ns/net", process);
    (void)stat("/proc/thread-self/ns/net", &own);
    if (stat(path, &theirs)) theirs = own;
    for (size_t index = 0; index < seen->count; index++)
        if (seen->items[index] == theirs.st_ino) return 0;
    seen->items = make_room(seen->items, seen->count, sizeof *seen->items);
    seen->items[seen->count++] = theirs.st_ino;
    struct table table = {
        scene, theirs.st_ino == own.st_ino ? open_netlink() : open_netlink_in(path), theirs.st_ino};
    if (table.netlink < 0) return errno;
    int error = read_table(&table);
    (void)close(table.netlink);
    return error;
}
