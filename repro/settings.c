#include "settings.h"

#include <stdio.h>
#include <string.h>

static const char *const commands[] = {"matrix", "client", "server", "serve",
                                       "sweep",  "list",   "inspect"};

const char *const protocol_names[] = {"tcp", "tls", "http", "https"};

void print_usage(void) {
    (void)fputs(
        "Usage: rouse-repro [matrix] [OPTION...]\n"
        "       rouse-repro client [OPTION...] -- PROGRAM [ARGUMENT...]\n"
        "       rouse-repro server [OPTION...] -- PROGRAM [ARGUMENT...]\n"
        "       rouse-repro serve [--upstream HOST:PORT] [--port N] [OPTION...] SCRIPT\n"
        "       rouse-repro sweep --upstream HOST:PORT [OPTION...] -- PROGRAM [ARGUMENT...]\n"
        "       rouse-repro list [GLOB...]\n"
        "       rouse-repro inspect [--watch TIME] [--full] [--format json] PID\n"
        "Finds out why a TCP read hangs, on real loopback sockets.\n"
        "\n"
        "  matrix  test rouse's back ends and bare libuv, and catch the known-bad controls\n"
        "  client  test a program that connects, copies what it reads to stdout, and exits 0\n"
        "          at a clean end of stream, non-zero after a reset or its timeout\n"
        "  server  test an echo server, or a proxy in front of one\n"
        "  serve   only play the peer, from a .peer file or a built-in script; prints its port\n"
        "  sweep   test any client against its real server, by breaking their talk at many\n"
        "          points; it repeats the client's requests, so use a test server\n"
        "  list    show the built-in scripts\n"
        "  inspect look at a process that hangs now, and name the cause; it changes nothing,\n"
        "          and exits 1 if a connection is stuck\n"
        "\n"
        "{host}, {port}, {timeout_ms} and {timeout_s} are replaced inside the arguments, with no\n"
        "shell. So is {dir}, an empty folder for each run, and with --protocol {url} and {ca}:\n"
        "  rouse-repro client --strict -- python3 client.py {host} {port} {timeout_ms}\n"
        "  rouse-repro client --protocol https -- curl -sS -m {timeout_s} --cacert {ca} {url}\n"
        "\n"
        "  --strict         also block and check an upload, leave a connect unanswered, and\n"
        "                   want timeouts to come on time and to close their socket\n"
        "  --protocol NAME  the client speaks tls, http or https\n"
        "  --deadline total the client's timeout covers its whole request\n"
        "  --script PATH    play this .peer script, or each in this folder, in place of the\n"
        "                   built-in ones (repeatable)\n"
        "  --filter GLOB    only the cases whose name matches; * and ? (repeatable)\n"
        "  --exclude GLOB   not the cases whose name matches (repeatable)\n"
        "  --backend NAME   only this column of the matrix (repeatable); for a program, sets\n"
        "                   ROUSE_BACKEND\n"
        "  --env NAME=VALUE set this for the program, with the words in braces replaced\n"
        "  --full           every combination of the matrix; for inspect, every connection\n"
        "  --repeat N       run each case N times\n"
        "  --seed N         jitter the pauses and split the sends, reproducibly\n"
        "  --jobs N         cases side by side (default 16)\n"
        "  --timeout TIME   {timeout_ms} in the cases that need a timeout (default 1s, and\n"
        "                   250ms in the matrix); with --strict or --protocol, it can also\n"
        "                   declare a timeout that the program has of its own\n"
        "  --patience TIME  how long without progress makes a hang (default 5s)\n"
        "  --startup TIME   how long the program may take to connect or listen (default 20s)\n"
        "  --watch TIME     how long inspect watches (default 1s, or 3s if something is stuck)\n"
        "  --format FORMAT  text (default), json, junit or tap\n"
        "  --output FILE    write the report there, and the text report to stdout\n"
        "  --fail-on-skip   exit 1 if a case is skipped\n"
        "  --ca FILE        serve: write the certificate that clients must trust there\n"
        "  --quiet          serve: do not log the connections to stderr\n"
        "  --help, --version\n"
        "\n"
        "For sweep:\n"
        "  --upstream HOST:PORT  the real server; also for serve, if its script relays\n"
        "  --result PATH    compare this file or folder, as well as stdout (repeatable)\n"
        "  --points N       break the replies at no more than N points\n"
        "  --fault NAME     only fin, reset, stall, late-reply or stop-reading (repeatable)\n"
        "  --at C:T:N       only after N bytes of turn T on connection C\n"
        "  --save DIR       keep each failure there as a .peer script\n"
        "\n"
        "Exit status: 0 all as expected; 1 a case failed; 2 wrong use, a program that cannot\n"
        "start, or no case that could run.\n",
        stdout);
}

