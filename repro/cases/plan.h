/* The cases that one run is made of. */
#ifndef REPRO_PLAN_H
#define REPRO_PLAN_H

#include "diagnosis/diagnose.h"
#include "settings.h"

enum { PLAN_RESULT_LIMIT = 100000, SUBJECT_ARGUMENT_LIMIT = 6 };

struct test_case {
    char *name;
    const char *backend;
    const struct script *script;
    const struct script *neighbour;    /* played first, on a connection of its own */
    void (*adapt_wire)(struct wire *); /* or NULL for plain TCP */
    /* A built-in subject and its arguments; if empty, the case runs the user's program. */
    const char *subject[SUBJECT_ARGUMENT_LIMIT];
    bool resumes;           /* the subject announces its interruption, and reads on to the end */
    bool peer_is_deaf;      /* as if the script began with stop-reading */
    bool resets_blur;       /* the platform may hide a reset from this program */
    enum diagnosis planted; /* for a control */
    int64_t timeout_ms;
    int64_t patience_ms;
    const char *skip_reason;
};

struct plan {
    const struct settings *settings;
    struct test_case *cases;
    size_t case_count;
    struct loaded_script {
        char *origin; /* a path, or the name of a built-in peer */
        struct script *script;
    } * scripts;
    size_t script_count;
    struct tls_identity *identity; /* NULL unless a case needs one */
};

/* On failure these two have said why. */
bool plan_build(struct plan *plan, const struct settings *settings);
const struct script *plan_user_script(struct plan *plan, const char *path_or_builtin);
void plan_free(struct plan *plan);

bool name_is_selected(const struct settings *settings, const char *name);

/* For the files that make cases. plan_add copies the name, fills in the default times, and drops a
   case that is not selected. */
const struct script *plan_builtin_script(struct plan *plan, const char *name);
/* On failure it has said why. */
bool plan_need_identity(struct plan *plan);
void plan_add(struct plan *plan, const char *name, struct test_case test_case);
void plan_add_controls(struct plan *plan);
void plan_add_matrix(struct plan *plan);
void plan_add_matrix_script(struct plan *plan, const char *name, const struct script *script);
void plan_add_program_cases(struct plan *plan);
void plan_add_program_script(struct plan *plan, const char *name, struct test_case test_case);

#define BACKEND_BARE_LIBUV "bare-libuv"
#define BACKEND_CONTROL "control"

#endif
