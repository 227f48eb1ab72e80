#include "cases/peers.h"
#include "common/files.h"
#include "common/start.h"
#include "inspect/inspect.h"
#include "report/report.h"
#include "run/runner.h"
#include "run/serve.h"
#include "subjects/subjects.h"
#include "sweep/sweep.h"

#include <errno.h>
#include <rouse.h>
#include <stdio.h>
#include <string.h>

static bool wants_colour(void) {
    char value[8];
    size_t size = sizeof value;
    int status = uv_os_getenv("NO_COLOR", value, &size);
    if (status == UV_ENOBUFS || (status == 0 && size > 0)) return false;
    size = sizeof value;
    if (uv_os_getenv("TERM", value, &size) == 0 && strcmp(value, "dumb") == 0) return false;
    return system_is_terminal(1);
}

/* To stdout if `path` is NULL. Frees `text`. */
static bool deliver(struct text *text, const char *path) {
    int status = path ? file_write(path, text) : 0;
    const char *cause = status ? uv_strerror(status) : NULL;
    if (!path && (fwrite(text_string(text), 1, text->size, stdout) != text->size || fflush(stdout)))
        cause = strerror(errno);
    text_free(text);
    return !cause || complain("cannot write to %s: %s", path ? path : "stdout", cause);
}

static bool write_report(const struct results *results, enum format format, const char *path) {
    struct text report = {0};
    switch (format) {
    case FORMAT_TEXT: report_text(results, !path && wants_colour(), &report); break;
    case FORMAT_JSON: report_json(results, &report); break;
    case FORMAT_JUNIT: report_junit(results, &report); break;
    case FORMAT_TAP: report_tap(results, &report); break;
    }
    return deliver(&report, path);
}

static int status_of(const struct results *results, const struct settings *settings) {
    size_t skipped = count_verdicts(results, VERDICT_SKIP);
    if (count_verdicts(results, VERDICT_FAIL)) return STATUS_CASE_FAILED;
    if (skipped == results->count) {
        (void)complain("every case was skipped, so nothing was tested");
        return STATUS_WRONG_USE;
    }
    if (!skipped || !settings->fail_on_skip) return STATUS_AS_EXPECTED;
    (void)complain("--fail-on-skip: %zu of %zu cases were skipped", skipped, results->count);
    return STATUS_CASE_FAILED;
}

static int run_and_report(const struct plan *plan) {
    const struct settings *settings = plan->settings;
    const char *path =
        settings->output && strcmp(settings->output, "-") != 0 ? settings->output : NULL;
    int status = path ? file_check_writable(path) : 0;
    if (status) {
        (void)complain("cannot write to %s: %s", path, uv_strerror(status));
        return STATUS_WRONG_USE;
    }
    struct results results;
    status = settings->command == COMMAND_SWEEP ? run_sweep(settings, &results)
                                                : run_plan(plan, &results);
    if (!status) {
        bool written = write_report(&results, settings->format, path);
        if (path) (void)write_report(&results, FORMAT_TEXT, NULL);
        status = status_of(&results, settings);
        if (!written) status = STATUS_WRONG_USE;
    }
    results_free(&results);
    return status;
}

static int inspect_and_report(const struct settings *settings) {
    const char *path =
        settings->output && strcmp(settings->output, "-") != 0 ? settings->output : NULL;
    struct text report = {0};
    struct text text = {0};
    int status = inspect(settings, &report, &text);
    if (status != STATUS_WRONG_USE && !deliver(&report, path)) status = STATUS_WRONG_USE;
    if (path) (void)deliver(&text, NULL);
    text_free(&text);
    return status;
}

static bool list_peers(const struct settings *settings) {
    struct text listing = {0};
    struct text name = {0};
    for (size_t index = 0; builtin_peer_name(index, &name); index++, name.size = 0) {
        if (!name_is_selected(settings, name.data)) continue;
        text_format(&listing, "%s# %s\n", listing.size ? "\n" : "", name.data);
        (void)builtin_peer_source(name.data, &listing);
    }
    text_free(&name);
    return listing.size ? deliver(&listing, NULL) : complain("no built-in script has such a name");
}

static int run_command(const struct settings *settings) {
    struct plan plan = {.settings = settings};
    int status = STATUS_WRONG_USE;
    if (settings->command == COMMAND_LIST) {
        if (list_peers(settings)) status = STATUS_AS_EXPECTED;
    } else if (settings->command == COMMAND_INSPECT) {
        status = inspect_and_report(settings);
    } else if (settings->command == COMMAND_SERVE) {
        const struct script *script = plan_user_script(&plan, settings->scripts.items[0]);
        if (script) status = serve(&plan, script);
    } else if (settings->command == COMMAND_SWEEP || plan_build(&plan, settings)) {
        status = run_and_report(&plan);
    }
    plan_free(&plan);
    return status;
}

int main(int count, char **arguments) {
    if (count < 1) return STATUS_WRONG_USE;
    exit_without_memory_as("rouse-repro", STATUS_WRONG_USE);
    arguments = tool_start(arguments);
    if (arguments[1] && strcmp(arguments[1], SUBJECT_COMMAND) == 0)
        return subject_main(arguments + 2);
    struct settings settings;
    if (!settings_parse(&settings, arguments)) return STATUS_WRONG_USE;
    if (settings.help)
        print_usage();
    else if (settings.version)
        (void)printf("rouse-repro %s (libuv %s)\n", rouse_version(), uv_version_string());
    else
        return run_command(&settings);
    return STATUS_AS_EXPECTED;
}