bool complain(const char *format, ...) {
    struct text raw = {0};
    struct text shown = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&raw, format, arguments);
    va_end(arguments);
    text_escape(&shown, ESCAPE_TERMINAL, raw.data, raw.size);
    (void)fprintf(stderr, "rouse-repro: %s\n", text_string(&shown));
    text_free(&raw);
    text_free(&shown);
    return false;
}

bool program_mentions(const struct settings *settings, const char *placeholder) {
    for (char **argument = settings->operands; *argument; argument++)
        if (strstr(*argument, placeholder)) return true;
    for (size_t index = 0; index < settings->variables.count; index++)
        if (strstr(settings->variables.items[index], placeholder)) return true;
    return false;
}

bool program_takes_timeout(const struct settings *settings) {
    return program_mentions(settings, "{timeout_ms}") || program_mentions(settings, "{timeout_s}");
}

static bool check_variables(const struct option_list *variables) {
    for (size_t index = 0; index < variables->count; index++) {
        const char *variable = variables->items[index];
        if (*variable == '=' || !strchr(variable, '='))
            return complain("--env needs NAME=VALUE, not '%s'", variable);
    }
    return true;
}

static bool choose_protocol(struct settings *settings, const char *name) {
    if (!name) return true;
    int index = index_of(name, protocol_names, COUNT_OF(protocol_names));
    if (index <= PROTOCOL_NONE)
        return complain("--protocol needs tls, http or https, not '%s'", name);
    settings->protocol = (enum protocol)index;
    return true;
}

static bool choose_deadline(struct settings *settings, const char *name) {
    if (!name) return true;
    settings->deadline_is_total = strcmp(name, "total") == 0;
    return settings->deadline_is_total || strcmp(name, "any") == 0 ||
           complain("--deadline needs total or any, not '%s'", name);
}

