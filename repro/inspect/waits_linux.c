/* Which thread waits on which descriptor. /proc shows the call that a thread is blocked in, with
 * its arguments, and neither that nor reading the thread's memory stops it. */
#include "inspect/proc_linux.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>

enum { DESCRIPTOR_LIMIT = 1 << 20 }; /* of one poll or select; no more of them are looked at */

enum shape { READS, WRITES, SPLICES, POLLS, SELECTS, EPOLLS, EPOLLS_FINELY, LOCKS, OTHER };

#define CALL(name, shape)                                                                          \
    { SYS_##name, #name, shape }
static const struct call {
    long number;
    const char *name;
    enum shape shape;
} calls[] = {
    CALL(read, READS),
    CALL(readv, READS),
    CALL(recvfrom, READS),
    CALL(recvmsg, READS),
    CALL(write, WRITES),
    CALL(writev, WRITES),
    CALL(sendto, WRITES),
    CALL(sendmsg, WRITES),
    CALL(sendfile, WRITES),
    CALL(connect, WRITES),
    CALL(splice, SPLICES),
    CALL(ppoll, POLLS),
    CALL(pselect6, SELECTS),
    CALL(epoll_pwait, EPOLLS),
    CALL(futex, LOCKS),
    CALL(nanosleep, OTHER),
    CALL(clock_nanosleep, OTHER),
    CALL(wait4, OTHER),
    CALL(waitid, OTHER),
    CALL(accept4, OTHER),
    CALL(flock, OTHER),
    CALL(rt_sigsuspend, OTHER),
#ifdef SYS_poll /* newer architectures have only the calls above */
    CALL(poll, POLLS),
    CALL(epoll_wait, EPOLLS),
    CALL(pause, OTHER),
#endif
#ifdef SYS_select
    CALL(select, SELECTS),
#endif
#ifdef SYS_accept
    CALL(accept, OTHER),
#endif
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, EPOLLS_FINELY),
#endif
#ifdef SYS_io_uring_enter
    CALL(io_uring_enter, OTHER),
#endif
};

struct thread {
    int id;
    const struct call *call;
    uint64_t arguments[6];
};

/* One process, while its threads are looked at. */
struct look {
    struct process *process;
    struct holder **holders; /* by descriptor */
    size_t holder_count;
    const bool *is_tcp; /* for each holder of the scene */
    const struct holder *first_holder;
    struct thread *loops; /* the threads that wait on an epoll set */
    size_t loop_count;
    struct text content;
};

static int compare_places(const void *left, const void *right) {
    const struct holder *one = *(struct holder *const *)left;
    const struct holder *other = *(struct holder *const *)right;
    if (one->process != other->process) return one->process < other->process ? -1 : 1;
    return (one->descriptor > other->descriptor) - (one->descriptor < other->descriptor);
}

static struct holder *holder_at(const struct look *look, int descriptor) {
    struct holder key = {.process = look->process, .descriptor = descriptor}, *key_place = &key;
    struct holder **found = bsearch((const void *)&key_place, (const void *)look->holders,
                                    look->holder_count, sizeof(struct holder *), compare_places);
    return found ? *found : NULL;
}

/* Of several waits on one descriptor, a thread that is blocked on it says most, and a writer more
   than a reader, which may well be waiting for the answer to what is being written. */
static void note(const struct look *look, int descriptor, struct waiter wait) {
    struct holder *holder = holder_at(look, descriptor);
    if (holder &&
        (wait.kind > holder->wait.kind || (wait.kind == holder->wait.kind && wait.to_write)))
        holder->wait = wait;
}

static struct waiter wait_of(const struct thread *thread, bool to_read, bool to_write) {
    return (struct waiter){.kind = WAIT_DIRECT,
                           .to_read = to_read,
                           .to_write = to_write,
                           .plain = thread->call->shape <= SPLICES,
                           .thread = thread->id,
                           .call = thread->call->name};
}

/* Leaves `buffer` as it was if the memory cannot be read. */
static void read_memory(const struct look *look, uint64_t address, void *buffer, size_t size) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/mem", look->process->id);
    int memory = address ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (memory < 0) return;
    if (pread(memory, buffer, size, (off_t)address) != (ssize_t)size) memset(buffer, 0, size);
    (void)close(memory);
}

