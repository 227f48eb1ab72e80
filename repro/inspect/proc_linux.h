/* Inside the scene on Linux: reading /proc, and the parts that scene_take puts together. */
#ifndef REPRO_INSPECT_PROC_LINUX_H
#define REPRO_INSPECT_PROC_LINUX_H

#include "inspect/scene.h"

#include <dirent.h>

/* Replaces `content` with a file below /proc. Returns 0 or a libuv error code. */
PRINTF_LIKE(2, 3) int proc_read(struct text *content, const char *format, ...);
/* The number after `label`; -1 if there is no such label. */
int64_t proc_field(const char *content, const char *label, int base);
/* The folder `name` of a process, or NULL with errno set. */
DIR *proc_open_folder(int process, const char *name);
/* The next entry whose name is a number. At the end it closes the folder and gives -1. */
int proc_next_number(DIR *folder);

/* Adds the sockets of the network namespace that `process` is in, unless the scene has them.
   `seen` keeps track of that. Returns 0 or an errno. */
struct networks {
    uint64_t *items;
    size_t count;
};
int add_sockets_of_network(struct scene *scene, int process, struct networks *seen);

/* Fills in what the threads of each involved process wait for. */
void add_waits(struct scene *scene);

#endif
