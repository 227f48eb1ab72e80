/* What the harness asks of the operating system, beyond what libuv offers. */
#ifndef REPRO_SYSTEM_H
#define REPRO_SYSTEM_H

#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

/* Prepares a built-in subject: it dies with the harness, and a crash opens no debugger. */
void system_start_subject(void);
void system_crash(void);

const char *system_platform(void); /* "linux", "windows", "wine", "macos" or "bsd" */
/* Whether a read can report a reset as a clean end of stream through no fault of its caller. */
bool system_blurs_resets(void);
bool system_is_terminal(int descriptor);
/* Appends `argument` in the form that the platform's usual shell reads back unchanged. */
void system_quote(struct text *command, const char *argument);

/* Whether two NAME=VALUE strings set the same environment variable. */
bool system_same_variable(const char *one, const char *other);

/* What a program died of, or NULL if it ended by its own choice or its own alarm clock. */
const char *system_crash_name(int64_t exit_status, int signal_number);

enum socket_state {
    SOCKET_UNKNOWN, /* the table cannot be read */
    SOCKET_GONE,
    SOCKET_ESTABLISHED,
    SOCKET_CLOSE_WAIT,
    SOCKET_FIN_WAIT, /* it has sent a FIN and got none */
    SOCKET_CLOSING   /* FINs have gone both ways */
};

struct socket_row {
    enum socket_state state;
    int64_t unread; /* a FIN counts as one byte until it is read; -1 if unknown */
    int64_t id;     /* for system_tree_holds; 0 if unknown */
    int64_t unsent; /* written, and not yet taken by the other end; -1 if unknown */
};

/* Whether rows always have their queues and `id`. If not, looking is dear, and worth it only after
   a hang. */
bool system_counts_unread(void);
/* One loopback socket in the kernel's TCP table. */
struct socket_row system_socket_row(int local_port, int remote_port);

/* The port of a socket whose connect to `remote_port` is under way; 0 if none is, -1 if unknown. */
int system_connecting_port(int remote_port);

/* A child and its descendants. */
struct process_tree {
    int root;
    void *job; /* Windows */
};

struct usage {
    int64_t cpu_ms;    /* -1 if unknown */
    int64_t demand_ms; /* time on a core or waiting for one; -1 if unknown */
};

unsigned system_spawn_flags(void);
void system_tree_open(struct process_tree *tree, const uv_process_t *root);
struct usage system_tree_usage(const struct process_tree *tree);
/* Whether the socket is open in the tree, or may be. */
bool system_tree_holds(const struct process_tree *tree, int64_t socket_id);
void system_tree_kill(struct process_tree *tree);
/* Once libuv has reported the end of the root. */
void system_tree_close(struct process_tree *tree);

/* Between these two calls, descendants that leave their tree stay within reach, and the second
   kills them. Children that the process had before, by way of exec, are spared. */
struct strays {
    int *spared; /* their sessions */
    size_t spared_count;
};
void system_adopt_strays(struct strays *strays);
void system_kill_strays(struct strays *strays);

#endif
