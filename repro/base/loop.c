#include "base/loop.h"

#include "common/text.h"

#include <signal.h>
#include <stdlib.h>

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

void close_loop(uv_loop_t *loop) {
    uv_walk(loop, close_handle, NULL);
    while (uv_run(loop, UV_RUN_DEFAULT) != 0) {
    }
    (void)uv_loop_close(loop);
}

static void on_signal(uv_signal_t *watcher, int signal_number) {
    struct interruptions *interruptions = watcher->loop->data;
    interruptions->signal_number = signal_number;
}

void interruptions_open(struct interruptions *interruptions) {
#ifdef SIGBREAK
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGBREAK};
#else
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
#endif
    *interruptions = (struct interruptions){0};
    if (uv_loop_init(&interruptions->loop) != 0) abort();
    interruptions->loop.data = interruptions;
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        (void)uv_signal_init(&interruptions->loop, &interruptions->watchers[index]);
        (void)uv_signal_start(&interruptions->watchers[index], on_signal, numbers[index]);
    }
}

int interruptions_check(struct interruptions *interruptions) {
    (void)uv_run(&interruptions->loop, UV_RUN_NOWAIT);
    return interruptions->signal_number;
}
