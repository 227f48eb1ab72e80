/* Local sockets: their names, and their work with servers, copies and TLS. */
#include "system.h"

#ifdef ROUSE_HAS_OPENSSL
#include "tls_fixtures.h"
#endif
#ifndef _WIN32
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#endif

static rouse_listener *listen_at(const char *path) {
    rouse_listener *listener;
    REQUIRE_OK(rouse_local_listen(&listener, path));
    return listener;
}

static void expect_to_serve(rouse_listener *listener, const char *path) {
    test_pair pair;
    REQUIRE_OK(rouse_local_connect(&pair.client, path));
    EXPECT_OK(test_write_text(pair.client, "first"));
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    EXPECT_READ(pair.server, "first");
    test_pair_close(&pair);
}

static void expect_in_use(const char *path) {
    rouse_listener *listener;
    EXPECT_STATUS(rouse_local_listen(&listener, path), ROUSE_EADDRINUSE);
    EXPECT_DETAIL(path);
}

TASK_CASE(a_local_path_is_refused_until_and_after_someone_listens) {
    test_path path = test_local_path();
    rouse_stream *stream;
    rouse_address address;
    for (int round = 0; round < 2; round++) {
        EXPECT_STATUS(rouse_local_connect(&stream, path.text), ROUSE_ECONNREFUSED);
        EXPECT_DETAIL(path.text);
        rouse_listener *listener = listen_at(path.text);
        expect_in_use(path.text);
        expect_to_serve(listener, path.text); /* so the second listen did not show up as a client */
        EXPECT_EQ(rouse_listener_port(listener), 0);
        EXPECT_STATUS(rouse_listener_local_address(listener, &address), ROUSE_ENOTSUP);
        rouse_listener_close(listener);
    }
}

TASK_CASE(a_local_path_of_the_wrong_form_is_invalid) {
    char long_path[400];
    memset(long_path, 'x', sizeof long_path);
    memcpy(long_path, test_local_path().text, 12);
    long_path[sizeof long_path - 1] = '\0';
    rouse_listener *listener;
    rouse_stream *stream;
    EXPECT_STATUS(rouse_local_listen(&listener, long_path), ROUSE_EINVAL);
    EXPECT_DETAIL("too long");
    EXPECT_STATUS(rouse_local_connect(&stream, ""), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_local_connect(&stream, NULL), ROUSE_EINVAL);
#ifdef _WIN32
    EXPECT_STATUS(rouse_local_connect(&stream, test_temporary_path().text), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_local_connect(&stream, "\\\\.\\pipe\\..\\NUL"), ROUSE_EINVAL);
#endif
}

TASK_CASE(what_a_client_wrote_before_it_left_is_still_accepted) {
    test_path path = test_local_path();
    rouse_listener *listener = listen_at(path.text);
    rouse_stream *stream;
    REQUIRE_OK(rouse_local_connect(&stream, path.text));
    EXPECT_OK(test_write_text(stream, "note"));
    rouse_close(stream);
    REQUIRE_OK(rouse_accept(listener, &stream));
    EXPECT_READ(stream, "note");
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    rouse_close(stream);
    rouse_listener_close(listener);
}

static int answer_line(rouse_stream *stream, void *arg) {
    (void)arg;
    char line[32];
    size_t size;
    int status = rouse_read_until(stream, "\n", 1, line, sizeof line, &size);
    return status ? status : rouse_write(stream, line, size);
}

static void report_failure(int status, void *arg) {
    (void)arg;
    EXPECT_OK(status);
}

typedef struct {
    rouse_listener *listener;
    rouse_token *stop;
} server;

static int serve_lines(void *arg) {
    const server *self = arg;
    rouse_serve_options options = {
        .stop = self->stop, .flags = ROUSE_SERVE_IN_PARALLEL, .on_failure = report_failure};
    return rouse_serve(self->listener, answer_line, NULL, &options);
}

static int ask(void *path) {
    rouse_stream *stream;
    REQUIRE_OK(rouse_local_connect(&stream, path));
    EXPECT_OK(test_write_text(stream, "question\n"));
    EXPECT_READ(stream, "question\n");
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    rouse_close(stream);
    return 0;
}

TASK_CASE(a_server_on_a_local_socket_answers_a_burst_of_clients) {
    test_path path = test_local_path();
    server self = {.listener = listen_at(path.text)};
    REQUIRE_OK(rouse_token_create(&self.stop));
    rouse_scope *serving = test_scope();
    REQUIRE_OK(rouse_spawn(serving, serve_lines, &self));
    rouse_scope *clients = test_scope();
    for (int i = 0; i < 20; i++)
        REQUIRE_OK(rouse_spawn(clients, ask, path.text));
    EXPECT_OK(rouse_scope_close(clients, 0));
    rouse_token_cancel(self.stop);
    EXPECT_OK(rouse_scope_close(serving, 0));
    rouse_token_destroy(self.stop);
}

