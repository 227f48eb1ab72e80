/* A fixed number of tasks take addresses in turn, and outcomes are written in the order given. */
#include "head.h"

#include <stdlib.h>

struct result {
    bool is_ready;
    int status;
    struct text output;
};

struct survey {
    const struct command *command;
    rouse_tls_context *context;
    struct result *results;
    size_t started;
    size_t written;
    bool is_writing;
    enum exit_code code;
};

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

static void probe(const struct survey *survey, size_t index, char *buffer) {
    const struct command *command = survey->command;
    struct result *result = &survey->results[index];
    struct outcome outcome = {.address = command->addresses.items[index], .data = buffer};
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
}

static int write_text(void *arg) {
    const struct text *text = arg;
    return write_output(text_string(text), text->size) ? 0 : CODE_FAILED;
}

/* On another thread, so that a slow reader of stdout makes no probe in flight time out. */
static int write_ready_results(struct survey *survey) {
    if (survey->is_writing) return 0;
    survey->is_writing = true;
    while (survey->written < survey->started && survey->results[survey->written].is_ready) {
        struct result *result = &survey->results[survey->written++];
        int status = rouse_call_blocking(write_text, &result->output);
        if (status) return status;
        if (survey->code == CODE_OK) survey->code = exit_code_for(result->status);
        text_free(&result->output);
    }
    survey->is_writing = false;
    return 0;
}

static int take_addresses(void *arg) {
    struct survey *survey = arg;
    char *buffer = allocate((size_t)survey->command->bytes, 1);
    int status = 0;
    while (!status && survey->started < survey->command->addresses.count) {
        probe(survey, survey->started++, buffer);
        status = rouse_is_cancelled() ? ROUSE_ECANCELED : write_ready_results(survey);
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
    survey.results = allocate(command->addresses.count, sizeof *survey.results);
    int status = rouse_run(run_probes, &survey, NULL);
    if (status < 0) (void)say_error("%s", rouse_error_detail());
    for (size_t i = 0; i < survey.started; i++)
        text_free(&survey.results[i].output);
    free(survey.results);
    return status ? exit_code_for(status) : survey.code;
}
