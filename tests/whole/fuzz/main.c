/* Usage: rouse_fuzz --TARGET [LIBFUZZER_ARGUMENT...]. libFuzzer leaves alone what starts with "--".
 */
#include "fuzz.h"

#include <stdio.h>

static const struct {
    const char *option;
    void (*run)(const char *data, size_t size);
} targets[] = {{"--address", fuzz_address},   {"--delimiter", fuzz_delimiter},
               {"--duration", fuzz_duration}, {"--grpc-timeout", fuzz_grpc_timeout},
               {"--report", fuzz_report},     {"--script", fuzz_script}};

enum { TARGET_COUNT = sizeof targets / sizeof targets[0] };

static size_t chosen;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    for (chosen = 0; *argc > 1 && chosen < TARGET_COUNT; chosen++)
        if (strcmp((*argv)[1], targets[chosen].option) == 0) return 0;
    (void)fputs("the first argument must be one of:", stderr);
    for (size_t i = 0; i < TARGET_COUNT; i++)
        (void)fprintf(stderr, " %s", targets[i].option);
    (void)fputs("\n", stderr);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    targets[chosen].run((const char *)data, size);
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

char *fuzz_string(const char *data, size_t size) {
    char *string = strndup(data, size);
    CHECK(string);
    return string;
}
