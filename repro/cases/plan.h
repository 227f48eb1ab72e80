/* The cases that one run is made of. */
#ifndef REPRO_PLAN_H
#define REPRO_PLAN_H

#include "diagnosis/diagnose.h"
#include "settings.h"

enum { PLAN_RESULT_LIMIT = 100000, SUBJECT_ARGUMENT_LIMIT = 6, MATRIX_TIMEOUT_MS = 250 };

/* What sets a case apart, beyond its script. */
enum trait {
    TRAIT_BUILT_IN = 1 << 0,    /* one of the usual cases for a program */
    TRAIT_TLS = 1 << 1,         /* as if the script began with `tls` */
    TRAIT_UNANSWERED = 1 << 2,  /* the connect is never answered, so no script is played */
    TRAIT_UPLOAD = 1 << 3,      /* the program's stdin has more than the sockets can hold */
    TRAIT_PUNCTUAL = 1 << 4,    /* a timeout must not be far too late, or leave its socket open */
    TRAIT_TOTAL = 1 << 5,       /* the timeout covers the whole request */
    TRAIT_OWN_TIMEOUT = 1 << 6, /* the program has this timeout, whatever the case needs */
    TRAIT_NO_TIMEOUT = 1 << 7,  /* nothing says that the program has one */
    TRAIT_BODY = 1 << 8,        /* it shows nothing of a HEAD request */
    TRAIT_CHUNKS = 1 << 9,      /* it shows nothing of an HTTP/1.0 request */
    TRAIT_NEED_NOT_RETRY = 1 << 10, /* the program may report a request that got no reply */
    TRAIT_ONE_CONNECTION = 1 << 11,
    TRAIT_AWAITS_RETRY = 1 << 12,  /* its second part is only for connections after the reset */
    TRAIT_CHECKS_UPLOAD = 1 << 13, /* a program that uploads its stdin must lose none of it */
    TRAIT_PIPE = 1 << 14,          /* a built-in subject reads its stdin, and makes no connection */
    TRAIT_LOCAL_SOCKET = 1 << 15
};

struct test_case {
    char *name;
    const char *backend;
    const struct script *script;
    const struct script *neighbour;    /* played first, on a connection of its own */
    void (*adapt_wire)(struct wire *); /* or NULL for plain TCP */
    /* A built-in subject and its arguments; if empty, the case runs the user's program. */
    const char *subject[SUBJECT_ARGUMENT_LIMIT];
    bool resumes;      /* the subject announces its interruption, and reads on to the end */
    bool peer_is_deaf; /* as if the script began with stop-reading */
    bool resets_blur;  /* the platform may hide a reset from this program */
    unsigned traits;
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
    struct text notes;             /* for the report, one a line */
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
bool plan_add_controls(struct plan *plan);
void plan_add_matrix(struct plan *plan);
void plan_add_local_rows(struct plan *plan);
void plan_add_matrix_script(struct plan *plan, const char *name, const struct script *script);
void plan_add_program_cases(struct plan *plan);
/* The script and traits of the usual case for a client that has this name. */
struct test_case plan_client_case(struct plan *plan, const char *name, bool with_tls);
void plan_add_program_script(struct plan *plan, const char *name, struct test_case test_case);

#define BACKEND_BARE_LIBUV "bare-libuv"
#define BACKEND_CONTROL "control"
#define BACKEND_TWIN "twin"

#endif
