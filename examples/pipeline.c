/* A pipeline: squares are worked out by at most three children at a time, and summed as they
 * arrive. Any failure, or the deadline, ends every stage. */
#include <rouse.h>

#include <stdio.h>

enum { JOB_COUNT = 20 };

typedef struct {
    int number;
    rouse_channel *results;
} job;

typedef struct {
    rouse_channel *results;
    rouse_semaphore *limit;
    job jobs[JOB_COUNT];
    int sum;
} pipeline;

static int square(void *arg) {
    job *self = arg;
    int result = self->number * self->number;
    int status = rouse_sleep(ROUSE_MS(2)); /* stands for a request */
    return status ? status : rouse_channel_send(self->results, &result);
}

static int produce(void *arg) {
    pipeline *self = arg;
    rouse_scope *workers;
    int status = rouse_scope_open(&workers, rouse_never(), NULL);
    for (int i = 0; i < JOB_COUNT && !status; i++) {
        self->jobs[i] = (job){i + 1, self->results};
        status = rouse_spawn_limited(workers, self->limit, square, &self->jobs[i]);
    }
    status = rouse_scope_close(workers, status);
    /* Only a whole run closes, so the consumer cannot take a cut-off one for it. */
    if (!status) rouse_channel_close(self->results);
    return status;
}

static int consume(rouse_scope *scope, void *arg) {
    pipeline *self = arg;
    int result, status = rouse_spawn(scope, produce, self);
    while (!status && !(status = rouse_channel_recv(self->results, &result)))
        self->sum += result;
    return status == ROUSE_ECLOSED ? 0 : status;
}

static int run(void *arg) {
    return rouse_scope_run(consume, arg, rouse_after(ROUSE_SEC(30)), NULL);
}

int main(void) {
    pipeline self = {0};
    int status = rouse_channel_create(&self.results, sizeof(int), 4);
    if (!status) status = rouse_semaphore_create(&self.limit, 3);
    if (!status) status = rouse_run(run, &self, NULL);
    rouse_semaphore_destroy(self.limit);
    rouse_channel_destroy(self.results);
    if (status)
        fprintf(stderr, "pipeline: %s\n", rouse_error_detail());
    else
        printf("the first %d squares sum to %d\n", JOB_COUNT, self.sum);
    return status || self.sum != 2870;
}
