#include "subjects/subjects.h"

#include "cases/plan.h"
#include "subjects/pairs.h"
#include "system/sockets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const place_names[PLACE_COUNT] = {"body", "child", "nested", "writer"};
const char *const bound_names[BOUND_COUNT] = {"none", "deadline", "token", "sibling"};

void subject_emit(const char *data, size_t size) {
    if (fwrite(data, 1, size, stdout) != size || fflush(stdout) != 0) exit(SUBJECT_SURPRISED);
}

void subject_announce(const char *news) {
    (void)fputs(news, stderr);
    (void)fflush(stderr);
}

int subject_copy_once(uv_os_sock_t socket) {
    char buffer[4096];
    int count = socket_receive(socket, buffer, sizeof buffer);
    if (count > 0) subject_emit(buffer, (size_t)count);
    return count;
}

int subject_status_after(int last_count) {
    return last_count == 0 ? SUBJECT_CLEAN_END : SUBJECT_CUT_OFF;
}

const struct control_pair *find_control_pair(const char *name) {
    const struct control_pair *lists[] = {stream_pairs, http_pairs, pipe_pairs,
#ifdef ROUSE_HAS_OPENSSL
                                          tls_pairs
#endif
    };
    for (size_t index = 0; index < COUNT_OF(lists); index++)
        for (const struct control_pair *pair = lists[index]; pair->name; pair++)
            if (strcmp(pair->name, name) == 0) return pair;
    return NULL;
}

static int run_control(const struct control_subject *control, const struct assignment *assignment) {
    struct wire wire;
    if (!wire_connect(&wire, assignment->port)) return SUBJECT_SURPRISED;
    socket_set_blocking(wire.socket, true);
    return control->run(wire.socket, assignment->timeout_ms);
}

int subject_main(char **arguments) {
    size_t count = 0;
    while (arguments[count])
        count++;
    if (count == 3 && is_part_of_a_command(arguments[2]))
        return play_part_of_a_command(arguments[2], (int)strtol(arguments[0], NULL, 10));
    const struct control_subject *control = count == 3 ? find_control_subject(arguments[2]) : NULL;
    const struct control_pair *pair = count == 4 ? find_control_pair(arguments[2]) : NULL;
    if (!control && !pair && count != 7) {
        (void)complain("'" SUBJECT_COMMAND "' is for rouse-repro's own use");
        return STATUS_WRONG_USE;
    }
    system_start_subject();
    struct assignment assignment = {.port = (int)strtol(arguments[0], NULL, 10),
                                    .timeout_ms = (int)strtol(arguments[1], NULL, 10)};
    if (control) return run_control(control, &assignment);
    if (pair) return pair->run(&assignment, strcmp(arguments[3], SUBJECT_FIXED) == 0);
    assignment.backend = arguments[3];
    assignment.place = (enum place)index_of(arguments[4], place_names, PLACE_COUNT);
    assignment.bound = (enum bound)index_of(arguments[5], bound_names, BOUND_COUNT);
    assignment.reads_late = strcmp(arguments[6], "late") == 0;
    assignment.uses_tls = strcmp(arguments[2], SUBJECT_ROUSE_TLS) == 0;
    if (strcmp(arguments[2], SUBJECT_ROUSE_PIPE) == 0) assignment.transport = TRANSPORT_PIPE;
    if (strcmp(arguments[2], SUBJECT_ROUSE_LOCAL) == 0) assignment.transport = TRANSPORT_LOCAL;
    bool is_bare = strcmp(arguments[2], BACKEND_BARE_LIBUV) == 0;
    return is_bare ? libuv_subject(&assignment) : rouse_subject(&assignment);
}
