/* A fixed number of tasks take addresses in turn, and outcomes are written in the order given. */
#include "head.h"

#include <stdlib.h>

/* How much output may wait behind an address that is slow, before no more are started. */
enum { HELD_LIMIT_BYTES = 16 * 1024 * 1024 };

struct result {
    struct result *next;
    bool is_ready;
    int status;
    struct text output;
};

struct survey {
    const struct command *command;
    rouse_tls_context *context;
    size_t started;
    struct result *first, *last; /* started and not yet written, in the order given */
    size_t held_bytes;           /* in those of them that are ready */
    rouse_mutex *writing;
    rouse_semaphore *room; /* a permit for each task that waits, once something has been written */
    size_t waiting_for_room;
    enum exit_code code;
};

static size_t bytes_of(const struct result *result) {
    return sizeof *result + result->output.capacity;
}

static void drop_first(struct survey *survey) {
    struct result *first = survey->first;
    survey->first = first->next;
    text_free(&first->output);
    free(first);
}

static int fetch(const struct survey *survey, const char *address, char *buffer, size_t *count) {
    const struct command *command = survey->command;
    const struct text *request = &command->request;
    size_t capacity = (size_t)command->bytes;
    rouse_duration timeout = ROUSE_MS(command->timeout_ms);
    if (command->tls)
        return rouse_fetch_reply_tls(address, survey->context, request->data, request->size, buffer,
                                     capacity, count, timeout);
    return rouse_fetch_reply(address, request->data, request->size, buffer, capacity, count,
                             timeout);
}

static void probe_next(struct survey *survey, char *buffer) {
    const struct command *command = survey->command;
    struct result *result = allocate(1, sizeof *result);
    *(survey->first ? &survey->last->next : &survey->first) = result;
    survey->last = result;

    struct outcome outcome = {.address = command->addresses.items[survey->started++],
                              .data = buffer};
    rouse_instant start = rouse_now();
    outcome.status = fetch(survey, outcome.address, buffer, &outcome.size);
    outcome.elapsed = rouse_now().ns - start.ns;
    outcome.detail = outcome.status ? rouse_error_detail() : "";

    if (command->json)
        format_json(&result->output, &outcome);
    else if (command->reads_list || command->addresses.count > 1)
        format_line(&result->output, &outcome);
    else if (outcome.status)
        (void)say_error("%s", outcome.detail);
    else
        format_bytes(&result->output, &outcome);
    result->status = outcome.status;
    result->is_ready = true;
    survey->held_bytes += bytes_of(result);
}

struct batch {
    const struct result *first;
    size_t count;
};

/* The last one's `next` is not read, since a task may be setting it. */
static int write_batch(void *arg) {
    const struct batch *batch = arg;
    const struct result *result = batch->first;
    for (size_t written = 1;; written++, result = result->next) {
        if (!write_output(text_string(&result->output), result->output.size)) return CODE_FAILED;
        if (written == batch->count) return 0;
    }
}

/* On another thread, so that a slow reader of stdout makes no probe in flight time out. */
static int write_ready_results(struct survey *survey) {
    struct batch batch = {survey->first, 0};
    for (const struct result *result = batch.first; result && result->is_ready;
         result = result->next)
        batch.count++;
    if (!batch.count) return 0;
    int status = rouse_call_blocking(write_batch, &batch);
    for (; batch.count; batch.count--) {
        if (survey->code == CODE_OK) survey->code = exit_code_for(survey->first->status);
        survey->held_bytes -= bytes_of(survey->first);
        drop_first(survey);
    }
    for (; survey->waiting_for_room; survey->waiting_for_room--)
        rouse_semaphore_release(survey->room);
    return status;
}

/* Each task waits for its turn to write, and for room, before it takes another address. So the
   probes cannot run ahead of the output, however fast they are. A turn in which a write failed is
   never passed on: that failure cancels those who wait. */
static int keep_pace(struct survey *survey) {
    int status = rouse_mutex_lock(survey->writing);
    if (!status) status = write_ready_results(survey);
    if (!status) status = rouse_mutex_unlock(survey->writing);
    while (!status && survey->held_bytes > HELD_LIMIT_BYTES) {
        survey->waiting_for_room++;
        status = rouse_semaphore_acquire(survey->room);
    }
    return status;
}

static int take_addresses(void *arg) {
    struct survey *survey = arg;
    char *buffer = allocate((size_t)survey->command->bytes, 1);
    int status = 0;
    while (!status && survey->started < survey->command->addresses.count) {
        probe_next(survey, buffer);
        status = keep_pace(survey);
    }
    free(buffer);
    return status;
}

static int spawn_probes(rouse_scope *scope, void *arg) {
    const struct command *command = ((struct survey *)arg)->command;
    int status = 0;
    for (size_t i = 0; !status && i < (size_t)command->jobs && i < command->addresses.count; i++)
        status = rouse_spawn(scope, take_addresses, arg);
    return status;
}

static int run_probes(void *survey) {
    return rouse_scope_run(spawn_probes, survey, rouse_never(), NULL);
}

enum exit_code probe_all(const struct command *command, rouse_tls_context *context) {
    struct survey survey = {.command = command, .context = context};
    int status = rouse_mutex_create(&survey.writing);
    if (!status) status = rouse_semaphore_create(&survey.room, 0);
    if (!status) status = rouse_run(run_probes, &survey, NULL);
    if (status < 0) (void)say_error("%s", rouse_error_detail());
    while (survey.first)
        drop_first(&survey);
    rouse_semaphore_destroy(survey.room);
    rouse_mutex_destroy(survey.writing);
    return status ? exit_code_for(status) : survey.code;
}
