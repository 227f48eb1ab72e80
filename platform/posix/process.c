/* Child processes by posix_spawn, each at the head of a process group of its own. */
#include "platform/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#ifdef __linux__
#include <sys/syscall.h>
#include <sys/vfs.h>
#else
#include <sys/event.h>
#endif

#include "platform/common/sockets.h"

#ifndef __linux__
extern char **environ;
#endif

intptr_t rouse_os_standard_handle(os_standard which) {
    return (intptr_t)which;
}

void rouse_os_close_child_handle(intptr_t handle) {
    if (handle != OS_NO_HANDLE) close((int)handle);
}

/* If the program has closed a standard stream, a new descriptor can get its number. Setting up one
   of the child's streams would then overwrite what is meant for another. */
static int keep_clear_of_standard(int descriptor, intptr_t *handle) {
    int moved = descriptor;
    if (descriptor <= STDERR_FILENO) moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int error = moved < 0 ? errno : 0;
    if (moved != descriptor) close(descriptor);
    *handle = moved;
    return error;
}

int rouse_os_pipe_between_children(intptr_t *read_end, intptr_t *write_end) {
    int ends[2];
#ifdef __APPLE__
    if (pipe(ends)) return errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
#else
    if (pipe2(ends, O_CLOEXEC)) return errno;
#endif
    int first = keep_clear_of_standard(ends[0], read_end);
    int second = keep_clear_of_standard(ends[1], write_end);
    if (!first && !second) return 0;
    rouse_os_close_child_handle(*read_end);
    rouse_os_close_child_handle(*write_end);
    *read_end = *write_end = OS_NO_HANDLE;
    return first ? first : second;
}

int rouse_os_pipe_to_child(os_socket *ours, intptr_t *theirs, os_standard which) {
    intptr_t end = OS_NO_HANDLE;
    int error = which == OS_STANDARD_INPUT ? rouse_os_pipe_between_children(theirs, &end)
                                           : rouse_os_pipe_between_children(&end, theirs);
    if (error) return error;
    *ours = (os_socket){.handle = (uintptr_t)end, .kind = OS_PIPE, .may_grow = true};
    rouse_os_pipe_adopt(ours);
    return 0;
}

/* A pipe that is reached as /dev/stdin or /dev/fd/N has had its writer from the start. */
static bool is_named_fifo(const char *path) {
    struct stat file;
    if (!path || stat(path, &file) || !S_ISFIFO(file.st_mode)) return false;
#ifdef __linux__
    enum { PIPE_FILE_SYSTEM = 0x50495045 };
    struct statfs home;
    return statfs(path, &home) || home.f_type != PIPE_FILE_SYSTEM;
#else
    return file.st_nlink > 0;
#endif
}

/* Without O_NONBLOCK the open of a FIFO would block until its other end is opened. With it, a
   reader would take a late writer for the end. That is refused before the open, which would let a
   waiting writer go on. */