static int relay(void *arg) {
    rouse_stream **streams = arg;
    return rouse_copy_both_ways(streams[0], streams[1], TEST_LONG, NULL, NULL);
}

/* A named pipe does not get to know of the half-close, and its reply passes all the same. */
TASK_CASE(a_copy_to_a_local_socket_brings_the_reply_back_after_a_half_close) {
    test_pair front = test_tcp_pair(), back = test_local_pair();
    rouse_stream *joined[] = {front.server, back.client};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, relay, joined));
    EXPECT_OK(test_write_text(front.client, "request"));
    EXPECT_OK(rouse_shutdown(front.client));
    EXPECT_READ(back.server, "request");
    EXPECT_OK(test_write_text(back.server, "reply"));
    EXPECT_OK(rouse_finish(back.server));
    back.server = NULL;
    EXPECT_READ(front.client, "reply");
    EXPECT_STATUS(test_read_status(front.client), ROUSE_EOF);
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_pair_close(&front);
    test_pair_close(&back);
}

#ifdef ROUSE_HAS_OPENSSL
TASK_CASE(tls_gives_a_local_socket_a_half_close_and_shows_a_cut) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = test_tls_over(&tls, test_local_pair());
    EXPECT(rouse_stream_can_reset(pair.client) && rouse_stream_can_half_close(pair.client));
    EXPECT_OK(test_write_text(pair.client, "request"));
    EXPECT_OK(rouse_shutdown(pair.client));
    EXPECT_READ(pair.server, "request");
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    EXPECT_OK(test_write_text(pair.server, "half a reply"));
    EXPECT_READ(pair.client, "half a reply");
    rouse_abort(pair.server);
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ETRUNCATED);
    test_pair_close(&pair);

    pair = test_tls_over(&tls, test_local_pair());
    EXPECT_OK(test_write_text(pair.server, "whole"));
    test_close(&pair.server);
    EXPECT_READ(pair.client, "whole");
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_EOF);
    test_pair_close(&pair);
    test_tls_free(&tls);
}
#endif

#ifndef _WIN32
static int bind_plainly(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int handle = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(!bind(handle, (struct sockaddr *)&address, sizeof address));
    return handle;
}

TASK_CASE(only_the_file_of_a_dead_socket_is_replaced) {
    test_path path = test_local_path(), link = test_temporary_path();
    test_write_file(path.text, "precious");
    expect_in_use(path.text);
    test_expect_file_and_remove(path.text, "precious");

    int not_yet_listening = bind_plainly(path.text);
    expect_in_use(path.text);
    test_handle_close(not_yet_listening);

    REQUIRE(!symlink(path.text, link.text));
    expect_in_use(link.text);
    REQUIRE(!unlink(link.text));

    rouse_listener *listener = listen_at(path.text);
    expect_to_serve(listener, path.text);
    rouse_listener_close(listener);
    EXPECT(access(path.text, F_OK) != 0);
}

TASK_CASE(a_close_leaves_the_file_of_a_successor) {
    test_path path = test_local_path();
    rouse_listener *old = listen_at(path.text);
    REQUIRE(!unlink(path.text));
    rouse_listener *successor = listen_at(path.text);
    rouse_listener_close(old);
    expect_to_serve(successor, path.text);
    rouse_listener_close(successor);
}
#endif

#ifdef __linux__
TASK_CASE(an_abstract_name_has_no_file) {
    test_path path = test_local_path();
    path.text[0] = '@';
    rouse_listener *listener = listen_at(path.text);
    expect_in_use(path.text);
    expect_to_serve(listener, path.text);
    rouse_listener_close(listener);
}

TASK_CASE(a_thousand_idle_local_connections_add_no_thread) {
    enum { CONNECTIONS = 1000 };
    static test_pair pairs[CONNECTIONS];
    static test_call readers[CONNECTIONS];
    struct rlimit files;
    REQUIRE(!getrlimit(RLIMIT_NOFILE, &files));
    const struct rlimit usual = files;
    files.rlim_cur = files.rlim_max < 4096 ? files.rlim_max : 4096;
    REQUIRE(!setrlimit(RLIMIT_NOFILE, &files));
    size_t threads = test_thread_count(), count = test_scaled(CONNECTIONS);
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < count; i++) {
        pairs[i] = test_local_pair();
        test_start_read(scope, &readers[i], pairs[i].server);
    }
    EXPECT_LE(test_thread_count(), threads);
    for (size_t i = 0; i < count; i++)
        EXPECT_OK(test_write_text(pairs[i].client, "x"));
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t i = 0; i < count; i++) {
        EXPECT_BYTES(readers[i].data, readers[i].count, "x");
        test_pair_close(&pairs[i]);
    }
    REQUIRE(!setrlimit(RLIMIT_NOFILE, &usual));
}
#endif
