/* The clients that live inside rouse-repro. It runs itself as
       rouse-repro subject PORT TIMEOUT_MS NAME [faulty|fixed | BACKEND PLACE BOUND late|at-once]
   and the subject then keeps the same contract as a user's client. */
#ifndef REPRO_SUBJECTS_H
#define REPRO_SUBJECTS_H

#include <stdbool.h>
#include <stddef.h>
#include <uv.h>

#define SUBJECT_COMMAND "subject"
#define SUBJECT_ROUSE_TLS "rouse-tls"
#define SUBJECT_ROUSE_PIPE "rouse-pipe"
#define SUBJECT_ROUSE_LOCAL "rouse-local" /* its PORT is the number of a local socket */
/* On stderr, it tells the peer of a pipe to begin. */
#define SUBJECT_OPENED "opened\n"
/* On stderr, it asks the peer for the rest of the stream. */
#define SUBJECT_INTERRUPTED "interrupted\n"

/* Not 1, which a sanitizer's report ends with. */
enum { SUBJECT_CLEAN_END = 0, SUBJECT_CUT_OFF = 10, SUBJECT_SURPRISED = 11 };
/* How long a late reader lets the peer run ahead. */
enum { SUBJECT_LATE_MS = 150 };

enum place { PLACE_BODY, PLACE_CHILD, PLACE_NESTED, PLACE_WRITER, PLACE_COUNT };
enum bound { BOUND_NONE, BOUND_DEADLINE, BOUND_TOKEN, BOUND_SIBLING, BOUND_COUNT };
extern const char *const place_names[PLACE_COUNT];
extern const char *const bound_names[BOUND_COUNT];

struct assignment {
    int port;
    int timeout_ms;
    const char *backend;
    enum place place;
    enum bound bound;
    bool reads_late;
    bool uses_tls;
    enum { TRANSPORT_TCP, TRANSPORT_PIPE, TRANSPORT_LOCAL } transport;
};

/* `arguments` follow SUBJECT_COMMAND. These three give an exit status. */
int subject_main(char **arguments);
int rouse_subject(const struct assignment *assignment);
int libuv_subject(const struct assignment *assignment);

/* A control gets a connected, blocking socket. */
struct control_subject {
    const char *name;
    int (*run)(uv_os_sock_t socket, int timeout_ms);
};

/* Those written to one platform's API; the list ends with a NULL name. */
extern const struct control_subject native_control_subjects[];
const struct control_subject *find_control_subject(const char *name);

void subject_emit(const char *data, size_t size);
/* Tells the harness, on stderr. */
void subject_announce(const char *news);
/* Receives once and emits. Gives a count or a libuv error code. */
int subject_copy_once(uv_os_sock_t socket);
int subject_status_after(int last_count);

#endif
