#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "bench.h"

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t bench_now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t bench_cpu_ns(void) {
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t bench_resident_bytes(void) {
    char text[4096] = "";
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    MUST(file && fread(text, 1, sizeof text - 1, file) > 0);
    fclose(file);
    const char *field = strstr(text, "Rss:");
    MUST(field);
    return strtoll(field + 4, NULL, 10) * 1024;
}

_Noreturn void bench_report_kept(int64_t resident_before) {
    printf("{\"value\": %f}\n",
           (double)(bench_resident_bytes() - resident_before) / 2 / KEPT_COUNT);
    fflush(stdout);
    _Exit(0); /* the other thread may still be inside OpenSSL, which exit would clean up */
}

int64_t bench_page_faults(void) {
    struct rusage usage;
    MUST(!getrusage(RUSAGE_SELF, &usage));
    return usage.ru_minflt + usage.ru_majflt;
}

static int compare(const void *left, const void *right) {
    int64_t one = *(const int64_t *)left, other = *(const int64_t *)right;
    return (one > other) - (one < other);
}

void bench_lateness(void (*wait)(int64_t until_ns, void *arg), void *arg) {
    enum { WAITS = 101, TIMEOUT_NS = 5000000, MIDDLE = WAITS / 2 };
    int64_t late_ns[WAITS], cpu_ns = bench_cpu_ns();
    for (int index = 0; index < WAITS; index++) {
        int64_t until_ns = bench_now_ns() + TIMEOUT_NS;
        wait(until_ns, arg);
        late_ns[index] = bench_now_ns() - until_ns;
        MUST(late_ns[index] >= 0);
    }
    cpu_ns = bench_cpu_ns() - cpu_ns;
    qsort(late_ns, WAITS, sizeof *late_ns, compare);
    printf("{\"value\": %f, \"cpu_ns\": %f}\n", (double)late_ns[MIDDLE] / 1e3,
           (double)cpu_ns / WAITS);
}
