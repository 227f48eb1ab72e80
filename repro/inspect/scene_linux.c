/* A scene on Linux: the processes and their descriptors, from /proc. */
#include "base/clock.h"
#include "inspect/proc_linux.h"
#include "settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define RIGHT_TO_LOOK "that user's rights, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"

/* A stat file is "id (name) state" and then numbers. The name may hold anything. */
static bool parse_stat(char *stat, struct process *process) {
    enum { PARENT, SESSION = 2, FAULTS = 6, USER = 10, KERNEL, THREADS = 16, START = 18, COUNT };
    const char *name = strchr(stat, '(');
    char *at = strrchr(stat, ')');
    if (!name || !at || strlen(at) < 4) return false;
    (void)snprintf(process->name, sizeof process->name, "%.*s", (int)(at - name - 1), name + 1);
    char state = at[2];
    int64_t fields[COUNT];
    at += 3;
    for (int index = 0; index < COUNT; index++)
        fields[index] = strtoll(at, &at, 10);
    int64_t ticks = sysconf(_SC_CLK_TCK);
    process->parent = (int)fields[PARENT];
    process->session = (int)fields[SESSION];
    process->started_ms = fields[START] * 1000 / ticks;
    process->effort.cpu_ms = (fields[USER] + fields[KERNEL]) * 1000 / ticks;
    process->effort.kernel_ms = fields[KERNEL] * 1000 / ticks;
    process->effort.page_faults = fields[FAULTS];
    if (state == 'T' || state == 't') process->state = PROCESS_STOPPED;
    if (state == 'Z' && fields[THREADS] <= 1) process->state = PROCESS_ENDED;
    return true;
}

/* This process is left out: started from the shell that is inspected, it would be a descendant. */
static void add_processes(struct scene *scene) {
    struct text stat = {0};
    DIR *folder = opendir("/proc");
    for (int id; (id = proc_next_number(folder)) >= 0;) {
        struct process process = {.id = id};
        if (id == getpid() || proc_read(&stat, "%d/stat", id) || !stat.size ||
            !parse_stat(stat.data, &process))
            continue;
        scene->processes = make_room(scene->processes, scene->process_count, sizeof process);
        scene->processes[scene->process_count++] = process;
    }
    text_free(&stat);
}

/* The descriptors are listed by the link's name alone. Opening one could change what it leads to,
   as a new reader does to a pipe. Returns false without the right to look. */
static bool add_holders(struct scene *scene, struct process *process) {
    DIR *folder = proc_open_folder(process->id, "fd");
    if (!folder) return errno != EACCES;
    bool allowed = true;
    for (int descriptor; (descriptor = proc_next_number(folder)) >= 0;) {
        char name[16], target[48] = "";
        (void)snprintf(name, sizeof name, "%d", descriptor);
        if (readlinkat(dirfd(folder), name, target, sizeof target - 1) < 0 && errno == EACCES)
            allowed = false;
        struct holder holder = {
            .process = process, .descriptor = descriptor, .reads = true, .writes = true};
        struct stat link;
        if (strncmp(target, "pipe:[", 6) == 0) {
            if (fstatat(dirfd(folder), name, &link, AT_SYMLINK_NOFOLLOW)) continue;
            holder.kind = OBJECT_PIPE;
            holder.reads = link.st_mode & S_IRUSR;
            holder.writes = link.st_mode & S_IWUSR;
        } else if (strncmp(target, "socket:[", 8) != 0) {
            continue;
        }
        holder.object = (uint64_t)proc_field(target, ":[", 10);
        scene_add_holder(scene, holder);
    }
    return allowed;
}

static bool add_tree(struct scene *scene, const struct process *root) {
    struct networks seen = {0};
    int error = add_sockets_of_network(scene, root->id, &seen);
    for (size_t index = 0; index < scene->process_count && !error; index++) {
        struct process *process = &scene->processes[index];
        if (!process->in_tree || process == root || process->state == PROCESS_ENDED) continue;
        if (!add_holders(scene, process))
            scene_note_unseen(scene, "The connections of descendants that another user runs: that "
                                     "takes " RIGHT_TO_LOOK ".");
        if (add_sockets_of_network(scene, process->id, &seen))
            scene_note_unseen(scene, "The connections of descendants in another network "
                                     "namespace: that takes CAP_SYS_ADMIN.");
    }
    free(seen.items);
    if (error == EPERM)
        return complain("no right to look at the connections of process %d: it is in another "
                        "network namespace, and entering that takes CAP_SYS_ADMIN. Try sudo",
                        root->id);
    return !error || complain("cannot read the kernel's table of TCP sockets by sock_diag: %s",
                              strerror(error));
}

static void add_outsiders(struct scene *scene) {
    for (size_t index = 0; index < scene->process_count; index++) {
        struct process *process = &scene->processes[index];
        if (!process->in_tree && !add_holders(scene, process))
            scene_note_unseen(scene,
                              "What other users' processes hold: that takes CAP_SYS_PTRACE and "
                              "CAP_DAC_READ_SEARCH.");
    }
}

