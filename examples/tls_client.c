/* Sends a line over TLS, half-closes, and prints the whole reply.
   Usage: tls_client HOST:PORT LINE [CA_FILE [CERTIFICATE_FILE]] */
#include <rouse.h>

#include <stdio.h>
#include <string.h>

struct request {
    const char *address;
    const char *line;
    rouse_tls_context *context;
};

static int print_reply(rouse_stream *stream) {
    char buffer[16384];
    size_t count;
    int status;
    while ((status = rouse_read(stream, buffer, sizeof buffer, &count)) == 0)
        if (fwrite(buffer, 1, count, stdout) != count) return rouse_fail(1, "cannot write");
    return status == ROUSE_EOF ? 0 : status; /* a cut-off reply is ROUSE_ETRUNCATED */
}

static int ask(rouse_scope *scope, void *arg) {
    (void)scope;
    const struct request *request = arg;
    rouse_stream *stream;
    int status = rouse_tls_connect(&stream, request->address, request->context);
    if (!status) status = rouse_write(stream, request->line, strlen(request->line));
    if (!status) status = rouse_write(stream, "\n", 1);
    if (!status) status = rouse_shutdown(stream);
    if (!status) status = print_reply(stream);
    rouse_close(stream);
    return status;
}

static int ask_in_time(void *request) {
    return rouse_scope_run(ask, request, rouse_after(ROUSE_SEC(30)), NULL);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 5) {
        (void)fputs("usage: tls_client HOST:PORT LINE [CA_FILE [CERTIFICATE_FILE]]\n", stderr);
        return 2;
    }
    struct request request = {.address = argv[1], .line = argv[2]};
    rouse_tls_options options = {.ca_file = argv[3], .certificate_file = argc > 4 ? argv[4] : NULL};
    int status = rouse_tls_context_create(&request.context, ROUSE_TLS_CLIENT, &options);
    if (!status) status = rouse_run(ask_in_time, &request, NULL);
    if (status) (void)fprintf(stderr, "%s\n", rouse_error_detail());
    rouse_tls_context_destroy(request.context);
    return status != 0;
}