int rouse_os_file_for_child(intptr_t *handle, const char *path, os_file_use use) {
    int flags = use == OS_FILE_READ ? O_RDONLY : O_WRONLY | O_CREAT;
    if (use == OS_FILE_READ && is_named_fifo(path)) return ROUSE_ENOTSUP;
    if (use == OS_FILE_APPEND) flags |= O_APPEND;
    int file = open(path ? path : "/dev/null", flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    int error = file < 0 ? errno : 0;
    if (error) return error == ENXIO && is_named_fifo(path) ? ROUSE_ENOTSUP : error;
    fcntl(file, F_SETFL, flags & O_APPEND);
    return keep_clear_of_standard(file, handle);
}

bool rouse_os_is_same_file(intptr_t first, intptr_t second) {
    struct stat one, other;
    return !fstat((int)first, &one) && S_ISREG(one.st_mode) && !fstat((int)second, &other) &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

#if defined(__APPLE__)
#define SPAWN_FLAGS POSIX_SPAWN_CLOEXEC_DEFAULT

/* With that flag, only what the actions name is inherited. */
static int close_the_rest(posix_spawn_file_actions_t *actions, const os_process_plan *plan) {
    int error = 0;
    for (int number = 0; number <= STDERR_FILENO && !error; number++)
        if (plan->streams[number] == number && fcntl(number, F_GETFD) >= 0)
            error = posix_spawn_file_actions_addinherit_np(actions, number);
    return error;
}
#elif defined(__FreeBSD__) || __GLIBC__ * 100 + __GLIBC_MINOR__ >= 234
#define SPAWN_FLAGS 0

static int close_the_rest(posix_spawn_file_actions_t *actions, const os_process_plan *plan) {
    (void)plan;
    return posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}
#else
#define SPAWN_FLAGS 0

/* musl and older versions of glibc have no call for it. */
static int close_the_rest(posix_spawn_file_actions_t *actions, const os_process_plan *plan) {
    (void)plan;
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors) return errno == ENOENT ? 0 : errno;
    int error = 0;
    for (const struct dirent *entry; !error && (entry = readdir(descriptors));) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        if (number > STDERR_FILENO && fcntl(number, F_GETFD) == 0)
            error = posix_spawn_file_actions_addclose(actions, number);
    }
    closedir(descriptors);
    return error;
}
#endif

static int plan_actions(posix_spawn_file_actions_t *actions, const os_process_plan *plan) {
    int error = 0;
    for (int number = 0; number <= STDERR_FILENO && !error; number++)
        if (plan->streams[number] != number)
            error = posix_spawn_file_actions_adddup2(actions, (int)plan->streams[number], number);
    if (!error && plan->folder) error = posix_spawn_file_actions_addchdir_np(actions, plan->folder);
    return error ? error : close_the_rest(actions, plan);
}

/* A child inherits blocked and ignored signals. A server that ignores SIGPIPE would break the
   pipelines of a shell script that way, and one that ignores SIGTERM could not ask it to end. */
static void plan_attributes(posix_spawnattr_t *attributes, const os_process_plan *plan) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGTERM);
    posix_spawnattr_setsigdefault(attributes, &signals);
    int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | SPAWN_FLAGS;
    if (!plan->in_foreground) flags |= POSIX_SPAWN_SETPGROUP;
    posix_spawnattr_setflags(attributes, (short)flags);
}

static int spawn(pid_t *id, const os_process_plan *plan, posix_spawn_file_actions_t *actions) {
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);
    if (error) return error;
    plan_attributes(&attributes, plan);
    char *const *environment = plan->environment ? (char *const *)plan->environment : environ;
    error = posix_spawnp(id, plan->arguments[0], actions, &attributes,
                         (char *const *)plan->arguments, environment);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* The spawn would give the same error for a missing folder as for a missing program. */
static int check_folder(const char *path) {
    struct stat folder;
    if (stat(path, &folder)) return errno;
    return S_ISDIR(folder.st_mode) ? 0 : ENOTDIR;
}

/* Looks at the program in the folder whose name is the first `size` bytes of `place`. */
static int check_program_in(const os_process_plan *plan, const char *place, size_t size) {
    const char *name = plan->arguments[0];
    bool starts_in_folder = plan->folder && *(size ? place : name) != '/';
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s%s%.*s%s%s", starts_in_folder ? plan->folder : "",
                          starts_in_folder ? "/" : "", (int)size, place, size ? "/" : "", name);
    if (length < 0 || length >= PATH_MAX) return 0; /* the spawn may yet manage */
    struct stat file;
    if (stat(path, &file) || faccessat(AT_FDCWD, path, X_OK, AT_EACCESS)) return errno;
    return S_ISREG(file.st_mode) ? 0 : EACCES;
}

static int check_program(const os_process_plan *plan) {
    if (strchr(plan->arguments[0], '/')) return check_program_in(plan, "", 0);
    int error = ENOENT;
    for (const char *place = getenv("PATH"); place; place++) {
        size_t size = strcspn(place, ":");
        int here = check_program_in(plan, place, size);
        if (!here) break;
        if (here == EACCES) error = here;
        place += size;
        if (!*place) return error;
    }
    return 0;
}