/* curl polls its one socket beside a pipe of its own, and is blocked on that socket. A poll that
   has stdin or a second TCP socket in it is an event loop, where silence is normal. */
static void note_set(const struct look *look, const struct thread *thread, const struct pollfd *set,
                     size_t count) {
    size_t sources = 0;
    for (size_t index = 0; index < count; index++) {
        if (!set[index].events || set[index].fd < 0) continue;
        const struct holder *holder = holder_at(look, set[index].fd);
        sources += set[index].fd == 0 || (holder && look->is_tcp[holder - look->first_holder]);
    }
    for (size_t index = 0; index < count; index++) {
        struct waiter wait =
            wait_of(thread, set[index].events & POLLIN, set[index].events & POLLOUT);
        if (sources > 1) wait.kind = WAIT_IN_LOOP;
        if (wait.to_read || wait.to_write) note(look, set[index].fd, wait);
    }
}

static void note_poll(const struct look *look, const struct thread *thread) {
    size_t count = (uint32_t)thread->arguments[1];
    if (count > DESCRIPTOR_LIMIT) count = DESCRIPTOR_LIMIT;
    struct pollfd *set = allocate(count, sizeof *set);
    read_memory(look, thread->arguments[0], set, count * sizeof *set);
    note_set(look, thread, set, count);
    free(set);
}

static void note_select(const struct look *look, const struct thread *thread) {
    enum { WORD_BITS = 8 * sizeof(long) };
    size_t count = (uint32_t)thread->arguments[0];
    if (count > DESCRIPTOR_LIMIT) count = DESCRIPTOR_LIMIT;
    size_t words = (count + WORD_BITS - 1) / WORD_BITS;
    struct pollfd *set = allocate(count, sizeof *set);
    for (int writing = 0; writing < 2; writing++) {
        unsigned long *bits = allocate(words, sizeof *bits);
        read_memory(look, thread->arguments[1 + writing], bits, words * sizeof *bits);
        for (size_t index = 0; index < count; index++) {
            set[index].fd = (int)index;
            if (bits[index / WORD_BITS] >> index % WORD_BITS & 1)
                set[index].events |= writing ? POLLOUT : POLLIN;
        }
        free(bits);
    }
    note_set(look, thread, set, count);
    free(set);
}

static void note_thread(struct look *look, const struct thread *thread) {
    struct process *process = look->process;
    bool is_main = thread->id == process->id;
    int first = (int)thread->arguments[0];
    if (is_main) process->main_call = thread->call->name;
    switch (thread->call->shape) {
    case READS: note(look, first, wait_of(thread, true, false)); break;
    case WRITES: note(look, first, wait_of(thread, false, true)); break;
    case SPLICES:
        note(look, first, wait_of(thread, true, false));
        note(look, (int)thread->arguments[2], wait_of(thread, false, true));
        break;
    case POLLS: note_poll(look, thread); break;
    case SELECTS: note_select(look, thread); break;
    case EPOLLS:
    case EPOLLS_FINELY:
        look->loops = make_room(look->loops, look->loop_count, sizeof *thread);
        look->loops[look->loop_count++] = *thread;
        break;
    case LOCKS: process->main_is_joining |= is_main && !thread->arguments[3]; break;
    case OTHER: break;
    }
}

/* The file is "NUMBER ARGUMENT...", or "running". A loop that wakes now and then may be caught
   awake, above all on a busy machine, so `tries` allows for some more looks. */
static int read_thread(struct look *look, struct thread *thread, int *tries) {
    for (;; --*tries, uv_sleep(2)) {
        int status = proc_read(&look->content, "%d/task/%d/syscall", look->process->id, thread->id);
        if (status || !look->content.size) return status;
        if (*look->content.data != 'r') break;
        if (*tries <= 0) return 0;
    }
    char *at = look->content.data;
    long number = strtol(at, &at, 10);
    for (size_t index = 0; index < COUNT_OF(thread->arguments); index++)
        thread->arguments[index] = strtoull(at, &at, 16);
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        if (calls[index].number == number) thread->call = &calls[index];
    return 0;
}

static bool has_timeout(const struct thread *thread) {
    uint64_t timeout = thread->arguments[3];
    return thread->call->shape == EPOLLS ? (int)timeout >= 0 : timeout != 0;
}

