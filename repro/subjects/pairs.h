/* Controls that come with a corrected twin. Each is one function, in which `fixed` decides the one
   thing that differs. It makes its own connections, and gives an exit status. */
#ifndef REPRO_PAIRS_H
#define REPRO_PAIRS_H

#include "peer/wire.h"
#include "subjects/subjects.h"

#define SUBJECT_FAULTY "faulty"
#define SUBJECT_FIXED "fixed"

struct control_pair {
    const char *name;
    int (*run)(const struct assignment *assignment, bool fixed);
};

/* Each list ends with a NULL name. */
extern const struct control_pair stream_pairs[];
extern const struct control_pair http_pairs[];
extern const struct control_pair pipe_pairs[];
extern const struct control_pair tls_pairs[]; /* only in a build with OpenSSL */
const struct control_pair *find_control_pair(const char *name);

/* The processes that one of pipe_pairs starts. Unlike a subject, they outlive their parent. */
bool is_part_of_a_command(const char *name);
int play_part_of_a_command(const char *name, int port);

/* Gives a socket that does not block. A `timeout_ms` of -1 is none. */
bool pair_connect(struct wire *wire, int port, int timeout_ms);
/* Gives a count, 0 at the end, or a libuv error code. */
int pair_receive(struct wire *wire, char *buffer, size_t capacity, int timeout_ms);

#endif
