/* The cases for a user's client or server. */
#include "cases/plan.h"

#include <string.h>

/* No more than the default number of jobs, so that they all wait side by side. Left out are
   endless streams, under which a timeout for each read rightly never fires, and a reset that
   comes with the data, which some runtimes hide before the program can see it. */
static const char *const client_peers[] = {"nothing.half-close.parked",
                                           "part.half-close.early",
                                           "part.half-close.with-data",
                                           "part.half-close.parked",
                                           "parts.half-close.with-data",
                                           "parts.half-close.parked",
                                           "trickle.half-close",
                                           "megabyte.half-close.with-data",
                                           "nothing.close.early",
                                           "part.close.parked",
                                           "nothing.reset.parked",
                                           "part.reset.parked",
                                           "nothing.silence",
                                           "part.silence"};

static const struct {
    const char *peer;
    const char *neighbour;
} server_cases[] = {{"server/nothing.half-close", NULL},
                    {"server/part.half-close.with-data", NULL},
                    {"server/part.half-close.parked", NULL},
                    {"server/parts.half-close", NULL},
                    {"server/megabytes.half-close", NULL},
                    {"server/slow-reader.half-close", NULL},
                    {"server/nothing.close", NULL},
                    {"server/part.close", NULL},
                    {"server/part.half-close.parked", "server/neighbour.resets"},
                    {"server/part.half-close.parked", "server/neighbour.vanishes"},
                    {"server/part.half-close.parked", "server/neighbour.stalls"},
                    {"server/part.half-close.parked", "server/neighbour.never-reads"}};

void plan_add_program_script(struct plan *plan, const char *name, struct test_case test_case) {
    const struct settings *settings = plan->settings;
    if (test_case.script->want == WANT_TIMEOUT && !program_takes_timeout(settings))
        test_case.skip_reason =
            "needs a timeout, and no argument holds {timeout_ms} or {timeout_s}";
    test_case.resets_blur = system_blurs_resets();
    test_case.backend = settings->command == COMMAND_CLIENT ? "client" : "server";
    if (!settings->backends.count) plan_add(plan, name, test_case);
    for (size_t index = 0; index < settings->backends.count; index++) {
        test_case.backend = settings->backends.items[index];
        plan_add(plan, name, test_case);
    }
}

void plan_add_program_cases(struct plan *plan) {
    bool is_client = plan->settings->command == COMMAND_CLIENT;
    for (size_t index = 0; is_client && index < COUNT_OF(client_peers); index++) {
        struct test_case test_case = {.script = plan_builtin_script(plan, client_peers[index])};
        plan_add_program_script(plan, client_peers[index], test_case);
    }
    for (size_t index = 0; !is_client && index < COUNT_OF(server_cases); index++) {
        const char *peer = server_cases[index].peer;
        const char *neighbour = server_cases[index].neighbour;
        struct test_case test_case = {.script = plan_builtin_script(plan, peer)};
        if (neighbour) test_case.neighbour = plan_builtin_script(plan, neighbour);
        plan_add_program_script(plan, neighbour ? neighbour : peer, test_case);
    }
}
