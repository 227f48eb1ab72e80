/* The targets of rouse_fuzz. Each gives its bytes to one parser and compares what comes of them
   with a plainer model or another project's parser. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* An abort makes libFuzzer keep the input. */
#define CHECK(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The bytes before the first NUL, in a block of just that size. Free it. */
char *fuzz_string(const char *data, size_t size);

void fuzz_address(const char *data, size_t size);
void fuzz_delimiter(const char *data, size_t size);
void fuzz_duration(const char *data, size_t size);
void fuzz_grpc_timeout(const char *data, size_t size);
void fuzz_report(const char *data, size_t size);
void fuzz_script(const char *data, size_t size);

#endif
