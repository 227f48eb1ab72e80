#include "core/run/watchdog.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/run/glance.h"
#include "core/run/print.h"

enum { GLANCES_PER_LIMIT = 4, LONGEST_PAUSE_MS = 1000 };

typedef struct {
    rouse_glance last;
    int64_t last_ns;
    rouse_duration held;
    bool reported;
} watched_thread;

struct rouse_watchdog {
    rouse_scheduler_group *group;
    rouse_duration limit;
    uint32_t pause_ms;
    rouse_node_fn report;
    void *report_arg;

    os_thread thread;
    os_mutex lock;
    os_condition stop_asked;
    bool stopping;
    watched_thread threads[];
};

static void print_report(const rouse_node *node, void *arg) {
    (void)arg;
    rouse_print_node("rouse: watchdog: ", node);
}

/* A debugger or a SIGSTOP halts the whole process, which is no fault of the task that happened to
   run. So a pause that took far too long counts for little more than one that did not. */
static void check(rouse_watchdog *self, size_t index) {
    watched_thread *thread = &self->threads[index];
    int64_t before_ns = rouse_os_now_ns();
    rouse_glance glance = rouse_glance_at(&self->group->schedulers[index]);
    rouse_duration passed = before_ns - thread->last_ns, most = 2 * ROUSE_MS(self->pause_ms);
    if (rouse_glances_show_a_hold(&thread->last, &glance))
        thread->held += passed < most ? passed : most;
    else
        *thread = (watched_thread){.last = glance};
    thread->last_ns = rouse_os_now_ns();
    if (thread->held < self->limit || thread->reported) return;
    thread->reported = true;
    rouse_node node = rouse_glance_describe(&glance, index, thread->held);
    self->report(&node, self->report_arg);
}

static bool pause_or_stop(rouse_watchdog *self) {
    rouse_os_mutex_lock(&self->lock);
    if (!self->stopping)
        rouse_os_condition_wait_for(&self->stop_asked, &self->lock, self->pause_ms);
    bool goes_on = !self->stopping;
    rouse_os_mutex_unlock(&self->lock);
    return goes_on;
}

static void watch(void *arg) {
    rouse_watchdog *self = arg;
    while (pause_or_stop(self))
        for (size_t index = 0; index < self->group->count; index++)
            check(self, index);
}

static void destroy(rouse_watchdog *self) {
    rouse_os_condition_destroy(&self->stop_asked);
    rouse_os_mutex_destroy(&self->lock);
    free(self);
}

int rouse_watchdog_start(rouse_runtime *runtime, const rouse_options *options) {
    if (!options->watchdog) return 0;
    rouse_watchdog *self = calloc(1, sizeof *self + runtime->group.count * sizeof *self->threads);
    if (!self) return rouse_fail(ROUSE_ENOMEM, "no memory for the watchdog");
    int64_t pause_ms = options->watchdog / GLANCES_PER_LIMIT / ROUSE_MS(1);
    if (pause_ms > LONGEST_PAUSE_MS) pause_ms = LONGEST_PAUSE_MS;
    self->group = &runtime->group;
    self->limit = options->watchdog;
    self->pause_ms = pause_ms ? (uint32_t)pause_ms : 1;
    self->report = options->watchdog_report ? options->watchdog_report : print_report;
    self->report_arg = options->watchdog_arg;
    self->thread = (os_thread){.run = watch, .arg = self};
    rouse_os_mutex_init(&self->lock);
    rouse_os_condition_init(&self->stop_asked);
    int error = rouse_os_thread_start(&self->thread);
    if (error) {
        destroy(self);
        return rouse_fail_os(error, "starting the watchdog");
    }
    runtime->watchdog = self;
    return 0;
}

void rouse_watchdog_stop(rouse_watchdog *watchdog) {
    if (!watchdog) return;
    rouse_os_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    rouse_os_condition_wake_one(&watchdog->stop_asked);
    rouse_os_mutex_unlock(&watchdog->lock);
    rouse_os_thread_join(&watchdog->thread);
    destroy(watchdog);
}
