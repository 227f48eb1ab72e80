#include <string.h>

#include "bench.h"

/* Two chunks long, so that any part of the stream up to a chunk's size lies in it in one piece. */
const unsigned char *bench_stream_chunk(void) {
    static _Thread_local unsigned char *pattern;
    if (pattern) return pattern;
    MUST(pattern = malloc((size_t)2 * STREAM_CHUNK_SIZE));
    for (size_t index = 0; index < (size_t)2 * STREAM_CHUNK_SIZE; index++)
        pattern[index] = (unsigned char)(index % STREAM_CHUNK_SIZE % 251);
    return pattern;
}

bench_arrival bench_await_arrival(void) {
    return (bench_arrival){.start_ns = bench_now_ns(), .start_cpu_ns = bench_cpu_ns()};
}

void bench_check_arrival(bench_arrival *arrival, const void *data, size_t size) {
    MUST(memcmp(data, bench_stream_chunk() + arrival->total % STREAM_CHUNK_SIZE, size) == 0);
    arrival->total += size;
}

void bench_report_arrival(const bench_arrival *arrival) {
    MUST(arrival->total == (size_t)STREAM_CHUNK_SIZE * STREAM_CHUNK_COUNT);
    double megabytes = (double)arrival->total / 1e6;
    printf("{\"value\": %f, \"cpu_ns\": %f}\n",
           megabytes * 1e9 / (double)(bench_now_ns() - arrival->start_ns),
           (double)(bench_cpu_ns() - arrival->start_cpu_ns) / megabytes);
}

void bench_send_stream(bench_writer write_all, void *stream) {
    for (int chunk = 0; chunk < STREAM_CHUNK_COUNT; chunk++)
        write_all(stream, bench_stream_chunk(), STREAM_CHUNK_SIZE);
}

void bench_receive_stream(bench_reader read_some, void *stream) {
    static unsigned char buffer[STREAM_CHUNK_SIZE];
    bench_arrival arrival = bench_await_arrival();
    for (size_t count; (count = read_some(stream, buffer, sizeof buffer));)
        bench_check_arrival(&arrival, buffer, count);
    bench_report_arrival(&arrival);
}

void bench_trade(bench_reader read_some, bench_writer write_all, void *stream, size_t size,
                 bool speaks_first) {
    static unsigned char buffers[2][STREAM_CHUNK_SIZE];
    for (int turn = 0; turn < 2; turn++) {
        bench_arrival arrival = {0};
        while (arrival.total < size) {
            size_t part = size - arrival.total;
            if (part > STREAM_CHUNK_SIZE) part = STREAM_CHUNK_SIZE;
            if (speaks_first == !turn) {
                write_all(stream, bench_stream_chunk(), part);
                arrival.total += part;
            } else {
                MUST(part = read_some(stream, buffers[speaks_first], part));
                bench_check_arrival(&arrival, buffers[speaks_first], part);
            }
        }
    }
}