/* After the spawn the process may have written already. So this comes first, and foresees the usual
   reasons for a spawn to fail. */
static int empty_files(const os_process_plan *plan) {
    int error = 0;
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO && !error; number++) {
        if (!plan->must_empty[number]) continue;
        int descriptor = (int)plan->streams[number];
        struct stat file;
        if (fstat(descriptor, &file)) return errno;
        if (!S_ISREG(file.st_mode)) continue;
        error = check_program(plan);
        if (!error && ftruncate(descriptor, 0)) error = errno;
    }
    return error;
}

int rouse_os_process_start(os_process *process, const os_process_plan *plan, const char **culprit) {
    int error = plan->folder ? check_folder(plan->folder) : 0;
    if (error) {
        *culprit = plan->folder;
        return error;
    }
    posix_spawn_file_actions_t actions;
    error = posix_spawn_file_actions_init(&actions);
    if (error) return error;
    pid_t id = 0;
    error = plan_actions(&actions, plan);
    if (!error) error = empty_files(plan);
    if (!error) error = spawn(&id, plan, &actions);
    posix_spawn_file_actions_destroy(&actions);
    *process = (os_process){.id = id, .in_foreground = plan->in_foreground};
    return error == EAGAIN ? ENOMEM : error; /* the limit on processes */
}

#ifdef __linux__
static int open_watch(pid_t id) {
    enum { PIDFD_OPEN = 434 }; /* older headers lack it */
    return (int)syscall(PIDFD_OPEN, id, 0);
}
#else
static int open_watch(pid_t id) {
    int queue = kqueue();
    if (queue < 0) return -1;
    struct kevent exit;
    EV_SET(&exit, (uintptr_t)id, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, NULL);
    if (!kevent(queue, &exit, 1, NULL, 0, NULL)) return queue;
    close(queue);
    return -1;
}
#endif

bool rouse_os_process_watch(const os_process *process, os_socket *watch) {
    int descriptor = open_watch((pid_t)process->id);
    *watch = (os_socket){.handle = (uintptr_t)descriptor, .kind = OS_PROCESS};
    return descriptor >= 0;
}

/* It gives ECHILD if the program ignores SIGCHLD, or has itself waited for any child. */
static int await_exit(const os_process *process, siginfo_t *news, int flags) {
    int error;
    *news = (siginfo_t){0};
    do
        error = native_result(waitid(P_PID, (id_t)process->id, news, WEXITED | flags));
    while (error == EINTR);
    return error;
}

int rouse_os_process_exit_status(const os_process *process, int *exit_status) {
    siginfo_t news;
    int error = await_exit(process, &news, WNOHANG | WNOWAIT);
    if (error) return error;
    /* macOS reports a process that has only stopped, too. */
    bool was_killed = news.si_code == CLD_KILLED || news.si_code == CLD_DUMPED;
    if (!news.si_pid || (!was_killed && news.si_code != CLD_EXITED)) return ROUSE_EAGAIN;
    *exit_status = was_killed ? -news.si_status : news.si_status;
    return 0;
}

/* While the process is our child, dead or alive, neither its id nor its group's can be reused. */
static void send_signal(const os_process *process, int number) {
    siginfo_t news;
    pid_t id = (pid_t)process->id;
    if (await_exit(process, &news, WNOHANG | WNOWAIT)) return;
    if (!process->in_foreground) kill(-id, number);
    if (process->in_foreground || getpgid(id) != id) kill(id, number); /* it may have moved */
}

/* One that was stopped, as for reading the terminal, would not notice the request. */
bool rouse_os_process_ask_to_end(const os_process *process) {
    send_signal(process, SIGTERM);
    send_signal(process, SIGCONT);
    return true;
}

void rouse_os_process_kill(const os_process *process) {
    send_signal(process, SIGKILL);
}

void rouse_os_process_reap(os_process *process) {
    siginfo_t news;
    await_exit(process, &news, 0);
}
