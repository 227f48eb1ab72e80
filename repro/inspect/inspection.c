#include "inspect/inspection.h"

#include <stdlib.h>

static struct activity activity_between(const struct process *before, const struct process *after,
                                        int64_t watched_ms) {
    const struct effort *from = &before->effort, *to = &after->effort;
    struct effort effort = {.cpu_ms = to->cpu_ms - from->cpu_ms,
                            .kernel_ms = to->kernel_ms - from->kernel_ms,
                            .demand_ms = to->demand_ms - from->demand_ms,
                            .bytes_read = to->bytes_read - from->bytes_read,
                            .bytes_written = to->bytes_written - from->bytes_written,
                            .page_faults = to->page_faults - from->page_faults,
                            .sleeps = to->sleeps - from->sleeps};
    /* On a crowded machine a loop gets little CPU, but it never stops asking for some. */
    bool starved = effort.demand_ms > watched_ms * 3 / 4 && effort.cpu_ms > watched_ms / 50;
    /* A tracer stops its process at every call, and yet that process gets on. */
    return (struct activity){.effort = effort,
                             .stopped = before->state == PROCESS_STOPPED &&
                                        after->state == PROCESS_STOPPED && !effort.sleeps,
                             .busy = effort.cpu_ms > watched_ms / 2 || starved};
}

static int compare_subjects(const void *left, const void *right) {
    const struct subject *one = left, *other = right;
    if (one->reason != other->reason) return one->reason < other->reason ? -1 : 1;
    if (one->quiet_ms != other->quiet_ms) return one->quiet_ms > other->quiet_ms ? -1 : 1;
    return (one->ours.holder > other->ours.holder) - (one->ours.holder < other->ours.holder);
}

void inspection_make(struct inspection *inspection, const struct scene *before,
                     const struct scene *after, int root) {
    *inspection = (struct inspection){
        .before = before,
        .after = after,
        .root = scene_process(after, root),
        .watched_ms = after->at_ms - before->at_ms,
        .activities = allocate(after->process_count, sizeof *inspection->activities)};
    for (size_t index = 0; index < after->process_count; index++) {
        const struct process *process = &after->processes[index];
        const struct process *earlier = scene_process(before, process->id);
        if (earlier && earlier->involved && process->involved)
            inspection->activities[index] =
                activity_between(earlier, process, inspection->watched_ms);
    }
    judge_connections(inspection);
    judge_pipes(inspection);
    if (!inspection->subjects) return;
    qsort(inspection->subjects, inspection->subject_count, sizeof *inspection->subjects,
          compare_subjects);
    for (size_t index = 0; index < inspection->subject_count; index++)
        inspection->counts[wording_of(inspection->subjects[index].reason).standing]++;
}

void inspection_add(struct inspection *inspection, struct subject subject) {
    inspection->subjects =
        make_room(inspection->subjects, inspection->subject_count, sizeof subject);
    inspection->subjects[inspection->subject_count++] = subject;
}

void inspection_free(struct inspection *inspection) {
    free(inspection->activities);
    free(inspection->subjects);
}

const struct process *next_other_holder(const struct end *end, size_t *at) {
    const struct process *last = *at ? end->holders.items[*at - 1].process : NULL;
    while (end->holder && !end->unaccepted && *at < end->holders.count) {
        const struct holder *holder = &end->holders.items[(*at)++];
        bool same_end = holder->writes == end->holder->writes;
        if (same_end && holder->process != end->holder->process && holder->process != last)
            return holder->process;
    }
    return NULL;
}

const char *tcp_state_name(enum tcp_state state) {
    static const char *const names[] = {"ESTABLISHED", "SYN_SENT",  "SYN_RECEIVED", "FIN_WAIT_1",
                                        "FIN_WAIT_2",  "TIME_WAIT", "CLOSED",       "CLOSE_WAIT",
                                        "LAST_ACK",    "LISTEN",    "CLOSING"};
    return names[state];
}