/* Each member of the set is a line "tfd: DESCRIPTOR events: MASK ...". */
static void note_epoll_set(struct look *look, int set, bool has_timer) {
    struct waiter wait = {.kind = WAIT_IN_LOOP, .call = "epoll"};
    for (size_t index = 0; index < look->loop_count; index++) {
        const struct thread *thread = &look->loops[index];
        if ((int)thread->arguments[0] != set) continue;
        wait.thread = thread->id;
        wait.call = thread->call->name;
        wait.endless = !has_timer && !has_timeout(thread);
    }
    if (proc_read(&look->content, "%d/fdinfo/%d", look->process->id, set) || !look->content.size)
        return;
    if (strstr(look->content.data, "tfd:        0 ")) wait.endless = false;
    char *rest = NULL;
    for (char *line = strtok_r(look->content.data, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        int64_t descriptor = proc_field(line, "tfd:", 10);
        uint32_t events = (uint32_t)proc_field(line, "events:", 16);
        wait.to_read = events & EPOLLIN;
        wait.to_write = events & EPOLLOUT;
        wait.edge = events & EPOLLET;
        wait.told_of_fins = events & EPOLLRDHUP;
        if (descriptor >= 0) note(look, (int)descriptor, wait);
    }
}

static void note_epoll_sets(struct look *look) {
    int *sets = NULL;
    size_t count = 0;
    bool has_timer = false;
    DIR *folder = proc_open_folder(look->process->id, "fd");
    for (int descriptor; (descriptor = proc_next_number(folder)) >= 0;) {
        if (holder_at(look, descriptor)) continue;
        char name[16], target[48] = "";
        (void)snprintf(name, sizeof name, "%d", descriptor);
        if (readlinkat(dirfd(folder), name, target, sizeof target - 1) < 0) continue;
        if (strcmp(target, "anon_inode:[timerfd]") == 0 &&
            !proc_read(&look->content, "%d/fdinfo/%d", look->process->id, descriptor))
            has_timer |= !strstr(text_string(&look->content), "it_value: (0, 0)");
        if (strcmp(target, "anon_inode:[eventpoll]") != 0) continue;
        sets = make_room(sets, count, sizeof *sets);
        sets[count++] = descriptor;
    }
    for (size_t index = 0; index < count; index++)
        note_epoll_set(look, sets[index], has_timer);
    free(sets);
}

static void look_at(struct look *look, int *tries) {
    struct process *process = look->process;
    process->waits_known = true;
    look->loop_count = 0;
    DIR *threads = proc_open_folder(process->id, "task");
    for (int id; (id = proc_next_number(threads)) >= 0;) {
        struct thread thread = {.id = id};
        int status = read_thread(look, &thread, tries);
        if (status == UV_EPERM || status == UV_EACCES) process->waits_known = false;
        if (thread.call) note_thread(look, &thread);
    }
    note_epoll_sets(look);
}

void add_waits(struct scene *scene) {
    const struct holders *all = &scene->holders;
    bool *is_tcp = allocate(all->count, sizeof *is_tcp);
    for (size_t index = 0; index < scene->socket_count; index++) {
        struct holders holders = scene_holders(scene, OBJECT_SOCKET, scene->sockets[index].object);
        for (size_t at = 0; at < holders.count; at++)
            is_tcp[holders.items + at - all->items] = true;
    }
    struct look look = {.holders = (struct holder **)allocate(all->count, sizeof(struct holder *)),
                        .is_tcp = is_tcp,
                        .first_holder = all->items};
    for (size_t index = 0; index < all->count; index++)
        if (all->items[index].process->involved)
            look.holders[look.holder_count++] = &all->items[index];
    qsort((void *)look.holders, look.holder_count, sizeof(struct holder *), compare_places);
    int tries = 20;
    for (size_t index = 0; index < scene->process_count; index++) {
        look.process = &scene->processes[index];
        if (!look.process->involved || look.process->state == PROCESS_ENDED) continue;
        look_at(&look, &tries);
        if (look.process->in_tree && !look.process->waits_known)
            scene_note_unseen(scene, "Which call each thread is in: that takes CAP_SYS_PTRACE, or "
                                     "the same user and kernel.yama.ptrace_scope = 0.");
    }
    free((void *)look.holders);
    free(look.loops);
    free(is_tcp);
    text_free(&look.content);
}
