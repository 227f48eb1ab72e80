/* Which pipes are stuck. To wait on a quiet pipe is the normal life of a pipeline, so a pipe is
 * listed only if there is something wrong with whoever holds its other end. Unix sockets are
 * judged here too, since the system tells as little of them. */
#include "inspect/inspection.h"

#include <stdlib.h>

/* Processes that one command starts begin within this time of each other. */
enum { SAME_COMMAND_MS = 100 };

static const struct process *parent_of(const struct scene *scene, const struct process *process) {
    const struct process *parent = scene_process(scene, process->parent);
    return parent && parent != process && parent->started_ms <= process->started_ms ? parent : NULL;
}

static bool descends_from(const struct scene *scene, const struct process *process,
                          const struct process *ancestor) {
    for (size_t steps = 0; process && process != ancestor && steps < scene->process_count; steps++)
        process = parent_of(scene, process);
    return process == ancestor;
}

/* A writer belongs with its reader if it is the reader's ancestor or descendant, or if one shell
   started both. One whose parent has ended was adopted: by process 1, or by a service manager,
   which is in another session. */
static bool is_forgotten(const struct scene *scene, const struct process *writer,
                         const struct process *reader) {
    const struct process *branch = NULL, *common = writer;
    for (size_t steps = 0; steps < scene->process_count; steps++) {
        if (!common || descends_from(scene, reader, common)) break;
        branch = common;
        common = parent_of(scene, common);
    }
    if (!branch || !common) return false;
    if (common == reader) return reader->id == 1 && reader->has_ended_child;
    if (reader->has_ended_child && writer->started_ms >= reader->started_ms) return true;
    bool started_together = reader->parent == common->id &&
                            llabs(branch->started_ms - reader->started_ms) < SAME_COMMAND_MS;
    bool adopted =
        common->id == 1 || (common->session != branch->session && branch->session != branch->id);
    return adopted && !started_together &&
           branch->started_ms > reader->started_ms - SAME_COMMAND_MS;
}

/* A shell, or Node, reads its child's pipe in a loop that also sees to other things. So for the
   reader to be at rest is asked only of the count of bytes that it has read. */
static enum reason judge_read(const struct inspection *inspection, struct subject *subject) {
    const struct process *reader = subject->ours.holder->process;
    if (activity_of(inspection, reader)->effort.bytes_read > 0) return REASON_MOVING;
    size_t writers = 0, forgotten = 0, stopped = 0;
    const struct holder *own = NULL;
    for (size_t index = 0; index < subject->theirs.holders.count; index++) {
        const struct holder *holder = &subject->theirs.holders.items[index];
        if (!holder->writes) continue;
        if (holder->process == reader) {
            own = holder;
            continue;
        }
        if (!writers++) subject->theirs.holder = holder;
        forgotten += is_forgotten(inspection->after, holder->process, reader);
        stopped += activity_of(inspection, holder->process)->stopped;
    }
    if (writers && forgotten == writers) return REASON_PIPE_FORGOTTEN;
    if (writers && stopped == writers) return REASON_PIPE_WRITER_STOPPED;
    const struct waiter *wait = &subject->ours.holder->wait;
    const struct process *writer = writers == 1 ? subject->theirs.holder->process : NULL;
    if (writer && writer->in_tree && writer->id == reader->parent && wait->plain &&
        subject->ours.holder->descriptor == 0)
        return REASON_AWAITS_PARENT;
    if (writers) return REASON_UNUSED;
    /* Many programs keep a pipe to themselves, to wake a loop or a thread. */
    subject->theirs.holder = own;
    return own && wait->kind == WAIT_DIRECT && wait->thread == reader->id && wait->plain &&
                   reader->has_ended_child
               ? REASON_PIPE_HELD_BY_READER
               : REASON_UNUSED;
}

