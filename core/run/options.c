/* Checking rouse_options and choosing the back end. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/base/options.h"
#include "core/run/runtime.h"
#include "platform/simulator.h"

#define DEFAULT_STACK_SIZE ((size_t)256 << 10)
#define LEAST_STACK_SIZE ((size_t)32 << 10)
#define MOST_STACK_SIZE ((size_t)1 << 30)
#define MOST_THREADS ((size_t)1024)
#define DEFAULT_VIRTUAL_IDLE ROUSE_MS(20)

int rouse_options_complete(rouse_options *complete, const rouse_options *given, size_t given_size) {
    int status = rouse_options_copy("options", complete, sizeof *complete, given, given_size);
    if (status) return status;
    if (complete->flags & ~(size_t)(ROUSE_VIRTUAL_CLOCK | ROUSE_WINDOWS_RULES))
        return rouse_fail(ROUSE_EINVAL, "options.flags: %#zx has an unknown flag", complete->flags);
    if (complete->stack_size > MOST_STACK_SIZE)
        return rouse_fail(ROUSE_EINVAL, "options.stack_size: %zu is past the limit of %zu",
                          complete->stack_size, MOST_STACK_SIZE);
    if (complete->threads > MOST_THREADS)
        return rouse_fail(ROUSE_EINVAL, "options.threads: %zu is past the limit of %zu",
                          complete->threads, MOST_THREADS);
    if (complete->threads > 1 && (complete->flags & ROUSE_VIRTUAL_CLOCK))
        return rouse_fail(ROUSE_EINVAL, "options: the virtual clock needs threads to be 1, not %zu",
                          complete->threads);
    if (complete->virtual_idle < 0)
        return rouse_fail(ROUSE_EINVAL, "options.virtual_idle is negative");
    if (complete->watchdog < 0) return rouse_fail(ROUSE_EINVAL, "options.watchdog is negative");

    if (!complete->stack_size) complete->stack_size = DEFAULT_STACK_SIZE;
    if (complete->stack_size < LEAST_STACK_SIZE) complete->stack_size = LEAST_STACK_SIZE;
    if (!complete->threads) complete->threads = 1;
    if (!complete->virtual_idle) complete->virtual_idle = DEFAULT_VIRTUAL_IDLE;
    return 0;
}

const char *rouse_backend_name(size_t index) {
    const io_backend_type *type = rouse_io_backend_type(index);
    return type ? type->name : NULL;
}

const char *rouse_current_backend(void) {
    return rouse_here ? rouse_here->backend->type->name : NULL;
}

int rouse_options_find_backend(const char *name, const io_backend_type **type) {
    const char *source = name ? "options.backend" : "ROUSE_BACKEND";
    if (!name) {
        name = getenv("ROUSE_BACKEND");
        if (!name || !*name) name = rouse_backend_name(0);
    }
    *type = &rouse_io_sim;
    if (strcmp(rouse_io_sim.name, name) == 0) return 0;
    char built[64] = "";
    for (size_t index = 0; (*type = rouse_io_backend_type(index)); index++) {
        if (strcmp((*type)->name, name) == 0) return 0;
        size_t used = strlen(built);
        snprintf(built + used, sizeof built - used, "%s%s", index ? ", " : "", (*type)->name);
    }
    return rouse_fail(ROUSE_EINVAL,
                      "%s: there is no back end \"%.64s\" in this build, which has %s", source,
                      name, built);
}
