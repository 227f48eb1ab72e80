/* A server for clients to ill-treat, and a well-behaved client of it. */
#ifndef TEST_LINE_SERVER_H
#define TEST_LINE_SERVER_H

#include "harness.h"

/* It echoes each line, except that it answers "flood\n" with bytes without end. */
typedef struct {
    test_server place;
    rouse_scope *scope;
    size_t accepted, ended, resets;
} line_server;

/* Serves on the caller's thread, in a scope that stays open until the stop. */
void line_server_start(line_server *server);
/* Waits until `count` connections have ended. */
void line_server_await_ends(const line_server *server, size_t count);
void line_server_stop(line_server *server);

/* These two block the thread. */
void expect_line(const test_socket *client, const char *line);
void expect_echo(const test_socket *client);

#endif
