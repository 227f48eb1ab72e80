/* A server that answers each line with a fixed reply, and a way to run a client beside it. */
#ifndef TEST_EXCHANGE_H
#define TEST_EXCHANGE_H

#include "sync.h"

#define SERVER_ADDRESS "server:80"
#define REPLY "hello there"

static inline int answer_lines(rouse_stream *stream, void *arg) {
    (void)arg;
    char line[64];
    size_t size;
    int status;
    while ((status = rouse_read_until(stream, "\n", 1, line, sizeof line, &size)) == 0)
        if ((status = test_write_text(stream, REPLY))) break;
    return status == ROUSE_EOF ? 0 : status;
}

typedef struct {
    const char *address;
    rouse_serve_fn handler;
    void *arg;
} test_service;

static inline int run_service(void *arg) {
    const test_service *self = arg;
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, self->address);
    return status ? status : rouse_serve(listener, self->handler, self->arg, NULL);
}

/* Runs `client` as the task "client" until it returns, and gives its status. */
static inline int with_server(rouse_serve_fn handler, rouse_task_fn client, void *arg) {
    test_service server = {"0.0.0.0:80", handler, arg};
    rouse_scope *scope = test_scope();
    int status = rouse_sim_spawn(scope, "server", run_service, &server);
    if (!status) status = rouse_yield();
    rouse_task_set_name("client");
    if (!status) status = client(arg);
    char detail[ROUSE_DETAIL_SIZE];
    (void)snprintf(detail, sizeof detail, "%s", rouse_error_detail());
    rouse_scope_cancel(scope);
    int verdict = rouse_scope_close(scope, 0);
    return status ? rouse_fail(status, "%s", detail) : verdict;
}

/* The replay text at the end of the latest failure's detail. */
static inline void copy_replay(char replay[ROUSE_DETAIL_SIZE]) {
    const char *found = strstr(rouse_error_detail(), "ROUSE_REPLAY=");
    REQUIRE(found);
    (void)snprintf(replay, ROUSE_DETAIL_SIZE, "%s", found + strlen("ROUSE_REPLAY="));
}

#endif
