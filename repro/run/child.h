/* The program under test, with a libuv loop of its own that one thread drives. */
#ifndef REPRO_CHILD_H
#define REPRO_CHILD_H

#include "diagnosis/evidence.h"

enum { CAPTURE_LIMIT = 2048 };

struct capture {
    struct text head; /* at most CAPTURE_LIMIT bytes */
    int64_t size;     /* of the whole */
};

struct child_stream {
    uv_pipe_t pipe;
    bool is_open;
    struct capture capture;
};

struct child {
    uv_loop_t loop;
    uv_timer_t tick;
    uv_process_t process;
    struct process_tree tree;
    struct child_stream output;
    struct child_stream errors;
    bool is_given_input;
    uv_file given_input; /* its stdin, which child_start closes */
    uv_pipe_t input;
    uv_write_t input_write;
    int64_t input_size; /* bytes of numbered lines for its stdin */
    int64_t input_given;
    char input_lines[32768];
    struct exit_facts exit;
    bool captures_no_more; /* what a probe brings out is not what the program wrote as it hung */
    bool has_loop;
    bool started;
    void (*on_output)(void *context, const char *data, size_t size);
    void (*on_errors)(void *context, const char *data, size_t size); /* or NULL */
    void *context;
    char **environment; /* needed only by child_start; NULL: that of the harness */
    char buffer[65536];
};

/* `child` is zeroed but for the callbacks, their context, the environment and `input_size`. Returns
   0 or a libuv error code. Two threads must not call this at once: on Windows each child would
   inherit the other's pipes. */
int child_start(struct child *child, char **arguments);
/* Takes in output and the exit, waiting a few milliseconds if there is nothing new. */
void child_pump(struct child *child);
/* After the exit: takes the rest of the output, though a descendant may hold the pipe for ever. */
void child_drain(struct child *child);
/* Kills the child and its descendants. Only the captures remain, for the caller to free. */
void child_finish(struct child *child);

#endif