/* A reset takes a socket out of the kernel's table, yet a loop may go on reading it for ever. */
static void add_closed_sockets(struct scene *scene) {
    const struct holders *all = &scene->holders;
    bool *listed = allocate(all->count, sizeof *listed);
    for (size_t index = 0; index < scene->socket_count; index++) {
        struct holders holders = scene_holders(scene, OBJECT_SOCKET, scene->sockets[index].object);
        for (size_t at = 0; at < holders.count; at++)
            listed[holders.items + at - all->items] = true;
    }
    uint64_t last = 0;
    for (size_t index = 0; index < all->count; index++) {
        const struct holder *holder = &all->items[index];
        if (listed[index] || holder->kind != OBJECT_SOCKET || !holder->process->in_tree ||
            holder->object == last)
            continue;
        char path[64], protocol[32] = "";
        (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", holder->process->id,
                       holder->descriptor);
        (void)getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
        if (strncmp(protocol, "TCP", 3) != 0) continue;
        last = holder->object;
        /* With no address to go by, the number in `network` is what finds it again. */
        scene_add_socket(scene, (struct tcp_socket){.object = last,
                                                    .network = last,
                                                    .state = STATE_CLOSED,
                                                    .unread = -1,
                                                    .unsent = -1,
                                                    .since_data_in_ms = -1,
                                                    .since_data_out_ms = -1});
    }
    free(listed);
}

/* A process in a frozen cgroup, as after `docker pause`, shows as asleep and not as stopped. */
static bool is_frozen(int id, struct text *content) {
    const char *line = proc_read(content, "%d/cgroup", id) ? NULL : text_string(content);
    if (!line || !(line = strstr(line, "0::/"))) return false;
    struct text events = {0};
    (void)proc_read(&events, "../sys/fs/cgroup%.*s/cgroup.events", (int)strcspn(line + 3, "\n"),
                    line + 3);
    bool frozen = proc_field(text_string(&events), "frozen", 10) == 1;
    text_free(&events);
    return frozen;
}

static void add_effort(struct process *process, struct text *content) {
    struct effort *effort = &process->effort;
    (void)proc_read(content, "%d/io", process->id);
    effort->bytes_read = proc_field(text_string(content), "rchar:", 10);
    effort->bytes_written = proc_field(text_string(content), "wchar:", 10);
    DIR *threads = proc_open_folder(process->id, "task");
    for (int thread; (thread = proc_next_number(threads)) >= 0;) {
        if (!proc_read(content, "%d/task/%d/status", process->id, thread))
            effort->sleeps += proc_field(text_string(content), "\nvoluntary_ctxt_switches:", 10);
        if (proc_read(content, "%d/task/%d/schedstat", process->id, thread) || !content->size)
            continue;
        char *at = content->data;
        int64_t running_ns = strtoll(at, &at, 10);
        effort->demand_ms += (running_ns + strtoll(at, NULL, 10)) / 1000000;
    }
    if (is_frozen(process->id, content)) process->state = PROCESS_STOPPED;
}

/* Only a process with few connections can be caught polling one, so the cost stays small. */
static void mark_polled_sockets(struct scene *scene, struct text *content) {
    for (size_t index = 0; index < scene->socket_count; index++) {
        struct tcp_socket *socket = &scene->sockets[index];
        struct holders holders = scene_holders(scene, OBJECT_SOCKET, socket->object);
        const struct holder *holder = holders.items;
        if (!holder || !holder->process->in_tree || holder->process->connection_count > 16 ||
            proc_read(content, "%d/fdinfo/%d", holder->process->id, holder->descriptor))
            continue;
        socket->polled = proc_field(text_string(content), "flags:", 8) & O_NONBLOCK;
    }
}

static bool explain_missing(int id) {
    struct text status = {0};
    (void)proc_read(&status, "%d/status", id);
    int64_t owner = proc_field(text_string(&status), "Tgid:", 10);
    text_free(&status);
    if (owner > 0 && owner != id)
        return complain("%d is a thread: inspect its process, %d", id, (int)owner);
    if (id == getpid() || (kill(id, 0) && errno == ESRCH))
        return complain("there is no process %d", id);
    return complain("no right to look at process %d: /proc hides it, and seeing it takes its "
                    "user's rights or CAP_SYS_PTRACE. Try sudo",
                    id);
}

bool scene_take(struct scene *scene, int root_id) {
    *scene = (struct scene){.at_ms = now_ms()};
    add_processes(scene);
    struct process *root = scene_mark_tree(scene, root_id);
    if (!root) return explain_missing(root_id);
    if (root->state == PROCESS_ENDED)
        return complain("process %d has ended, and its parent has yet to wait for it", root_id);
    if (!add_holders(scene, root))
        return complain("no right to look at process %d: another user runs it, or it has made "
                        "itself private, and reading /proc/%d/fd takes " RIGHT_TO_LOOK ". Try sudo",
                        root_id, root_id);
    if (!add_tree(scene, root)) return false;
    if (scene->holders.count) add_outsiders(scene);
    scene_connect(scene);
    size_t listed_count = scene->socket_count;
    add_closed_sockets(scene);
    if (scene->socket_count > listed_count) scene_connect(scene);
    struct text content = {0};
    for (size_t index = 0; index < scene->process_count; index++)
        if (scene->processes[index].involved) add_effort(&scene->processes[index], &content);
    mark_polled_sockets(scene, &content);
    text_free(&content);
    add_waits(scene);
    return true;
}
