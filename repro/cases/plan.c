#include "cases/plan.h"

#include "cases/peers.h"
#include "common/files.h"

#include <ctype.h>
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

static bool any_glob_matches(const struct option_list *patterns, const char *name) {
    for (size_t index = 0; index < patterns->count; index++)
        if (glob_matches(patterns->items[index], name)) return true;
    return false;
}

bool name_is_selected(const struct settings *settings, const char *name) {
    return (!settings->filters.count || any_glob_matches(&settings->filters, name)) &&
           !any_glob_matches(&settings->exclusions, name);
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
    if (test_case.script->timeout_ms) test_case.timeout_ms = test_case.script->timeout_ms;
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

struct paths {
    char **items;
    size_t count;
};

static void add_path(struct paths *paths, char *path) {
    paths->items = make_room(paths->items, paths->count, sizeof *paths->items);
    paths->items[paths->count++] = path;
}

/* Where ".peer" starts in the name of a script's file, in whatever letter case; or 0. */
static size_t find_suffix(const char *name) {
    const char *suffix = strrchr(name, '.');
    if (!suffix || strlen(suffix) != strlen(".peer")) return 0;
    for (size_t index = 0; suffix[index]; index++)
        if (tolower((unsigned char)suffix[index]) != ".peer"[index]) return 0;
    return (size_t)(suffix - name);
}

static int compare_paths(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

/* A folder stands for its .peer files, in the order of their names. */
static bool add_file_or_folder(struct paths *paths, const char *path) {
    uv_fs_t request;
    size_t first = paths->count;
    bool is_folder = uv_fs_scandir(NULL, &request, path, 0, NULL) >= 0;
    for (uv_dirent_t entry; is_folder && uv_fs_scandir_next(&request, &entry) == 0;) {
        if (entry.name[0] == '.' || entry.type == UV_DIRENT_DIR || !find_suffix(entry.name))
            continue;
        struct text file = {0};
        text_format(&file, "%s%s%s", path, *file_name_of(path) ? "/" : "", entry.name);
        add_path(paths, file.data);
    }
    uv_fs_req_cleanup(&request);
    if (!is_folder) add_path(paths, duplicate(path));
    if (paths->count == first) return complain("the folder %s holds no .peer file", path);
    qsort(paths->items + first, paths->count - first, sizeof *paths->items, compare_paths);
    return true;
}

/* The folder stays in a case's name only where two scripts could not be told apart without it. */
static const char *shortest_name(const struct paths *paths, const char *path) {
    size_t namesakes = 0;
    for (size_t index = 0; index < paths->count; index++)
        namesakes += strcmp(file_name_of(paths->items[index]), file_name_of(path)) == 0;
    return namesakes > 1 ? path : file_name_of(path);
}

static bool suits_command(const struct settings *settings, const char *path,
                          const struct script *script) {
    const char *step = script->uses_tls         ? "tls"
                       : script->next           ? "next-connection"
                       : script->exit_status    ? "want exit"
                       : script->allows_success ? "or output"
                                                : NULL;
    return !step || settings->command == COMMAND_CLIENT ||
           complain("%s: '%s' is only for 'client' and 'serve'", path, step);
}

static bool add_user_script(struct plan *plan, const struct paths *paths, const char *path) {
    const struct settings *settings = plan->settings;
    const struct script *script = plan_user_script(plan, path);
    if (!script) return false;
    size_t count_before = plan->case_count;
    char *name = duplicate(shortest_name(paths, path));
    if (find_suffix(name)) name[find_suffix(name)] = '\0';
    bool needs_handshake = protocol_has_tls(settings->protocol) && !script->uses_tls;
    if (settings->command == COMMAND_MATRIX)
        plan_add_matrix_script(plan, name, script);
    else
        plan_add_program_script(
            plan, name,
            (struct test_case){.script = script, .traits = needs_handshake ? TRAIT_TLS : 0});
    free(name);
    return plan->case_count == count_before || suits_command(settings, path, script);
}

static bool add_user_scripts(struct plan *plan) {
    const struct option_list *scripts = &plan->settings->scripts;
    struct paths paths = {0};
    bool valid = true;
    for (size_t index = 0; valid && index < scripts->count; index++)
        valid = add_file_or_folder(&paths, scripts->items[index]);
    for (size_t index = 0; valid && index < paths.count; index++)
        valid = add_user_script(plan, &paths, paths.items[index]);
    for (size_t index = 0; index < paths.count; index++)
        free(paths.items[index]);
    free(paths.items);
    return valid;
}

static bool check_backend(const struct settings *settings, const char *backend) {
    struct text choices = {0};
    bool known = false;
    for (size_t index = 0; rouse_backend_name(index); index++) {
        known = known || strcmp(backend, rouse_backend_name(index)) == 0;
        text_format(&choices, "%s%s", index ? ", " : "", rouse_backend_name(index));
    }
    if (settings->command == COMMAND_MATRIX) {
        known = known || !strcmp(backend, BACKEND_BARE_LIBUV) ||
                !strcmp(backend, BACKEND_CONTROL) || !strcmp(backend, BACKEND_TWIN);
        text_add(&choices, ", " BACKEND_BARE_LIBUV ", " BACKEND_CONTROL ", " BACKEND_TWIN);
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
    if (!plan->case_count && plan->notes.size)
        return complain("no case is selected. %.*s", (int)strcspn(plan->notes.data, "\n"),
                        plan->notes.data);
    if (!plan->case_count && plan->settings->exclusions.count)
        return complain("no case is left after --exclude");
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
    bool needs_identity = protocol_has_tls(settings->protocol) ||
                          (settings->protocol && program_mentions(settings, "{ca}"));
    if (needs_identity && !plan_need_identity(plan)) return false;
    if (!add_user_scripts(plan)) return false;
    if (!settings->scripts.count && is_matrix) {
        if (!plan_add_controls(plan)) return false; /* first, since they take longest */
        plan_add_matrix(plan);
        plan_add_local_rows(plan);
    } else if (!settings->scripts.count) {
        plan_add_program_cases(plan);
    }
    bool has_url = program_mentions(settings, "{url}");
    if (!is_matrix && !program_mentions(settings, "{port}") && !(has_url && settings->protocol))
        return complain("no argument of %s holds {port}%s, so it cannot know where to %s",
                        settings->operands[0],
                        settings->protocol ? " or {url}"
                        : has_url          ? ", and {url} is replaced only with --protocol"
                                           : "",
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
    text_free(&plan->notes);
    free(plan->cases);
    free(plan->scripts);
}
