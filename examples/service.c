/* A service of three components that start in order and stop in reverse. One supervises a worker
 * that fails twice. It stops on Ctrl-C or after 10 s, which the virtual clock skips. */
#include <rouse.h>

#include <stdio.h>

enum { LOST_CONNECTION = 1 };

static void say(const char *what) {
    printf("%-9s %s\n", rouse_task_name(), what);
}

static int serve(rouse_startup *startup, void *arg) {
    (void)arg;
    int status = rouse_sleep(ROUSE_MS(200)); /* open files, bind ports */
    if (status) return status;
    say("ready");
    rouse_ready(startup);
    status = rouse_wait_for_stop();
    say("stopped");
    return status;
}

static int index_documents(void *arg) {
    int *batches = arg;
    while (!rouse_is_stopping()) {
        int status = rouse_sleep(ROUSE_SEC(1)); /* one batch */
        if (status) return status;
        if (++*batches <= 2) return rouse_fail(LOST_CONNECTION, "lost batch %d", *batches);
    }
    say("stopped");
    return 0;
}

static void log_failure(const rouse_failure *failure, rouse_directive directive, void *arg) {
    (void)arg;
    printf("%-9s %s%s\n", failure->task, failure->detail,
           directive == ROUSE_CHILD_RESTART ? "; restarting" : "");
}

static int run_workers(rouse_startup *startup, void *arg) {
    rouse_child workers[] = {{.name = "indexer", .fn = index_documents, .arg = arg}};
    rouse_supervisor_options options = {.max_restarts = 3, .observe = log_failure};
    rouse_ready(startup);
    return rouse_supervise(workers, 1, &options);
}

/* The token is on a scope of its own: on the service's it would cancel all at once. */
static int stop_when_told(void *service) {
    rouse_token *token;
    rouse_signal_watch *watch = NULL;
    rouse_scope *waiting;
    int status = rouse_token_create(&token);
    if (!status) status = rouse_signal_watch_start(&watch, token);
    if (!status) status = rouse_scope_open(&waiting, rouse_never(), token);
    if (!status) status = rouse_scope_close(waiting, rouse_sleep(ROUSE_SEC(10)));
    if (!status) rouse_scope_stop(service, ROUSE_SEC(30));
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(token);
    return status;
}

static int run_service(rouse_scope *scope, void *batches) {
    rouse_component components[] = {
        {.name = "database", .fn = serve, .start_timeout = ROUSE_SEC(5)},
        {.name = "workers", .fn = run_workers, .arg = batches, .grace = ROUSE_SEC(10)},
        {.name = "listener", .fn = serve},
    };
    int status = rouse_spawn(scope, stop_when_told, scope);
    if (!status) status = rouse_components_run(components, 3);
    rouse_scope_cancel(scope); /* a component may have ended it, with nobody telling */
    return status;
}

static int start(void *arg) {
    return rouse_scope_run(run_service, arg, rouse_never(), NULL);
}

int main(void) {
    int batches = 0;
    int status = rouse_run(start, &batches, &(rouse_options){.flags = ROUSE_VIRTUAL_CLOCK});
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status ? 1 : 0;
}
