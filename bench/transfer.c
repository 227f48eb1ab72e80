#include <string.h>

#include "bench.h"

enum { CHUNK_SIZE = 65536, CHUNK_COUNT = 16384 };

static void fill(unsigned char *pattern, size_t size) {
    for (size_t index = 0; index < size; index++)
        pattern[index] = (unsigned char)(index % CHUNK_SIZE % 251);
}

void bench_send_stream(void (*write_all)(void *stream, const void *data, size_t size),
                       void *stream) {
    static unsigned char pattern[CHUNK_SIZE];
    fill(pattern, sizeof pattern);
    for (int chunk = 0; chunk < CHUNK_COUNT; chunk++)
        write_all(stream, pattern, sizeof pattern);
}

void bench_receive_stream(size_t (*read_some)(void *stream, void *buffer, size_t capacity),
                          void *stream) {
    static unsigned char pattern[2 * CHUNK_SIZE], buffer[CHUNK_SIZE];
    fill(pattern, sizeof pattern);
    int64_t start_ns = bench_now_ns(), cpu_ns = bench_cpu_ns();
    size_t total = 0;
    for (size_t count; (count = read_some(stream, buffer, sizeof buffer)); total += count)
        MUST(memcmp(buffer, pattern + total % CHUNK_SIZE, count) == 0);
    MUST(total == (size_t)CHUNK_SIZE * CHUNK_COUNT);
    double megabytes = (double)total / 1e6;
    printf("{\"value\": %f, \"cpu_ns\": %f}\n",
           megabytes * 1e9 / (double)(bench_now_ns() - start_ns),
           (double)(bench_cpu_ns() - cpu_ns) / megabytes);
}
