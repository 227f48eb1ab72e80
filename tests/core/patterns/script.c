#include "script.h"

int sleep_stubbornly(rouse_duration duration) {
    rouse_scope *shield;
    int status = rouse_shield_open(&shield, rouse_after(TEST_LONG * 24));
    return status ? status : rouse_scope_close(shield, rouse_sleep(duration));
}

int script_task(void *self) {
    script *work = self;
    work->runs++;
    work->thread = rouse_thread_index();
    int status = work->stubborn ? sleep_stubbornly(work->duration) : rouse_sleep(work->duration);
    work->ends++;
    return status ? status : rouse_fail(work->failure, "scripted %d", work->failure);
}

static void script_release(void *self) {
    ((script *)self)->releases++;
    rouse_fail(TEST_OTHER_FAILURE, "a detail left by a release");
}

rouse_job script_job(script *self) {
    return (rouse_job){.fn = script_task, .arg = self, .release = script_release};
}

size_t place_on(size_t index) {
    size_t thread = index % rouse_thread_count();
    return thread ? thread : ROUSE_FIRST_THREAD;
}

journal journal_begin(void) {
    return (journal){.start = rouse_now()};
}

void journal_add(journal *self, const char *word) {
    size_t used = strlen(self->text);
    int milliseconds = (int)((rouse_now().ns - self->start.ns) / ROUSE_MS(1));
    if (self->untimed)
        snprintf(self->text + used, sizeof self->text - used, "%s ", word);
    else
        snprintf(self->text + used, sizeof self->text - used, "%s@%d ", word, milliseconds);
}

typedef struct {
    rouse_task_fn task;
    void *arg;
    size_t nth;
    bool failed;
} starved_run;

static int run_starved(void *arg) {
    starved_run *run = arg;
    test_fail_allocation(run->nth);
    int status = run->task(run->arg);
    run->failed = test_fail_allocation(0);
    if (status && EXPECT(run->failed)) EXPECT_STATUS(status, ROUSE_ENOMEM);
    return 0;
}

/* Each try has a run of its own, since a run keeps the scopes and tasks that it has once made. */
void survive_each_failed_allocation(rouse_task_fn task, void *arg) {
    starved_run run = {.task = task, .arg = arg};
    do {
        run.nth++;
        EXPECT_OK(rouse_run(run_starved, &run, &(rouse_options){.flags = ROUSE_VIRTUAL_CLOCK}));
    } while (run.failed && !test_failures());
    EXPECT_GE(run.nth, 2);
}
