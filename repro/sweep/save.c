#include "sweep/save.h"

#include "base/folder.h"
#include "common/files.h"
#include "run/runner.h"
#include "sweep/account.h"
#include "sweep/transcript.h"

#ifndef _WIN32
#include <unistd.h> /* for W_OK, which on Windows uv.h has */
#endif

/* A script on trial has a hidden name, so that it replaces an older one only if it is kept. */
struct draft {
    struct text path;
    struct text hidden_path;
    struct text script;
};

int prepare_save_folder(struct sweep *sweep) {
    const char *path = sweep->settings->save;
    uv_fs_t request;
    int status = uv_fs_mkdir(NULL, &request, path, 0700, NULL);
    uv_fs_req_cleanup(&request);
    sweep->made_save_folder = status == 0;
    if (status != UV_EEXIST) return status;
    if (entry_kind_of(path, true) != ENTRY_FOLDER) return UV_ENOTDIR;
    status = uv_fs_access(NULL, &request, path, W_OK, NULL);
    uv_fs_req_cleanup(&request);
    return status;
}

void tidy_save_folder(const struct sweep *sweep) {
    uv_fs_t request;
    if (!sweep->made_save_folder || sweep->saved_count) return;
    (void)uv_fs_rmdir(NULL, &request, sweep->settings->save, NULL);
    uv_fs_req_cleanup(&request);
}

/* Only with --strict does `client` mind a timeout that comes late. */
static bool needs_strict(const struct attempt *attempt) {
    return attempt && attempt->harm == HARM_SLOW_TO_LEAVE;
}

/* `client` has to hand the program its port, which one that needs --port does not take. */
static bool can_replay(const struct sweep *sweep) {
    return program_mentions(sweep->settings, "{port}");
}

static void write_heading(const struct sweep *sweep, const struct attempt *attempt,
                          struct draft *draft) {
    struct text command = {0};
    if (attempt) {
        text_format(&draft->script, "# With %s ", fault_phrase(attempt->strike.fault));
        describe_place(sweep, attempt->strike.fault, attempt->strike.point, 0, &draft->script);
        text_format(&draft->script, ", %s.\n# ", attempt->details->finding.summary);
    } else {
        text_add(&draft->script, "# No fault. A program that always fails would pass the other "
                                 "scripts, but not this one.\n# ");
    }
    if (can_replay(sweep))
        text_format(&command, "rouse-repro client%s --script ",
                    needs_strict(attempt) ? " --strict" : "");
    else
        text_format(&command, "rouse-repro serve --port %d ", (int)sweep->settings->port);
    system_quote(&command, draft->path.data);
    if (can_replay(sweep)) write_program(sweep, &command);
    text_add_escaped(&draft->script, ESCAPE_TERMINAL, command.data);
    text_add(&draft->script, "\n\n");
    text_free(&command);
}

/* `attempt` is NULL for the healthy script. */
static struct draft draft_begin(const struct sweep *sweep, const struct attempt *attempt,
                                const char *name) {
    struct draft draft = {0};
    text_format(&draft.path, "%s/%s.peer", sweep->settings->save, name);
    text_format(&draft.hidden_path, "%s/.%s.peer", sweep->settings->save, name);
    write_heading(sweep, attempt, &draft);
    return draft;
}

static void draft_end(struct draft *draft) {
    folder_remove(draft->hidden_path.data);
    text_free(&draft->path);
    text_free(&draft->hidden_path);
    text_free(&draft->script);
}

static bool write_draft(struct sweep *sweep, const struct draft *draft, const char *path) {
    int status = file_write_private(path, &draft->script);
    return !status || sweep_abandon(sweep, "cannot write to %s: %s", path, uv_strerror(status));
}

static void keep(struct sweep *sweep, const struct draft *draft) {
    if (!write_draft(sweep, draft, draft->path.data)) return;
    sweep->saved_count++;
    text_format(&sweep->notes, "Saved %s%s\n", draft->path.data,
                can_replay(sweep) ? "" : ", untried, since the program takes no {port}");
}

