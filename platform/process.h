/* Child processes. Only rouse_os_process_reap can wait. */
#ifndef ROUSE_PLATFORM_PROCESS_H
#define ROUSE_PLATFORM_PROCESS_H

#include "platform/pipe.h"

/* What a child gets as a standard stream is a plain handle that blocks, as programs expect. */
#define OS_NO_HANDLE ((intptr_t)-1)

/* Our own standard stream, which the caller must not close. */
intptr_t rouse_os_standard_handle(os_standard which);

/* A pipe between us and a child that has the other end as this standard stream. */
int rouse_os_pipe_to_child(os_socket *ours, intptr_t *theirs, os_standard which);
int rouse_os_pipe_between_children(intptr_t *read_end, intptr_t *write_end);

typedef enum { OS_FILE_READ, OS_FILE_REPLACE, OS_FILE_APPEND } os_file_use;

/* A `path` of NULL is the null device. It empties no file: see `must_empty`. A FIFO gives
   ROUSE_ENOTSUP if it is to be read, or if it has no reader. */
int rouse_os_file_for_child(intptr_t *handle, const char *path, os_file_use use);

/* Whether both are handles of one regular file. */
bool rouse_os_is_same_file(intptr_t first, intptr_t second);

/* OS_NO_HANDLE is ignored. */
void rouse_os_close_child_handle(intptr_t handle);

typedef struct {
    const char *const *arguments;
    const char *const *environment; /* NULL for ours */
    const char *folder;             /* likewise */
    intptr_t streams[3];            /* by os_standard */
    bool must_empty[3];             /* a file there is emptied, as late as the system allows */
    bool in_foreground;             /* it stays in our process group */
} os_process_plan;

typedef struct {
    int64_t id;
    bool in_foreground;
    uintptr_t handle, job; /* Windows only */
} os_process;

/* After a failure, `culprit` may be words that name its cause better than the error does, or the
   plan's `folder`. */
int rouse_os_process_start(os_process *process, const os_process_plan *plan, const char **culprit);

/* Opens a handle of the kind OS_PROCESS. False if there is none to be had, as before Linux 5.3. */
bool rouse_os_process_watch(const os_process *process, os_socket *watch);

/* 0 once it has exited, and ROUSE_EAGAIN before. Any other error means that it is gone and its
   status with it. The id stays reserved until the reap. */
int rouse_os_process_exit_status(const os_process *process, int *exit_status);

/* Asks it and its descendants to end. False if the system has no way to ask. */
bool rouse_os_process_ask_to_end(const os_process *process);

/* Kills it and its descendants. It may have exited already. */
void rouse_os_process_kill(const os_process *process);

/* Frees what the system keeps of it. This blocks the thread until it has exited. */
void rouse_os_process_reap(os_process *process);

#endif
