#include "cases/plan.h"

#include "cases/peers.h"
#include "common/files.h"

#include <rouse.h>
#include <stdlib.h>
#include <string.h>

static bool glob_matches(const char *pattern, const char *name) {
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == '?' || *pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool name_is_selected(const struct settings *settings, const char *name) {
    for (size_t index = 0; index < settings->filters.count; index++)
        if (glob_matches(settings->filters.items[index], name)) return true;
    return !settings->filters.count;
}

static bool backend_is_selected(const struct settings *settings, const char *backend) {
    for (size_t index = 0; index < settings->backends.count; index++)
        if (strcmp(settings->backends.items[index], backend) == 0) return true;
    return !settings->backends.count;
}

static char *duplicate(const char *string) {
    struct text copy = {0};
    text_add(&copy, string);
    return copy.data;
}

void plan_add(struct plan *plan, const char *name, struct test_case test_case) {
    const struct settings *settings = plan->settings;
    if (!name_is_selected(settings, name) || !backend_is_selected(settings, test_case.backend))
        return;
    test_case.name = duplicate(name);
    if (settings->timeout_ms) test_case.timeout_ms = settings->timeout_ms;
    if (!test_case.timeout_ms) test_case.timeout_ms = DEFAULT_TIMEOUT_MS;
    if (!test_case.patience_ms) test_case.patience_ms = settings->patience_ms;
    plan->cases = make_room(plan->cases, plan->case_count, sizeof *plan->cases);
    plan->cases[plan->case_count++] = test_case;
}

/* Frees `source`. */
static const struct script *keep_script(struct plan *plan, const char *origin,
                                        struct text *source) {
    struct script *script = allocate(1, sizeof *script);
    struct script_error error;
    bool valid = script_parse_file(script, origin, text_string(source), source->size, &error);
    text_free(source);
    if (!valid) {
        if (error.line)
            (void)complain("%s:%d: %s", origin, error.line, error.cause);
        else
            (void)complain("%s: %s", origin, error.cause);
        free(script);
        return NULL;
    }
    plan->scripts = make_room(plan->scripts, plan->script_count, sizeof *plan->scripts);
    plan->scripts[plan->script_count++] = (struct loaded_script){duplicate(origin), script};
    return script;
}

const struct script *plan_builtin_script(struct plan *plan, const char *name) {
    for (size_t index = 0; index < plan->script_count; index++)
        if (strcmp(plan->scripts[index].origin, name) == 0) return plan->scripts[index].script;
    struct text source = {0};
    (void)builtin_peer_source(name, &source);
    const struct script *script = keep_script(plan, name, &source);
    if (!script) abort();
    return script;
}

bool plan_need_identity(struct plan *plan) {
    if (!plan->identity) plan->identity = tls_identity_make();
    return plan->identity || complain("cannot play TLS: this rouse-repro was built without "
                                      "OpenSSL, or OpenSSL cannot make a certificate");
}

static const struct script *prepare_for(struct plan *plan, const struct script *script) {
    if (script && script->relays && !plan->settings->upstream) {
        (void)complain("a script that relays needs 'serve --upstream HOST:PORT'");
        return NULL;
    }
    return !script || !script->uses_tls || plan_need_identity(plan) ? script : NULL;
}

const struct script *plan_user_script(struct plan *plan, const char *path_or_builtin) {
    struct text source = {0};
    int status = file_read(path_or_builtin, SCRIPT_SIZE_LIMIT, &source);
    if (status == 0 || (!source.size && builtin_peer_source(path_or_builtin, &source)))
        return prepare_for(plan, keep_script(plan, path_or_builtin, &source));
    text_free(&source);
    (void)complain("cannot read the script %s: %s", path_or_builtin, uv_strerror(status));
    return NULL;
}

/* The folder stays in a case's name only where two scripts could not be told apart without it. */
static const char *shortest_name(const struct option_list *paths, const char *path) {
    size_t namesakes = 0;
    for (size_t index = 0; index < paths->count; index++)
        namesakes += strcmp(file_name_of(paths->items[index]), file_name_of(path)) == 0;
    return namesakes > 1 ? path : file_name_of(path);
}

static bool add_user_script(struct plan *plan, const char *path) {
    const struct script *script = plan_user_script(plan, path);
    if (!script) return false;
    char *name = duplicate(shortest_name(&plan->settings->scripts, path));
    char *suffix = strrchr(name, '.');
    if (suffix && suffix != name && strcmp(suffix, ".peer") == 0) *suffix = '\0';
    if (plan->settings->command == COMMAND_MATRIX)
        plan_add_matrix_script(plan, name, script);
    else
        plan_add_program_script(plan, name, (struct test_case){.script = script});
    free(name);
    return true;
}

static bool check_backend(const struct settings *settings, const char *backend) {
    struct text choices = {0};
    bool known = false;
    for (size_t index = 0; rouse_backend_name(index); index++) {
        known = known || strcmp(backend, rouse_backend_name(index)) == 0;
        text_format(&choices, "%s%s", index ? ", " : "", rouse_backend_name(index));
    }
    if (settings->command == COMMAND_MATRIX) {
        known = known || !strcmp(backend, BACKEND_BARE_LIBUV) || !strcmp(backend, BACKEND_CONTROL);
        text_add(&choices, ", " BACKEND_BARE_LIBUV ", " BACKEND_CONTROL);
    }
    if (!known)
        (void)complain("no back end '%s' here: there are %s", backend, text_string(&choices));
    text_free(&choices);
    return known;
}

static bool check_size(const struct plan *plan) {
    size_t runnable = 0;
    for (size_t index = 0; index < plan->case_count; index++)
        runnable += !plan->cases[index].skip_reason;
    if (!plan->case_count)
        return complain("no case is selected: --filter must match a whole name, as in '*reset*'");
    if (!runnable) return complain("no selected case can run: %s", plan->cases[0].skip_reason);
    return (int64_t)plan->case_count * plan->settings->repeat <= PLAN_RESULT_LIMIT ||
           complain("a run may have at most %d cases, repeats included", PLAN_RESULT_LIMIT);
}

bool plan_build(struct plan *plan, const struct settings *settings) {
    bool is_matrix = settings->command == COMMAND_MATRIX;
    *plan = (struct plan){.settings = settings};
    for (size_t index = 0; index < settings->backends.count; index++)
        if (!check_backend(settings, settings->backends.items[index])) return false;
    for (size_t index = 0; index < settings->scripts.count; index++)
        if (!add_user_script(plan, settings->scripts.items[index])) return false;
    if (!settings->scripts.count && is_matrix) {
        plan_add_controls(plan); /* first, since they take longest */
        plan_add_matrix(plan);
    } else if (!settings->scripts.count) {
        plan_add_program_cases(plan);
    }
    if (!is_matrix && !program_mentions(settings, "{port}"))
        return complain("no argument of %s holds {port}, so it cannot know where to %s",
                        settings->operands[0],
                        settings->command == COMMAND_CLIENT ? "connect" : "listen");
    return check_size(plan);
}

void plan_free(struct plan *plan) {
    for (size_t index = 0; index < plan->case_count; index++)
        free(plan->cases[index].name);
    for (size_t index = 0; index < plan->script_count; index++) {
        script_free(plan->scripts[index].script);
        free(plan->scripts[index].script);
        free(plan->scripts[index].origin);
    }
    tls_identity_free(plan->identity);
    free(plan->cases);
    free(plan->scripts);
}
