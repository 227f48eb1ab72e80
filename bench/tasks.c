/* Usage: bench-tasks WORK COUNT THREADS
 * What tasks, scopes and channels cost, with no I/O. go/tasks.go does the same work. */
#include <rouse.h>
#include <string.h>

#include "bench.h"

static long count;
static size_t last_thread;

static rouse_scope *open_scope(rouse_instant deadline) {
    rouse_scope *scope;
    MUST(!rouse_scope_open(&scope, deadline, NULL));
    return scope;
}

static double each_since(int64_t start_ns) {
    return (double)(bench_now_ns() - start_ns) / (double)count;
}

static int yield_half(void *arg) {
    (void)arg;
    for (long index = 0; index < count / 2; index++)
        MUST(!rouse_yield());
    return 0;
}

static double yield(void) {
    int64_t start_ns = bench_now_ns();
    rouse_scope *scope = open_scope(rouse_never());
    MUST(!rouse_spawn(scope, yield_half, NULL) && !rouse_spawn(scope, yield_half, NULL));
    MUST(!rouse_scope_close(scope, 0));
    return each_since(start_ns);
}

/* The processor predicts each return from the last call, which after a switch was another task's.
   So a switch costs a misprediction more when the two tasks return to different code. */
static double yield_unlike(void) {
    int64_t start_ns = bench_now_ns();
    rouse_scope *scope = open_scope(rouse_never());
    MUST(!rouse_spawn(scope, yield_half, NULL));
    for (long index = 0; index < count / 2; index++)
        MUST(!rouse_yield());
    MUST(!rouse_scope_close(scope, 0));
    return each_since(start_ns);
}

static int add_one(void *total) {
    ++*(long *)total;
    return 0;
}

static double spawn(void) {
    enum { BATCH = 100 };
    int64_t start_ns = bench_now_ns();
    long total = 0;
    for (long batch = 0; batch < count / BATCH; batch++) {
        rouse_scope *scope = open_scope(rouse_never());
        for (int index = 0; index < BATCH; index++)
            MUST(!rouse_spawn(scope, add_one, &total));
        MUST(!rouse_scope_close(scope, 0));
    }
    MUST(total == count);
    return each_since(start_ns);
}

static int do_nothing(void *arg) {
    (void)arg;
    return 0;
}

static double spawn_on(void) {
    int64_t start_ns = bench_now_ns();
    for (long index = 0; index < count; index++) {
        rouse_scope *scope = open_scope(rouse_never());
        MUST(!rouse_scope_close(scope, rouse_spawn_on(scope, last_thread, do_nothing, NULL)));
    }
    return each_since(start_ns);
}

static int answer(void *arg) {
    rouse_channel **channels = arg;
    for (long index = 0, item; index < count; index++) {
        MUST(!rouse_channel_recv(channels[0], &item));
        item++;
        MUST(!rouse_channel_send(channels[1], &item));
    }
    return 0;
}

static double channel(void) {
    rouse_channel *channels[2];
    MUST(!rouse_channel_create(&channels[0], sizeof(long), 0));
    MUST(!rouse_channel_create(&channels[1], sizeof(long), 0));
    int64_t start_ns = bench_now_ns();
    rouse_scope *scope = open_scope(rouse_never());
    MUST(!rouse_spawn_on(scope, last_thread, answer, channels));
    long item = 0;
    for (long index = 0; index < count; index++)
        MUST(!rouse_channel_send(channels[0], &item) && !rouse_channel_recv(channels[1], &item));
    MUST(!rouse_scope_close(scope, 0) && item == count);
    rouse_channel_destroy(channels[0]);
    rouse_channel_destroy(channels[1]);
    return each_since(start_ns);
}

static double deadline(void) {
    int64_t start_ns = bench_now_ns();
    for (long index = 0; index < count; index++)
        MUST(!rouse_scope_close(open_scope(rouse_after(ROUSE_SEC(30))), 0));
    return each_since(start_ns);
}

static int wait_for_cancel(void *parked) {
    ++*(long *)parked;
    int status = rouse_sleep(INT64_MAX);
    --*(long *)parked;
    return status;
}

static rouse_scope *park_many(long *parked) {
    rouse_scope *scope = open_scope(rouse_never());
    for (long index = 0; index < count; index++) {
        int status = rouse_spawn(scope, wait_for_cancel, parked);
        if (status == ROUSE_ENOMEM) exit(BENCH_NO_ROOM);
        MUST(!status);
    }
    while (*parked < count)
        MUST(!rouse_yield());
    return scope;
}

static double cancel_and_join(rouse_scope *scope, const long *parked) {
    int64_t start_ns = bench_now_ns();
    rouse_scope_cancel(scope);
    MUST(!rouse_scope_close(scope, 0) && *parked == 0);
    return each_since(start_ns);
}

static double cancel(void) {
    long parked = 0;
    return cancel_and_join(park_many(&parked), &parked);
}

static double memory(void) {
    long parked = 0;
    int64_t before = bench_resident_bytes();
    rouse_scope *scope = park_many(&parked);
    double bytes = (double)(bench_resident_bytes() - before) / (double)count;
    cancel_and_join(scope, &parked);
    return bytes;
}

static int churn(void *result) {
    uint64_t state = 1;
    for (long index = 0; index < count; index++) {
        for (int step = 0; step < 10000; step++)
            state = (state ^ state >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
        MUST(!rouse_checkpoint());
    }
    *(uint64_t *)result = state;
    return 0;
}

static double compute(void) {
    enum { CHILDREN = 8 };
    uint64_t results[CHILDREN];
    int64_t start_ns = bench_now_ns();
    rouse_scope *scope = open_scope(rouse_never());
    for (size_t child = 0; child < CHILDREN; child++)
        MUST(!rouse_spawn_on(scope, child % (last_thread + 1), churn, &results[child]));
    MUST(!rouse_scope_close(scope, 0));
    for (int child = 1; child < CHILDREN; child++)
        MUST(results[child] == results[0]);
    return (double)(bench_now_ns() - start_ns) / 1e6;
}

static int run_work(void *name) {
    static const struct {
        const char *name;
        double (*measure)(void);
    } works[] = {{"yield", yield},       {"spawn", spawn},       {"channel", channel},
                 {"deadline", deadline}, {"cancel", cancel},     {"memory", memory},
                 {"compute", compute},   {"spawn-on", spawn_on}, {"yield-unlike", yield_unlike}};
    for (size_t index = 0; index < sizeof works / sizeof *works; index++) {
        if (strcmp(works[index].name, name) != 0) continue;
        int64_t faults = bench_page_faults();
        double value = works[index].measure();
        faults = bench_page_faults() - faults;
        return printf("{\"value\": %f, \"page_faults\": %f}\n", value,
                      (double)faults / (double)count) < 0;
    }
    return ROUSE_EINVAL;
}

int main(int argc, char **argv) {
    MUST(argc == 4);
    count = strtol(argv[2], NULL, 10);
    rouse_options options = {.threads = strtoul(argv[3], NULL, 10)};
    last_thread = options.threads - 1;
    MUST(!rouse_run(run_work, argv[1], &options));
    return 0;
}
