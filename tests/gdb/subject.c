/* A program that hangs on three threads, for gdb to look at. It says "ready" once it does.
 * With the argument "report" it lets the watchdog and a dump from outside speak, and ends. */
#include <pthread.h>
#include <rouse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MUST(call) ((call) ? abort() : (void)0)

static int read_reply(rouse_stream *stream, int attempt) {
    char greeting[16] = "hello, gdb";
    size_t count = 0;
    int status = rouse_read(stream, greeting, sizeof greeting, &count);
    return status + greeting[0] + attempt;
}

static int reader(void *arg) {
    rouse_stream *stream, *silent_end;
    rouse_scope *scope;
    (void)arg;
    rouse_task_set_name("reader");
    MUST(rouse_stream_pair(&stream, &silent_end, 64));
    MUST(rouse_scope_open(&scope, rouse_after(ROUSE_SEC(1000)), NULL));
    /* It lives in a register that the switch has saved, since nothing takes its address. */
    int kept_in_a_register = getpid();
    int (*volatile not_inlined)(rouse_stream *, int) = read_reply;
    int status = not_inlined(stream, kept_in_a_register);
    return rouse_scope_close(scope, status + kept_in_a_register);
}

static int nameless_sleeper(void *arg) {
    rouse_scope *shield;
    (void)arg;
    MUST(rouse_shield_open(&shield, rouse_after(ROUSE_SEC(2000))));
    return rouse_scope_close(shield, rouse_sleep(ROUSE_SEC(3000)));
}

static int sleeper(void *arg) {
    (void)arg;
    return rouse_sleep(ROUSE_SEC(3000));
}

static int hog(void *arg) {
    volatile int hog_local = 77;
    rouse_scope *scope;
    rouse_task_set_name("hog");
    MUST(rouse_scope_open(&scope, rouse_never(), NULL));
    MUST(rouse_spawn_named(scope, "fresh", sleeper, arg));
    rouse_scope_cancel(scope);
    while (hog_local)
        sleep(1000);
    return rouse_scope_close(scope, 0);
}

static void count_parked(const rouse_node *node, void *count) {
    *(int *)count += strncmp(node->waits_for, "rouse_", 6) == 0 || strcmp(node->name, "hog") == 0;
}

static void *announce(void *reports) {
    for (int count = 0, tries = 0; count < 6; tries++) { /* the hog is shown twice */
        MUST(tries > 500);
        count = 0;
        usleep(10000);
        if (rouse_dump_all(count_parked, &count, ROUSE_MS(50)) != ROUSE_EDEADLINE) count = 0;
    }
    puts("ready");
    fflush(stdout);
    if (reports && getchar()) _exit(rouse_dump_all(NULL, NULL, ROUSE_SEC(1)) != ROUSE_EDEADLINE);
    return NULL;
}

static int start(void *arg) {
    rouse_scope *scope;
    MUST(rouse_scope_open(&scope, rouse_never(), NULL));
    MUST(rouse_spawn_on(scope, 1, reader, arg));
    MUST(rouse_spawn_on(scope, 2, hog, arg));
    MUST(rouse_spawn(scope, nameless_sleeper, arg));
    MUST(rouse_spawn_named(scope, "odd \033[2J name", sleeper, arg));
    return rouse_scope_close(scope, 0);
}

int main(int count, char **arguments) {
    (void)count;
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* gdb is no ancestor, which Yama minds */
    pthread_t announcer;
    MUST(pthread_create(&announcer, NULL, announce, arguments[1]));
    rouse_options options = {.threads = 3, .watchdog = arguments[1] ? ROUSE_MS(100) : 0};
    return rouse_run(start, NULL, &options) != 0;
}
