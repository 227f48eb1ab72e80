/* examples/tls_echo_server.c, as it is. Under TLS not even an early end may pass for a whole one.
 */
#include "exchange.h"

#ifdef ROUSE_HAS_OPENSSL

#include "tls_fixtures.h"

int tls_echo_server_main(int argc, char **argv);
#define main tls_echo_server_main
#include "examples/tls_echo_server.c" // NOLINT(bugprone-suspicious-include)
#undef main

typedef struct {
    test_tls tls;
    size_t whole_replies;
} setting;

static int talk_over_tls(void *arg) {
    setting *self = arg;
    test_service server = {"0.0.0.0:443", echo, self->tls.server};
    rouse_scope *servers = test_scope();
    REQUIRE_OK(rouse_sim_spawn(servers, "echo.rouse.test", run_service, &server));
    test_settle();
    rouse_stream *stream;
    size_t size = 0;
    rouse_scope *scope = test_scope_within(ROUSE_SEC(30));
    int status = rouse_tls_connect(&stream, "echo.rouse.test:443", self->tls.client);
    if (!status) status = test_write_text(stream, REPLY);
    if (!status) status = rouse_shutdown(stream);
    if (!status) status = test_drain(stream, &size);
    rouse_close(stream);
    status = rouse_scope_close(scope, status);
    rouse_scope_cancel(servers);
    EXPECT_OK(rouse_scope_close(servers, 0));
    if (status != ROUSE_EOF) return 0;
    self->whole_replies++;
    return size == strlen(REPLY) ? 0
                                 : rouse_fail(TEST_FAILURE, "%zu bytes came as the whole", size);
}

PLAIN_CASE(the_tls_echo_server_never_hangs_leaks_or_passes_a_part_off_as_the_whole) {
    setting self = {.tls = test_tls_make(TLS1_3_VERSION)};
    EXPECT_OK(rouse_explore(talk_over_tls, &self, NULL));
    EXPECT_GE(self.whole_replies, 20);
    rouse_explore_summary first, second;
    EXPECT_OK(rouse_explore(talk_over_tls, &self,
                            &(rouse_explore_options){.max_runs = 40, .summary = &first}));
    EXPECT_OK(rouse_explore(talk_over_tls, &self,
                            &(rouse_explore_options){.max_runs = 40, .summary = &second}));
    EXPECT(first.trace == second.trace);
    test_tls_free(&self.tls);
}

#endif
