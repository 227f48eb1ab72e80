/* Counts primes on four threads, under one deadline. Each child has a slice of its own, so the
 * join is all the synchronisation that it needs. */
#include <rouse.h>

#include <stdio.h>

enum { SLICE_COUNT = 16, SLICE_LENGTH = 12500 };

typedef struct {
    int first;
    int prime_count;
} slice;

static bool is_prime(int number) {
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0) return false;
    return number >= 2;
}

static int count_primes(void *arg) {
    slice *self = arg;
    int status = 0;
    for (int i = 0; i < SLICE_LENGTH && !status; i++) {
        self->prime_count += is_prime(self->first + i);
        if (i % 100 == 0) status = rouse_checkpoint();
    }
    return status;
}

static int count_all(void *total) {
    slice slices[SLICE_COUNT] = {{0}};
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_after(ROUSE_SEC(30)), NULL);
    for (int i = 0; i < SLICE_COUNT && !status; i++) {
        slices[i].first = i * SLICE_LENGTH;
        status = rouse_spawn_on(scope, ROUSE_ANY_THREAD, count_primes, &slices[i]);
    }
    status = rouse_scope_close(scope, status);
    for (int i = 0; i < SLICE_COUNT; i++)
        *(int *)total += slices[i].prime_count;
    return status;
}

int main(void) {
    int total = 0;
    rouse_options options = {.threads = 4};
    int status = rouse_run(count_all, &total, &options);
    if (status)
        fprintf(stderr, "threads: %s\n", rouse_error_detail());
    else
        printf("%d primes are below %d\n", total, SLICE_COUNT * SLICE_LENGTH);
    return status || total != 17984;
}
