/* Process trees, from /proc. */
#include "system/system.h"

#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct process {
    int id;
    int parent;
    int session;
    int64_t cpu_ticks; /* with those of the children it has waited for */
    bool in_tree;
};

struct processes {
    struct process *items;
    size_t count;
};

void system_start_subject(void) {
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
}

const char *system_platform(void) {
    return "linux";
}

/* Reads the first numbers of a file, or for a stat file those after the name and the state. */
static bool read_numbers(const char *path, int64_t *numbers, size_t count) {
    struct text content = {0};
    bool found = file_read(path, 0, &content) == 0 && content.size > 0;
    char *name_end = found ? strrchr(content.data, ')') : NULL;
    char *at = name_end && strlen(name_end) > 3 ? name_end + 3 : content.data;
    for (size_t index = 0; found && index < count; index++)
        numbers[index] = strtoll(at, &at, 10);
    text_free(&content);
    return found;
}

/* The next entry whose name is a number, or 0. */
static int next_id(DIR *directory) {
    for (const struct dirent *entry; directory && (entry = readdir(directory)) != NULL;) {
        long id = strtol(entry->d_name, NULL, 10);
        if (id > 0) return (int)id;
    }
    return 0;
}

static struct processes list_processes(void) {
    enum { PARENT = 0, SESSION = 2, TIMES = 10, FIELD_COUNT = 14 };
    struct processes all = {0};
    DIR *directory = opendir("/proc");
    for (int id; (id = next_id(directory)) != 0;) {
        char path[64];
        int64_t fields[FIELD_COUNT];
        if (getsid(id) == 0) continue; /* a thread of the kernel, of which there are many */
        (void)snprintf(path, sizeof path, "/proc/%d/stat", id);
        if (!read_numbers(path, fields, FIELD_COUNT)) continue;
        int64_t ticks = fields[TIMES] + fields[TIMES + 1] + fields[TIMES + 2] + fields[TIMES + 3];
        all.items = make_room(all.items, all.count, sizeof *all.items);
        all.items[all.count++] =
            (struct process){id, (int)fields[PARENT], (int)fields[SESSION], ticks, false};
    }
    if (directory) (void)closedir(directory);
    return all;
}

static void mark_with_descendants(struct processes *all, struct process *process) {
    if (process->in_tree) return;
    process->in_tree = true;
    for (size_t index = 0; index < all->count; index++)
        if (all->items[index].parent == process->id) mark_with_descendants(all, &all->items[index]);
}

static struct processes list_with_tree_marked(const struct process_tree *tree) {
    struct processes all = list_processes();
    for (size_t index = 0; index < all.count; index++)
        if (all.items[index].session == tree->root) mark_with_descendants(&all, &all.items[index]);
    return all;
}

/* On a busy machine a spinning thread gets little CPU, but it is always asking for some. */
static int64_t demand_ns(int id) {
    char path[64];
    int64_t total_ns = 0;
    (void)snprintf(path, sizeof path, "/proc/%d/task", id);
    DIR *threads = opendir(path);
    for (int thread; (thread = next_id(threads)) != 0;) {
        int64_t running_and_queued_ns[2];
        (void)snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", id, thread);
        if (read_numbers(path, running_and_queued_ns, 2))
            total_ns += running_and_queued_ns[0] + running_and_queued_ns[1];
    }
    if (threads) (void)closedir(threads);
    return total_ns;
}

struct usage system_tree_usage(const struct process_tree *tree) {
    struct processes all = list_with_tree_marked(tree);
    int64_t ticks = 0;
    int64_t total_ns = 0;
    for (size_t index = 0; index < all.count; index++) {
        if (!all.items[index].in_tree) continue;
        ticks += all.items[index].cpu_ticks;
        total_ns += demand_ns(all.items[index].id);
    }
    free(all.items);
    if (!all.count) return (struct usage){-1, -1};
    return (struct usage){ticks * 1000 / sysconf(_SC_CLK_TCK), total_ns ? total_ns / 1000000 : -1};
}

static bool process_holds(int id, int64_t socket_id) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd", id);
    DIR *descriptors = opendir(path);
    if (!descriptors) return errno != ENOENT;
    bool holds = false;
    for (const struct dirent *entry; !holds && (entry = readdir(descriptors)) != NULL;) {
        static const char prefix[] = "socket:[";
        char target[64] = "";
        holds = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
                strncmp(target, prefix, strlen(prefix)) == 0 &&
                strtoll(target + strlen(prefix), NULL, 10) == socket_id;
    }
    (void)closedir(descriptors);
    return holds;
}

bool system_tree_holds(const struct process_tree *tree, int64_t socket_id) {
    if (process_holds(tree->root, socket_id)) return true;
    struct processes all = list_with_tree_marked(tree);
    bool holds = false;
    for (size_t index = 0; index < all.count && !holds; index++)
        holds = all.items[index].in_tree && process_holds(all.items[index].id, socket_id);
    free(all.items);
    return holds;
}

void system_tree_kill(struct process_tree *tree) {
    /* With the group empty, whatever is left has become a stray, and the scan can be saved. */
    if (kill(-tree->root, 0) != 0) return;
    struct processes all = list_with_tree_marked(tree);
    (void)kill(-tree->root, SIGKILL);
    for (size_t index = 0; index < all.count; index++)
        if (all.items[index].in_tree) (void)kill(all.items[index].id, SIGKILL);
    free(all.items);
}

void system_adopt_strays(struct strays *strays) {
    struct processes all = list_processes();
    *strays = (struct strays){.spared = allocate(all.count, sizeof *strays->spared)};
    for (size_t index = 0; index < all.count; index++)
        if (all.items[index].parent == getpid()) mark_with_descendants(&all, &all.items[index]);
    for (size_t index = 0; index < all.count; index++)
        if (all.items[index].in_tree)
            strays->spared[strays->spared_count++] = all.items[index].session;
    free(all.items);
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* Every child of the harness starts a new session, so the older sessions are somebody else's. */
static bool is_stray(const struct strays *strays, const struct process *process) {
    for (size_t index = 0; index < strays->spared_count; index++)
        if (strays->spared[index] == process->session) return false;
    return process->parent == getpid();
}

void system_kill_strays(struct strays *strays) {
    /* Each death hands us that process's own children. */
    for (bool killed = true; killed;) {
        struct processes all = list_processes();
        killed = false;
        for (size_t index = 0; index < all.count; index++) {
            const struct process *process = &all.items[index];
            if (!is_stray(strays, process) || kill(process->id, SIGKILL) != 0) continue;
            (void)waitpid(process->id, NULL, 0);
            killed = true;
        }
        free(all.items);
    }
    free(strays->spared);
}
