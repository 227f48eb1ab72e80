/* Checking rouse_tcp_options. */
#include <limits.h>

#include "core/base/detail.h"
#include "core/base/options.h"
#include "net/socket/tcp.h"

/* The limits are Linux's, which are the narrowest. */
enum { MOST_SECONDS = 32767, MOST_PROBES = 127, DEFAULT_INTERVAL_SECONDS = 15, DEFAULT_PROBES = 9 };

/* RFC 8305, section 5. */
#define DEFAULT_ATTEMPT_DELAY ROUSE_MS(250)
#define LEAST_ATTEMPT_DELAY ROUSE_MS(10)

static bool is_in_range(rouse_duration duration) {
    return duration >= 0 && duration <= ROUSE_SEC(MOST_SECONDS);
}

static int whole_seconds(rouse_duration duration) {
    return (int)((duration + ROUSE_SEC(1) - 1) / ROUSE_SEC(1));
}

static const char *find_fault(const rouse_tcp_options *options) {
    if (!is_in_range(options->keep_alive)) return "keep_alive is not from 0 to 32767 s";
    if (!is_in_range(options->keep_alive_interval))
        return "keep_alive_interval is not from 0 to 32767 s";
    if (!is_in_range(options->acknowledge_timeout))
        return "acknowledge_timeout is not from 0 to 32767 s";
    if (options->keep_alive_probes > MOST_PROBES) return "keep_alive_probes is past 127";
    if (!options->keep_alive && (options->keep_alive_interval || options->keep_alive_probes))
        return "keep_alive_interval and keep_alive_probes do nothing without keep_alive";
    return options->attempt_delay < 0 ? "attempt_delay is negative" : NULL;
}

int rouse_tcp_read_options(const char *call, const rouse_tcp_options *given, size_t given_size,
                           rouse_tcp_settings *settings) {
    rouse_tcp_options options;
    int status = rouse_options_copy(call, &options, sizeof options, given, given_size);
    if (status) return status;
    const char *wrong = find_fault(&options);
    if (wrong) return rouse_fail(ROUSE_EINVAL, "%s: options.%s", call, wrong);
    if (!options.keep_alive_interval)
        options.keep_alive_interval = ROUSE_SEC(DEFAULT_INTERVAL_SECONDS);
    if (!options.keep_alive_probes) options.keep_alive_probes = DEFAULT_PROBES;
    if (!options.attempt_delay) options.attempt_delay = DEFAULT_ATTEMPT_DELAY;
    if (options.attempt_delay < LEAST_ATTEMPT_DELAY) options.attempt_delay = LEAST_ATTEMPT_DELAY;
    *settings = (rouse_tcp_settings){
        .keep_alive = {.idle_seconds = whole_seconds(options.keep_alive),
                       .interval_seconds = whole_seconds(options.keep_alive_interval),
                       .probes = (int)options.keep_alive_probes,
                       .acknowledge_seconds = whole_seconds(options.acknowledge_timeout)},
        .backlog = options.backlog < INT_MAX ? (int)options.backlog : 0,
        .attempt_delay = options.attempt_delay};
    return 0;
}