static bool parse_options(struct settings *settings, char ***arguments) {
    enum { HOUR_MS = 3600000 };
    static const char *const formats[] = {"text", "json", "junit", "tap"};
    const char *format = formats[settings->format];
    const char *protocol = NULL;
    const char *deadline = NULL;
    const struct option_spec specs[] = {
        {"--script", OPTION_LIST, &settings->scripts, 0, 0},
        {"--filter", OPTION_LIST, &settings->filters, 0, 0},
        {"--exclude", OPTION_LIST, &settings->exclusions, 0, 0},
        {"--backend", OPTION_LIST, &settings->backends, 0, 0},
        {"--env", OPTION_LIST, &settings->variables, 0, 0},
        {"--strict", OPTION_FLAG, &settings->strict, 0, 0},
        {"--deadline", OPTION_STRING, &deadline, 0, 0},
        {"--protocol", OPTION_STRING, &protocol, 0, 0},
        {"--fail-on-skip", OPTION_FLAG, &settings->fail_on_skip, 0, 0},
        {"--full", OPTION_FLAG, &settings->full, 0, 0},
        {"--repeat", OPTION_NUMBER, &settings->repeat, 1, 100000},
        {"--seed", OPTION_NUMBER, &settings->seed, 0, INT64_MAX},
        {"--jobs", OPTION_NUMBER, &settings->jobs, 1, 256},
        {"--timeout", OPTION_DURATION, &settings->timeout_ms, 10, HOUR_MS},
        {"--patience", OPTION_DURATION, &settings->patience_ms, 500, HOUR_MS},
        {"--startup", OPTION_DURATION, &settings->startup_ms, 100, HOUR_MS},
        {"--watch", OPTION_DURATION, &settings->watch_ms, 500, HOUR_MS},
        {"--format", OPTION_STRING, &format, 0, 0},
        {"--output", OPTION_STRING, &settings->output, 0, 0},
        {"--upstream", OPTION_STRING, &settings->upstream, 0, 0},
        {"--result", OPTION_LIST, &settings->results, 0, 0},
        {"--points", OPTION_NUMBER, &settings->points, 1, 5000},
        {"--fault", OPTION_LIST, &settings->faults, 0, 0},
        {"--at", OPTION_STRING, &settings->at, 0, 0},
        {"--save", OPTION_STRING, &settings->save, 0, 0},
        {"--port", OPTION_NUMBER, &settings->port, 0, 65535},
        {"--connections", OPTION_NUMBER, &settings->connections, 1, INT32_MAX},
        {"--ca", OPTION_STRING, &settings->ca_path, 0, 0},
        {"--quiet", OPTION_FLAG, &settings->quiet, 0, 0},
        {"--help", OPTION_FLAG, &settings->help, 0, 0},
        {"-h", OPTION_FLAG, &settings->help, 0, 0},
        {"--version", OPTION_FLAG, &settings->version, 0, 0}};
    char error[OPTION_ERROR_SIZE];
    if (!options_parse(specs, COUNT_OF(specs), arguments, error))
        return complain("%s; see rouse-repro --help", error);
    int index = index_of(format, formats, COUNT_OF(formats));
    if (index < 0) return complain("--format needs text, json, junit or tap, not '%s'", format);
    settings->format = (enum format)index;
    return choose_protocol(settings, protocol) && choose_deadline(settings, deadline) &&
           check_variables(&settings->variables);
}

static bool parse_command(struct settings *settings, char ***arguments) {
    const char *word = **arguments;
    if (!word || settings->help || settings->version) return true;
    ++*arguments;
    settings->help = strcmp(word, "help") == 0;
    int index = settings->help ? 0 : index_of(word, commands, COUNT_OF(commands));
    if (index < 0)
        return complain(
            "'%s' is not a command: use matrix, client, server, serve, sweep, list or inspect",
            word);
    settings->command = (enum command)index;
    return parse_options(settings, arguments);
}

