/* A simulation, on the virtual clock, of what hedging at the observed p95 does to the tail.
 *
 * The server answers in 10 to 20 ms, but one request in 50 meets a stall of 200 to 1,000 ms. Every
 * request draws its latency anew: hedging does nothing for a request that is slow everywhere. The
 * program fails unless the p99 halves for at most 5% more requests. */
#include <rouse.h>

#include <stdio.h>
#include <stdlib.h>

enum { CALLS = 20000 };

typedef struct {
    uint64_t random;
    size_t requests;
    rouse_hedger *hedger; /* NULL for plain calls */
    rouse_duration latencies[CALLS];
} simulation;

static int64_t draw(simulation *run, int64_t least, int64_t most) {
    run->random = run->random * UINT64_C(6364136223846793005) + 1;
    return least + (int64_t)(run->random >> 33) % (most - least + 1);
}

static int request(void *arg) {
    simulation *run = arg;
    run->requests++;
    rouse_duration latency = ROUSE_US(draw(run, 10000, 20000));
    if (draw(run, 1, 50) == 1) latency += ROUSE_MS(draw(run, 200, 1000));
    return rouse_sleep(latency);
}

static int hedged_request(simulation *run) {
    rouse_job first = {.fn = request, .arg = run};
    rouse_job duplicate = {.fn = request, .arg = run};
    rouse_job *winner;
    return rouse_hedge(run->hedger, &first, &duplicate, &winner);
}

static int make_calls(void *arg) {
    simulation *run = arg;
    for (size_t index = 0; index < CALLS; index++) {
        rouse_instant start = rouse_now();
        int status = run->hedger ? hedged_request(run) : request(run);
        if (status) return status;
        run->latencies[index] = rouse_now().ns - start.ns;
    }
    return 0;
}

static int shorter_first(const void *left, const void *right) {
    rouse_duration difference = *(const rouse_duration *)left - *(const rouse_duration *)right;
    return difference < 0 ? -1 : difference > 0;
}

static double percentile_ms(const simulation *run, size_t thousandths) {
    rouse_duration latency = run->latencies[CALLS * thousandths / 1000 - 1];
    return (double)latency / 1e6;
}

static int simulate(const char *title, simulation *run) {
    int status = rouse_run(make_calls, run, &(rouse_options){.flags = ROUSE_VIRTUAL_CLOCK});
    if (status) return status;
    qsort(run->latencies, CALLS, sizeof *run->latencies, shorter_first);
    printf("%-7s %7.1f %7.1f %7.1f %9.1f %9zu (+%.1f%%)\n", title, percentile_ms(run, 500),
           percentile_ms(run, 950), percentile_ms(run, 990), percentile_ms(run, 999), run->requests,
           100.0 * (double)(run->requests - CALLS) / (double)CALLS);
    return 0;
}

int main(void) {
    static simulation plain = {.random = 1}, hedged = {.random = 1};
    puts("         p50 ms  p95 ms  p99 ms  p99.9 ms  requests");
    int status = rouse_hedger_create(&hedged.hedger, NULL);
    if (!status) status = simulate("plain", &plain);
    if (!status) status = simulate("hedged", &hedged);
    rouse_hedger_destroy(hedged.hedger);
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    bool tail_cut = percentile_ms(&hedged, 990) <= percentile_ms(&plain, 990) / 2;
    return !status && tail_cut && hedged.requests <= CALLS + CALLS / 20 + 1 ? 0 : 1;
}
