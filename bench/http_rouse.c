/* Usage: bench-http-rouse FILE
 * Answers "GET /file" with FILE, which it opens each time as nginx does, and any other request with
 * a few bytes. Each request has a deadline. */
#include <fcntl.h>
#include <rouse.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

enum { HEADER_SIZE = 256 };

static size_t write_header(char header[HEADER_SIZE], long long body_size) {
    return (size_t)snprintf(header, HEADER_SIZE,
                            "HTTP/1.1 200 OK\r\nServer: rouse\r\nContent-Type: text/plain\r\n"
                            "Content-Length: %lld\r\nConnection: keep-alive\r\n\r\n",
                            body_size);
}

static int send_file(rouse_stream *stream, const char *path) {
    int file = open(path, O_RDONLY);
    struct stat facts;
    MUST(file >= 0 && !fstat(file, &facts));
    char header[HEADER_SIZE];
    int status = rouse_write(stream, header, write_header(header, facts.st_size));
    if (!status) status = rouse_write_file(stream, file, 0, (uint64_t)facts.st_size);
    close(file);
    return status;
}

static int send_greeting(rouse_stream *stream) {
    static const char body[] = "Hello, world.\n";
    char header[HEADER_SIZE];
    rouse_part parts[] = {{header, write_header(header, sizeof body - 1)}, {body, sizeof body - 1}};
    return rouse_write_parts(stream, parts, 2);
}

static int answer(rouse_stream *stream, const char *path) {
    static const char wants_file[] = "GET /file ";
    char request[1024];
    size_t size;
    int status = rouse_read_until(stream, "\r\n\r\n", 4, request, sizeof request, &size);
    if (status) return status;
    bool is_file = size >= sizeof wants_file && !memcmp(request, wants_file, sizeof wants_file - 1);
    return is_file ? send_file(stream, path) : send_greeting(stream);
}

static int answer_all(rouse_stream *stream, void *path) {
    int status;
    do {
        rouse_scope *scope;
        MUST(!rouse_scope_open(&scope, rouse_after(ROUSE_MS(ECHO_TIMEOUT_MS)), NULL));
        status = rouse_scope_close(scope, answer(stream, path));
    } while (!status);
    return status == ROUSE_EOF ? 0 : status;
}

static int serve(void *path) {
    rouse_listener *listener;
    MUST(!rouse_tcp_listen(&listener, "127.0.0.1:0"));
    bench_announce(rouse_listener_port(listener));
    return rouse_serve(listener, answer_all, path, NULL);
}

int main(int argc, char **argv) {
    MUST(argc == 2 && !rouse_run(serve, argv[1], NULL));
    return 0;
}