/* An option that would do nothing is a mistake worth hearing about. */
static bool check_options_apply(const struct settings *settings) {
    enum {
        MATRIX = 1 << COMMAND_MATRIX,
        SERVE = 1 << COMMAND_SERVE,
        SWEEP = 1 << COMMAND_SWEEP,
        LIST = 1 << COMMAND_LIST,
        INSPECT = 1 << COMMAND_INSPECT,
        CASES = MATRIX | 1 << COMMAND_CLIENT | 1 << COMMAND_SERVER
    };
    const struct {
        const char *name;
        bool is_set;
        unsigned commands;
    } options[] = {{"--script", settings->scripts.count > 0, CASES | SERVE},
                   {"--filter", settings->filters.count > 0, CASES | LIST},
                   {"--exclude", settings->exclusions.count > 0, CASES | LIST},
                   {"--backend", settings->backends.count > 0, CASES},
                   {"--env", settings->variables.count > 0, (CASES & ~MATRIX) | SWEEP},
                   {"--strict", settings->strict, 1 << COMMAND_CLIENT},
                   {"--deadline", settings->deadline_is_total, 1 << COMMAND_CLIENT},
                   {"--protocol", settings->protocol != PROTOCOL_NONE, 1 << COMMAND_CLIENT},
                   {"--fail-on-skip", settings->fail_on_skip, CASES | SWEEP},
                   {"--full", settings->full, MATRIX | INSPECT},
                   {"--repeat", settings->repeat != 1, CASES},
                   {"--seed", settings->seed >= 0, CASES | SERVE | SWEEP},
                   {"--jobs", settings->jobs != DEFAULT_JOBS, CASES | SWEEP},
                   {"--timeout", settings->timeout_ms > 0, CASES | SWEEP},
                   {"--patience", settings->patience_ms != DEFAULT_PATIENCE_MS, CASES | SWEEP},
                   {"--startup", settings->startup_ms != DEFAULT_STARTUP_MS, CASES | SWEEP},
                   {"--format", settings->format != FORMAT_TEXT, CASES | SWEEP | INSPECT},
                   {"--output", settings->output != NULL, CASES | SWEEP | INSPECT},
                   {"--ca", settings->ca_path != NULL, SERVE},
                   {"--watch", settings->watch_ms > 0, INSPECT},
                   {"--quiet", settings->quiet, SERVE},
                   {"--upstream", settings->upstream != NULL, SWEEP | SERVE},
                   {"--result", settings->results.count > 0, SWEEP},
                   {"--points", settings->points > 0, SWEEP},
                   {"--fault", settings->faults.count > 0, SWEEP},
                   {"--at", settings->at != NULL, SWEEP},
                   {"--save", settings->save != NULL, SWEEP},
                   {"--port", settings->port > 0, SERVE | SWEEP},
                   {"--connections", settings->connections > 0, SERVE}};
    for (size_t index = 0; index < COUNT_OF(options); index++)
        if (options[index].is_set && !(options[index].commands & 1U << settings->command))
            return complain("%s does not apply to '%s'", options[index].name,
                            commands[settings->command]);
    return true;
}

static bool check_operands(struct settings *settings) {
    char **rest = settings->operands;
    switch (settings->command) {
    case COMMAND_MATRIX:
        return !*rest ||
               complain("unexpected '%s': to test a program, use 'client' or 'server'", *rest);
    case COMMAND_SERVE:
        if (*rest && settings->scripts.count < OPTION_LIST_LIMIT)
            settings->scripts.items[settings->scripts.count++] = *rest++;
        if (!parse_options(settings, &rest)) return false;
        return (settings->scripts.count == 1 && !*rest) ||
               complain("'serve' needs one script: a .peer file, or a name from 'list'");
    case COMMAND_INSPECT:
        if (!*rest++) return complain("'inspect' needs the id of a process");
        return parse_options(settings, &rest) && (!*rest || complain("unexpected '%s'", *rest)) &&
               (settings->format <= FORMAT_JSON || complain("'inspect' writes text or json"));
    case COMMAND_LIST:
        while (*rest && **rest != '-' && settings->filters.count < OPTION_LIST_LIMIT)
            settings->filters.items[settings->filters.count++] = *rest++;
        return parse_options(settings, &rest) && (!*rest || complain("unexpected '%s'", *rest));
    default: return *rest || complain("no program to test: put its command line after --");
    }
}

bool settings_parse(struct settings *settings, char **arguments) {
    *settings = (struct settings){.invoked_as = *arguments++,
                                  .repeat = 1,
                                  .seed = -1,
                                  .jobs = DEFAULT_JOBS,
                                  .patience_ms = DEFAULT_PATIENCE_MS,
                                  .startup_ms = DEFAULT_STARTUP_MS};
    if (!parse_options(settings, &arguments) || !parse_command(settings, &arguments)) return false;
    if (settings->help || settings->version) return true;
    settings->operands = *arguments && strcmp(*arguments, "--") == 0 ? arguments + 1 : arguments;
    return check_operands(settings) && check_options_apply(settings);
}