/* A reader that takes a little at a time frees no room for a long while, and is still reading. */
static enum reason judge_write(const struct inspection *inspection, struct subject *subject) {
    if (activity_of(inspection, subject->ours.holder->process)->effort.bytes_written > 0)
        return REASON_MOVING;
    for (size_t index = 0; index < subject->theirs.holders.count; index++) {
        const struct holder *holder = &subject->theirs.holders.items[index];
        const struct activity *activity = activity_of(inspection, holder->process);
        if (!holder->reads) continue;
        if (activity->effort.bytes_read > 0 || activity->effort.bytes_written > 0 ||
            activity->busy || activity->moves_bytes)
            return REASON_MOVING;
        if (!subject->theirs.holder) subject->theirs.holder = holder;
    }
    return subject->theirs.holder ? REASON_PIPE_FULL : REASON_UNUSED;
}

/* No count shows what recv and send have moved. So while the server runs, a wait is stuck only if
   the main thread is blocked in it and the process has not woken once. */
static enum reason judge_unix_client(const struct inspection *inspection, struct subject *subject,
                                     const struct socket_pair *pair) {
    const struct holder *holder = subject->ours.holder;
    const struct waiter *wait = &holder->wait;
    struct end *theirs = &subject->theirs;
    if (!wait->to_read && !wait->to_write) return REASON_UNUSED;
    bool stopped = theirs->holders.count > 0;
    for (size_t index = 0; index < theirs->holders.count; index++)
        stopped &= activity_of(inspection, theirs->holders.items[index].process)->stopped;
    theirs->holder = theirs->holders.items;
    theirs->unaccepted = pair->unaccepted;
    bool writes = wait->to_write && pair->has_unsent && wait->kind == WAIT_DIRECT;
    if (stopped && (wait->kind == WAIT_DIRECT || pair->has_unsent))
        return writes ? REASON_READER_STOPPED : REASON_PEER_STOPPED;
    if (!wait->plain || wait->thread != holder->process->id ||
        activity_of(inspection, holder->process)->effort.sleeps)
        return REASON_UNIX_WAIT;
    if (writes)
        return judge_write(inspection, subject) == REASON_PIPE_FULL ? REASON_READER_DEAF
                                                                    : REASON_UNIX_WAIT;
    return pair->has_unsent ? REASON_REQUEST_UNREAD : REASON_PEER_SILENT;
}

static bool held_before(const struct inspection *inspection, const struct holder *holder) {
    struct holders then = scene_holders(inspection->before, holder->kind, holder->object);
    for (size_t index = 0; index < then.count; index++)
        if (then.items[index].process->id == holder->process->id) return true;
    return false;
}

void judge_pipes(struct inspection *inspection) {
    const struct scene *scene = inspection->after;
    for (size_t index = 0; index < scene->holders.count; index++) {
        const struct holder *holder = &scene->holders.items[index];
        const struct waiter *wait = &holder->wait;
        bool writes = holder->writes && wait->to_write && wait->kind == WAIT_DIRECT;
        bool reads =
            holder->reads &&
            (wait->to_read || (!holder->process->waits_known && holder->process->has_ended_child));
        uint64_t theirs = scene_far_object(scene, holder);
        if (!holder->process->in_tree || !(reads || writes) || !theirs ||
            !held_before(inspection, holder))
            continue;
        struct subject subject = {
            .ours = {.holder = holder,
                     .holders = scene_holders(scene, holder->kind, holder->object)},
            .theirs = {.holders = scene_holders(scene, holder->kind, theirs)},
            .quiet_ms = -1};
        const struct socket_pair *client = scene_unix_client(scene, holder);
        subject.is_unix_client = client != NULL;
        if (client)
            subject.reason = judge_unix_client(inspection, &subject, client);
        else if (writes)
            subject.reason = judge_write(inspection, &subject);
        else
            subject.reason = judge_read(inspection, &subject);
        enum standing standing = wording_of(subject.reason).standing;
        if (standing == STANDING_STUCK || standing == STANDING_UNKNOWN)
            inspection_add(inspection, subject);
    }
}
