/* Counts the bytes of a file, by default its own, off the scheduler's thread. Ctrl-C stops it. */
#include <rouse.h>
#include <stdio.h>

typedef struct {
    const char *path;
    unsigned long long size;
} measurement;

static int count_bytes(void *arg) {
    measurement *job = arg;
    FILE *file = fopen(job->path, "rb");
    if (!file) return rouse_fail(ROUSE_EIO, "cannot open %s", job->path);
    char block[4096];
    while (!feof(file) && !ferror(file) && !rouse_blocking_is_cancelled())
        job->size += fread(block, 1, sizeof block, file);
    int status = feof(file) ? 0 : ROUSE_ECANCELED;
    if (ferror(file)) status = rouse_fail(ROUSE_EIO, "cannot read %s", job->path);
    fclose(file);
    return status;
}

static int measure(rouse_scope *scope, void *arg) {
    (void)scope;
    measurement job = {.path = arg};
    int status = rouse_call_blocking(count_bytes, &job);
    if (!status) printf("%llu bytes\n", job.size);
    return status;
}

static int measure_until_interrupted(void *path) {
    rouse_token *token;
    rouse_signal_watch *watch = NULL;
    int status = rouse_token_create(&token);
    if (!status) status = rouse_signal_watch_start(&watch, token);
    if (!status) status = rouse_scope_run(measure, path, rouse_never(), token);
    if (!status && rouse_signal_received(watch)) status = rouse_fail(1, "interrupted");
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(token);
    return status;
}

int main(int argc, char **argv) {
    int status = rouse_run(measure_until_interrupted, argv[argc > 1], NULL);
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status != 0;
}
