/* examples/proxy.c, as it is, between a client and an echo server. */
#include "exchange.h"

int proxy_main(int argc, char **argv);
#define main proxy_main
#include "examples/proxy.c" // NOLINT(bugprone-suspicious-include)
#undef main

static int echo_all(rouse_stream *stream, void *arg) {
    (void)arg;
    return rouse_copy(stream, stream, NULL);
}

/* `arg` says whether an early end may pass for a whole one. Over plain TCP the explorer's own early
   end does, so it is tried apart from the other disturbances, none of which may turn into one. */
static int talk_through_the_proxy(void *may_end_early) {
    test_service proxy = {"0.0.0.0:81", forward, SERVER_ADDRESS};
    rouse_scope *proxies = test_scope();
    REQUIRE_OK(rouse_sim_spawn(proxies, "proxy", run_service, &proxy));
    test_settle();
    rouse_stream *stream;
    char reply[2 * sizeof REPLY] = "";
    size_t size = 0, count = 0;
    rouse_scope *scope = test_scope_within(ROUSE_SEC(30));
    int status = rouse_tcp_connect(&stream, "proxy:81");
    if (!status) status = test_write_text(stream, REPLY);
    if (!status) status = rouse_shutdown(stream);
    while (!status && !(status = rouse_read(stream, reply + size, sizeof reply - 1 - size, &count)))
        size += count;
    rouse_close(stream);
    status = rouse_scope_close(scope, status);
    rouse_scope_cancel(proxies);
    EXPECT_OK(rouse_scope_close(proxies, 0));
    if (strncmp(reply, REPLY, size) != 0) return rouse_fail(TEST_FAILURE, "it got \"%s\"", reply);
    if (status == ROUSE_EOF && size != strlen(REPLY) && !may_end_early)
        return rouse_fail(TEST_FAILURE, "\"%s\" came as a whole stream", reply);
    return 0;
}

static int proxy_test(void *arg) {
    return with_server(echo_all, talk_through_the_proxy, arg);
}

PLAIN_CASE(the_proxy_never_hangs_leaks_or_passes_a_part_off_as_the_whole) {
    rouse_explore_options options = {
        .disturbances = 255 & ~ROUSE_DISTURB_END, .at_once = 3, .max_runs = 1000};
    EXPECT_OK(rouse_explore(proxy_test, NULL, &options));
    EXPECT_DETAIL("all 1000 runs passed");
    options = (rouse_explore_options){.disturbances = ROUSE_DISTURB_END};
    EXPECT_OK(rouse_explore(proxy_test, "it may end early", &options));
}
