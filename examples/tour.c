/* The model in small steps, as docs/guide.md tells it. Sleeps stand in for real work. */
#include <rouse.h>

#include <stdio.h>

enum { DISK_FULL = 1 };

static int work(void *duration) {
    return rouse_sleep(*(rouse_duration *)duration);
}

static int copy_both_ways(void) {
    rouse_duration upload = ROUSE_SEC(2), download = ROUSE_SEC(60);
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_after(ROUSE_SEC(5)), NULL);
    if (status) return status;
    status = rouse_spawn(scope, work, &upload);
    if (!status) status = work(&download);     /* ROUSE_ECANCELED, after 5 s */
    status = rouse_scope_close(scope, status); /* ROUSE_EDEADLINE */
    return status;
}

static int save(void *arg) {
    (void)arg;
    int status = rouse_sleep(ROUSE_MS(50));
    return status ? status : rouse_fail(DISK_FULL, "no room for the index");
}

static int say_goodbye(void *arg) {
    (void)arg;
    return rouse_sleep(ROUSE_MS(10));
}

static int fail_and_report(void) {
    rouse_duration forever = INT64_MAX;
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_never(), NULL);
    if (status) return status;
    status = rouse_scope_defer_shielded(scope, say_goodbye, NULL, ROUSE_SEC(1));
    if (!status) status = rouse_spawn_named(scope, "listen", work, &forever);
    if (!status) status = rouse_spawn_named(scope, "save", save, NULL);
    rouse_report report;
    status = rouse_scope_close_report(scope, status, &report);
    if (status) printf("%s failed: %s\n", report.primary.task, report.primary.detail);
    rouse_report_free(&report);
    return status;
}

static void print_node(const rouse_node *node, void *arg) {
    (void)arg;
    printf("%*s%s %s\n", 2 * (int)node->depth, "", node->name, node->waits_for);
}

static int consume(void *batch_time) {
    int status = 0;
    while (!status && !rouse_is_stopping())
        status = work(batch_time);
    return status;
}

static int stop_gently(rouse_scope *scope, void *batch_time) {
    int status = rouse_spawn_named(scope, "consumer", consume, batch_time);
    if (!status) status = rouse_sleep(ROUSE_SEC(10));
    if (!status) status = rouse_dump(print_node, NULL);
    rouse_scope_stop(scope, ROUSE_SEC(5));
    return status;
}

static int tour(void *arg) {
    (void)arg;
    if (copy_both_ways() != ROUSE_EDEADLINE) return rouse_fail(-1, "the copy did not time out");
    if (fail_and_report() != DISK_FULL) return rouse_fail(-1, "the failure was lost");
    rouse_duration batch_time = ROUSE_SEC(3);
    return rouse_scope_run(stop_gently, &batch_time, rouse_never(), NULL);
}

int main(void) {
    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK, .shuffle_seed = 7};
    int status = rouse_run(tour, NULL, &options);
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status ? 1 : 0;
}
