/* Answers every HTTP request with one file. SIGHUP has it read its banner again, which it sends
 * ahead of the file, and Ctrl-C or SIGTERM stops it.
 *
 * Usage: example-file_server ADDRESS BANNER_FILE FILE
 */
#include <rouse.h>

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *address, *banner_path, *path;
    char banner[256];
} site;

static int load_banner(site *self) {
    FILE *file = fopen(self->banner_path, "rb");
    if (!file) return rouse_fail(ROUSE_EIO, "cannot open %s", self->banner_path);
    self->banner[fread(self->banner, 1, sizeof self->banner - 1, file)] = '\0';
    (void)fclose(file);
    return 0;
}

static int reload_on_hangup(void *arg) {
    rouse_signal *hangup;
    int status = rouse_signal_catch(&hangup, ROUSE_SIGNAL_HANGUP);
    while (!status) {
        status = rouse_signal_wait(hangup);
        if (!status && load_banner(arg)) (void)fprintf(stderr, "%s\n", rouse_error_detail());
    }
    rouse_signal_release(hangup);
    return status;
}

static int send_reply(rouse_stream *client, const char *banner, FILE *file, size_t file_size) {
    char header[96];
    (void)snprintf(header, sizeof header, "HTTP/1.0 200 OK\r\nContent-Length: %zu\r\n\r\n",
                   strlen(banner) + file_size);
    const rouse_part parts[] = {{header, strlen(header)}, {banner, strlen(banner)}};
    int status = rouse_write_parts(client, parts, 2);
    return status ? status : rouse_write_file(client, fileno(file), 0, file_size);
}

static int answer(rouse_stream *client, void *arg) {
    site self = *(site *)arg; /* a copy, which no reload changes in the middle of a write */
    char request[8192];
    size_t request_size;
    int status = rouse_read_until(client, "\r\n\r\n", 4, request, sizeof request, &request_size);
    if (status) return status;
    FILE *file = fopen(self.path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    status = size < 0 ? rouse_fail(ROUSE_EIO, "cannot read %s", self.path)
                      : send_reply(client, self.banner, file, (size_t)size);
    if (file) (void)fclose(file);
    return status;
}

static int serve(rouse_scope *scope, void *arg) {
    site *self = arg;
    rouse_listener *listener;
    int status = load_banner(self);
    if (!status) status = rouse_spawn(scope, reload_on_hangup, self);
    if (!status) status = rouse_yield(); /* so that SIGHUP is caught before anyone knows the port */
    if (!status) status = rouse_tcp_listen(&listener, self->address);
    if (status) return status;
    (void)printf("listening on port %d\n", rouse_listener_port(listener));
    (void)fflush(stdout);
    return rouse_serve(listener, answer, self, NULL);
}

static int serve_until_interrupted(void *arg) {
    rouse_token *token;
    rouse_signal_watch *watch = NULL;
    int status = rouse_token_create(&token);
    if (!status) status = rouse_signal_watch_start(&watch, token);
    if (!status) status = rouse_scope_run(serve, arg, rouse_never(), token);
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(token);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fputs("Usage: example-file_server ADDRESS BANNER_FILE FILE\n", stderr);
        return 2;
    }
    site self = {.address = argv[1], .banner_path = argv[2], .path = argv[3]};
    int status = rouse_run(serve_until_interrupted, &self, NULL);
    if (status) (void)fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
    return status ? 1 : 0;
}
