/* Each component has a scope, opened inside that of the one before. So closing them in the only
 * order that scopes allow is the ordered shutdown, and no exit path can get it wrong. */
#include "rouse/components.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/patterns/pattern.h"
#include "rouse/semaphore.h"

static const char call[] = "rouse_components_run";

typedef struct {
    rouse_startup *parts;
    size_t count;
    rouse_semaphore *news; /* released after each change to `ending` or a part's `ready` */
    atomic_bool ending;
    _Atomic(rouse_startup *) first_failure;
} application;

struct rouse_startup {
    rouse_component component;
    application *owner;
    rouse_scope *scope;
    atomic_bool ready;
    int failure;
    rouse_reason reason;
};

void rouse_ready(rouse_startup *startup) {
    if (!startup || atomic_load(&startup->ready)) return;
    rouse_scope_set_deadline(startup->scope, rouse_never());
    atomic_store(&startup->ready, true);
    rouse_semaphore_release(startup->owner->news);
}

static void begin_ending(application *app) {
    atomic_store(&app->ending, true);
    rouse_semaphore_release(app->news);
}

static void record_failure(rouse_startup *part, int status) {
    if (part->failure) return;
    part->failure = status;
    part->reason = rouse_pattern_reason(status, rouse_error_detail());
    rouse_startup *none = NULL;
    atomic_compare_exchange_strong(&part->owner->first_failure, &none, part);
}

/* A failure is kept from the scope, which would cancel the later components out of turn. */
static int run_part(void *arg) {
    rouse_startup *part = arg;
    int status = rouse_pattern_judge(part->component.fn(part, part->component.arg));
    if (!status && !atomic_load(&part->ready) && !rouse_is_stopping() && !rouse_is_cancelled())
        status = rouse_fail(ROUSE_EMISUSE, "it returned without calling rouse_ready");
    if (status && status != ROUSE_ECANCELED) record_failure(part, status);
    begin_ending(part->owner);
    return status == ROUSE_ECANCELED ? status : 0;
}

static int relay_stop(void *app) {
    int status = rouse_wait_for_stop();
    if (!status) begin_ending(app);
    return status;
}

/* Waits until the application is ending or, if there is one, `part` is ready. */
static int wait_for(application *app, rouse_startup *part) {
    int status = 0;
    while (!status && !atomic_load(&app->ending) && !(part && atomic_load(&part->ready)))
        status = rouse_semaphore_acquire(app->news);
    return status;
}

static int start_part(rouse_startup *part) {
    const rouse_component *component = &part->component;
    rouse_instant deadline =
        component->start_timeout ? rouse_after(component->start_timeout) : rouse_never();
    int status = rouse_scope_open(&part->scope, deadline, NULL);
    if (status) return status;
    status = rouse_spawn_with(
        part->scope, run_part, part,
        &(rouse_spawn_options){.name = component->name, .thread = component->thread});
    if (!status) status = wait_for(part->owner, part);
    return status ? status : rouse_pattern_begin(call);
}

/* Gives ROUSE_ECANCELED if an enclosing scope cut the component short. */
static int stop_part(rouse_startup *part) {
    bool was_cancelled = rouse_is_cancelled();
    rouse_scope_stop(part->scope, part->component.grace);
    int status = rouse_scope_close(part->scope, 0);
    if (status != ROUSE_EDEADLINE) return status;
    if (was_cancelled)
        rouse_fail(status, "not ready after %g ms",
                   rouse_milliseconds(part->component.start_timeout));
    else
        rouse_fail(status, "not stopped after %g ms", rouse_milliseconds(part->component.grace));
    record_failure(part, status);
    return 0;
}

static int start_and_stop(application *app) {
    int status = 0;
    size_t started = 0;
    for (; started < app->count && !status && !atomic_load(&app->ending); started++) {
        status = start_part(&app->parts[started]);
        if (status && status != ROUSE_ECANCELED) record_failure(&app->parts[started], status);
    }
    /* A cancel so far may be a start timeout. The closes tell whether it came from outside. */
    if (!status) wait_for(app, NULL);
    status = 0;
    while (started--) {
        int stopped = app->parts[started].scope ? stop_part(&app->parts[started]) : 0;
        if (stopped) status = stopped;
    }
    return status;
}

static int run_application(application *app) {
    rouse_scope *relay, *sheltered;
    atomic_store(&app->ending, rouse_is_stopping());
    int status = rouse_scope_open(&relay, rouse_never(), NULL);
    if (status) return status;
    status = rouse_spawn_named(relay, "stop relay", relay_stop, app);
    if (!status) status = rouse_unstoppable_open(&sheltered, rouse_never());
    if (!status) status = rouse_scope_close(sheltered, start_and_stop(app));
    rouse_scope_cancel(relay);
    return rouse_scope_close(relay, status);
}

static void add_to_detail(application *app, rouse_startup *part, const char *joint) {
    rouse_label label =
        rouse_pattern_label("component", part->component.name, (size_t)(part - app->parts));
    rouse_fail(part->failure, "%s%s%s failed: %s", rouse_error_detail(), joint, label.text,
               part->reason.text);
}

static int report_failures(application *app, rouse_startup *first) {
    rouse_fail(first->failure, "%s", call);
    add_to_detail(app, first, ": ");
    for (size_t index = app->count; index--;)
        if (app->parts[index].failure && &app->parts[index] != first)
            add_to_detail(app, &app->parts[index], "; also ");
    return first->failure;
}

static int read_part(rouse_startup *part, size_t index, const void *theirs, size_t size) {
    rouse_component *own = &part->component;
    int status = rouse_options_copy(call, own, sizeof *own, theirs, size);
    if (!status) status = rouse_pattern_check_task(call, "component", index, own->fn, own->thread);
    if (!status) status = rouse_pattern_check_time(call, "start_timeout", own->start_timeout);
    if (!status) status = rouse_pattern_check_time(call, "grace", own->grace);
    if (!own->grace) own->grace = ROUSE_SEC(5);
    return status;
}

int rouse_components_run_sized(const rouse_component *components, size_t count,
                               size_t component_size) {
    int status =
        rouse_pattern_check_array(call, components, count, component_size, sizeof *components);
    if (status) return status;
    if (!count) return rouse_fail(ROUSE_EINVAL, "%s: there are no components", call);
    application app = {.parts = calloc(count, sizeof *app.parts), .count = count};
    if (!app.parts) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", call);
    for (size_t index = 0; index < count && !status; index++) {
        app.parts[index].owner = &app;
        const char *theirs = (const char *)components + index * component_size;
        status = read_part(&app.parts[index], index, theirs, component_size);
    }
    if (!status) status = rouse_pattern_begin(call);
    if (!status) status = rouse_semaphore_create(&app.news, 0);
    if (!status) status = run_application(&app);
    rouse_startup *first_failure = atomic_load(&app.first_failure);
    if (first_failure) status = report_failures(&app, first_failure);
    rouse_semaphore_destroy(app.news);
    free(app.parts);
    return status;
}
