/* Each request's time is divided between two hops by the p99 of their latencies. The first guess is
 * that they take equally long, and in truth the second takes nine times as long as the first.
 * Sleeps stand in for the network. */
#include <rouse.h>

#include <stdio.h>

typedef struct {
    rouse_duration true_latency;
    rouse_hedger *latencies;
    rouse_duration last_share;
} hop;

static int call_and_measure(void *arg) {
    hop *self = arg;
    self->last_share = rouse_remaining();
    rouse_instant start = rouse_now();
    int status = rouse_sleep(self->true_latency);
    rouse_hedger_record(self->latencies, rouse_now().ns - start.ns);
    return status;
}

static uint32_t weight_of(const hop *self) {
    return rouse_budget_weight(rouse_hedger_latency(self->latencies, 99, ROUSE_MS(50)));
}

static int handle(rouse_scope *scope, void *arg) {
    (void)scope;
    hop *hops = arg;
    uint32_t first = weight_of(&hops[0]), second = weight_of(&hops[1]);
    rouse_budget budget;
    int status =
        rouse_budget_begin(&budget, first + second, &(rouse_budget_options){.measured = 1});
    if (!status) status = rouse_budget_run(&budget, first, call_and_measure, &hops[0]);
    if (!status) status = rouse_budget_run(&budget, second, call_and_measure, &hops[1]);
    return status;
}

static int serve(void *arg) {
    hop *hops = arg;
    int status = 0;
    for (int request = 0; request <= 50 && !status; request++) {
        status = rouse_scope_run(handle, hops, rouse_after(ROUSE_SEC(1)), NULL);
        if (request % 50 == 0)
            printf("after %d requests the first hop gets %d ms\n", request,
                   (int)(hops[0].last_share / ROUSE_MS(1)));
    }
    return status;
}

int main(void) {
    hop hops[] = {{.true_latency = ROUSE_MS(10)}, {.true_latency = ROUSE_MS(90)}};
    int status = rouse_hedger_create(&hops[0].latencies, NULL);
    if (!status) status = rouse_hedger_create(&hops[1].latencies, NULL);
    if (!status) status = rouse_run(serve, hops, &(rouse_options){.flags = ROUSE_VIRTUAL_CLOCK});
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    rouse_hedger_destroy(hops[0].latencies);
    rouse_hedger_destroy(hops[1].latencies);
    return status ? 1 : 0;
}
