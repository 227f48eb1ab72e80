/* Writes the stream of transfer.c to `cat` and reads it back. child_libuv.c does the same. */
#include <rouse.h>

#include "bench.h"

static void write_all(void *stream, const void *data, size_t size) {
    MUST(!rouse_write(stream, data, size));
}

static size_t read_some(void *stream, void *buffer, size_t capacity) {
    size_t count;
    int status = rouse_read(stream, buffer, capacity, &count);
    MUST(!status || status == ROUSE_EOF);
    return count;
}

static int feed(void *stream) {
    bench_send_stream(write_all, stream);
    return rouse_shutdown(stream);
}

static int pass_through_cat(rouse_scope *scope, void *arg) {
    (void)arg;
    rouse_process *cat;
    MUST(!rouse_process_start(&cat, scope, (const char *const[]){"cat", NULL}, NULL));
    MUST(!rouse_spawn(scope, feed, rouse_process_stream(cat)));
    bench_receive_stream(read_some, rouse_process_stream(cat));
    return 0;
}

static int run(void *arg) {
    return rouse_scope_run(pass_through_cat, arg, rouse_never(), NULL);
}

int main(void) {
    MUST(!rouse_run(run, NULL, NULL));
    return 0;
}
