/* The scenarios of TLS. OpenSSL's own allocations are not failed. */
#include "faults.h"

#include "tls_fixtures.h"

static test_tls tls;

void prepare_tls(void) {
    tls = test_tls_make(TLS1_3_VERSION);
    test_tls_set(&tls, ROUSE_TLS_SERVER,
                 (rouse_tls_options){.certificate_file = tls.identity.file, .alpn = "echo"});
    test_tls_set(&tls, ROUSE_TLS_CLIENT,
                 (rouse_tls_options){.ca_file = tls.authority.file, .alpn = "echo"});
}

void release_tls(void) {
    test_tls_free(&tls);
}

/* Apart from the connection, since loading certificates costs more than all the rest. */
int scenario_of_a_tls_context(void) {
    rouse_tls_context *context;
    rouse_tls_options options = {.ca_file = tls.authority.file, .alpn = "echo"};
    int status = rouse_tls_context_create(&context, ROUSE_TLS_CLIENT, &options);
    EXPECT_EQ(context != NULL, status == 0);
    rouse_tls_context_destroy(context);
    return status;
}

typedef struct {
    rouse_listener *listener;
    rouse_stream *stream;
} server_side;

static int accept_and_shake_hands(void *arg) {
    server_side *self = arg;
    int status = rouse_accept(self->listener, &self->stream);
    if (!status) status = rouse_tls_server(&self->stream, self->stream, tls.server);
    return status == ROUSE_ECONNRESET ? 0 : status; /* the client will say why it gave up */
}

static int talk_over_tls(void *arg) {
    (void)arg;
    server_side server = {0};
    rouse_stream *client = NULL;
    rouse_scope *scope = NULL;
    char address[32];
    int status = listen_by_name(&server.listener, address);
    if (!status) status = rouse_scope_open(&scope, rouse_never(), NULL);
    if (!status) status = rouse_spawn(scope, accept_and_shake_hands, &server);
    if (!status) status = rouse_tls_connect(&client, address, tls.client);
    status = rouse_scope_close(scope, status);
    rouse_listener_close(server.listener);
    if (!status) EXPECT_TEXT(rouse_tls_alpn(client), "echo");
    return exchange_messages(status, client, server.stream);
}

int scenario_of_tls(void) {
    return test_run_on(1, talk_over_tls, NULL);
}
