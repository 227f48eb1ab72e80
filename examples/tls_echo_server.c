/* Echoes over TLS. With CA_FILE, only clients whose certificate that authority signed get in.
   Usage: tls_echo_server HOST:PORT CERTIFICATE_FILE [CA_FILE] */
#include <rouse.h>

#include <stdio.h>

struct service {
    const char *address;
    rouse_tls_context *context;
};

static int echo(rouse_stream *stream, void *context) {
    rouse_scope *handshake;
    int status = rouse_scope_open(&handshake, rouse_after(ROUSE_SEC(10)), NULL);
    if (status) return status;
    status = rouse_scope_close(handshake, rouse_tls_server(&stream, stream, context));

    return status ? status : rouse_copy(stream, stream, NULL); /* the server ends the TLS stream */
}

static void report(int status, void *context) {
    (void)status, (void)context;
    (void)fprintf(stderr, "%s\n", rouse_error_detail());
    (void)fflush(stderr);
}

static int serve(void *arg) {
    const struct service *service = arg;
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, service->address);
    if (status) return status;
    (void)printf("listening on port %d\n", rouse_listener_port(listener));
    (void)fflush(stdout);
    const rouse_serve_options options = {.on_failure = report};
    return rouse_serve(listener, echo, service->context, &options);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        (void)fputs("usage: tls_echo_server HOST:PORT CERTIFICATE_FILE [CA_FILE]\n", stderr);
        return 2;
    }
    struct service service = {.address = argv[1]};
    rouse_tls_options options = {.certificate_file = argv[2], .ca_file = argv[3], .alpn = "echo"};
    int status = rouse_tls_context_create(&service.context, ROUSE_TLS_SERVER, &options);
    if (!status) status = rouse_run(serve, &service, NULL);
    if (status) report(status, NULL);
    rouse_tls_context_destroy(service.context);
    return status != 0;
}
