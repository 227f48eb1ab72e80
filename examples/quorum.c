/* Fan-out: read from three replicas and go on as soon as two have answered. Then ask all three for
 * whatever they can give within 100 ms. Sleeps on the virtual clock stand in for the network. */
#include <rouse.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    rouse_duration latency;
    char *answer;
} replica;

static int read_replica(void *arg) {
    replica *self = arg;
    int status = rouse_sleep(self->latency);
    if (status) return status;
    self->answer = malloc(32);
    if (!self->answer) return rouse_fail(ROUSE_ENOMEM, "no memory for an answer");
    snprintf(self->answer, 32, "version 7 from %s", rouse_task_name());
    return 0;
}

static void free_answer(void *arg) {
    free(((replica *)arg)->answer);
}

static void use_answer(replica *self) {
    printf("  %s\n", self->answer);
    free_answer(self);
}

static int fan_out(void *arg) {
    replica *replicas = arg;
    rouse_job jobs[] = {
        {.name = "east", .fn = read_replica, .arg = &replicas[0], .release = free_answer},
        {.name = "west", .fn = read_replica, .arg = &replicas[1], .release = free_answer},
        {.name = "south", .fn = read_replica, .arg = &replicas[2], .release = free_answer},
    };
    int status = rouse_quorum(jobs, 3, 2, rouse_after(ROUSE_SEC(1)));
    if (status) return status;
    for (size_t index = 0; index < 3; index++)
        if (jobs[index].outcome == ROUSE_JOB_KEPT) use_answer(jobs[index].arg);

    rouse_tally tally;
    status = rouse_best_effort(jobs, 3, rouse_after(ROUSE_MS(100)), &tally);
    if (status) return status;
    printf("%zu of 3 answered%s\n", tally.kept, tally.partial ? " (partial)" : "");
    for (size_t index = 0; index < 3; index++)
        if (jobs[index].outcome == ROUSE_JOB_KEPT) use_answer(jobs[index].arg);
    return 0;
}

int main(void) {
    replica replicas[] = {
        {.latency = ROUSE_MS(30)}, {.latency = ROUSE_SEC(10)}, {.latency = ROUSE_MS(80)}};
    puts("quorum of 2 in 3");
    int status = rouse_run(fan_out, replicas, &(rouse_options){.flags = ROUSE_VIRTUAL_CLOCK});
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status ? 1 : 0;
}