static bool is_as_in_the_sweep(const struct result *result, const struct attempt *attempt) {
    if (!attempt) return result->verdict == VERDICT_PASS;
    /* An endless talk has no diagnosis of its own. */
    return result->verdict == VERDICT_FAIL &&
           (attempt->harm == HARM_ENDLESS ||
            result->details->finding.diagnosis == attempt->details->finding.diagnosis);
}

/* Does what the command in the script's heading does. */
static bool reproduces(struct sweep *sweep, const struct draft *draft,
                       const struct attempt *attempt) {
    if (!can_replay(sweep)) return true;
    if (!write_draft(sweep, draft, draft->hidden_path.data)) return false;
    struct settings settings = *sweep->settings;
    settings.command = COMMAND_CLIENT;
    settings.scripts = (struct option_list){.items = {draft->hidden_path.data}, .count = 1};
    settings.seed = -1;
    settings.timeout_ms = sweep->timeout_ms;
    settings.strict = needs_strict(attempt);
    struct plan plan;
    struct results results = {0};
    int status = plan_build(&plan, &settings) ? run_plan(&plan, &results) : STATUS_WRONG_USE;
    bool is_alike = !status && is_as_in_the_sweep(&results.items[0], attempt);
    sweep->is_abandoned |= status != 0; /* the replay has said why */
    if (status > 128) sweep->signal_number = status - 128;
    results_free(&results);
    plan_free(&plan);
    remove_shared_results(sweep);
    return is_alike;
}

/* If the program cannot even get through a healthy recording, no other script shows anything. */
static bool server_can_be_played(struct sweep *sweep) {
    if (sweep->healthy_script == HEALTHY_UNTRIED) {
        struct draft draft = draft_begin(sweep, NULL, "healthy");
        if (transcribe_health(sweep, &draft.script))
            sweep->healthy_script = HEALTHY_TOO_LONG;
        else
            sweep->healthy_script =
                reproduces(sweep, &draft, NULL) ? HEALTHY_REPLAYS : HEALTHY_FAILS;
        draft_end(&draft);
        if (sweep->healthy_script == HEALTHY_FAILS)
            text_add(&sweep->notes,
                     "Nothing was saved: the program fails against a recording of a healthy run, "
                     "as it does with TLS or if the server echoes a random number.\n");
    }
    return sweep->healthy_script != HEALTHY_FAILS && !sweep->is_abandoned;
}

static void save_healthy_script(struct sweep *sweep) {
    struct draft draft = draft_begin(sweep, NULL, "healthy");
    const char *obstacle = transcribe_health(sweep, &draft.script);
    if (obstacle)
        text_format(&sweep->notes, "The healthy run was not saved: %s.\n", obstacle);
    else
        keep(sweep, &draft);
    draft_end(&draft);
}

/* Returns NULL, or why the script was not kept. */
static const char *try_to_save(struct sweep *sweep, const struct attempt *attempt, const char *name,
                               enum sequel sequel) {
    struct draft draft = draft_begin(sweep, attempt, name);
    const char *obstacle = transcribe_failure(sweep, attempt, sequel, &draft.script);
    if (!obstacle && !reproduces(sweep, &draft, attempt))
        obstacle = "a replay of its script did not fail in the same way";
    if (!obstacle && !sweep->saved_count) save_healthy_script(sweep);
    if (!obstacle) keep(sweep, &draft);
    draft_end(&draft);
    return obstacle;
}

void save_script(struct sweep *sweep, const struct attempt *attempt, const char *name, int number) {
    if (!server_can_be_played(sweep)) return;
    struct text numbered = {0};
    text_add(&numbered, name);
    if (number > 1) text_format(&numbered, ".%d", number);
    bool has_sequel = attempt->connections > attempt->strike.point.connection;
    /* The neutral one suits more programs, but only a replay can tell whether it is enough. */
    enum sequel first = has_sequel && !can_replay(sweep) ? SEQUEL_RECORDED : SEQUEL_NEUTRAL;
    const char *obstacle = try_to_save(sweep, attempt, numbered.data, first);
    if (obstacle && has_sequel && first == SEQUEL_NEUTRAL && !sweep->is_abandoned)
        obstacle = try_to_save(sweep, attempt, numbered.data, SEQUEL_RECORDED);
    if (obstacle) text_format(&sweep->notes, "%s was not saved: %s.\n", numbered.data, obstacle);
    text_free(&numbered);
}
