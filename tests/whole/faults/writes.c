/* The scenario of writes from several buffers and from a file: on TCP, which has its own calls for
   them, and in memory, where they pass through a buffer. */
#include "faults.h"
#include "pattern_file.h"

enum { HEAD_SIZE = 30, PARTS_SIZE = 3000, TOTAL_SIZE = 9000 };

static int send_and_check(int status, rouse_stream *from, rouse_stream *to, int file) {
    char data[TOTAL_SIZE];
    test_fill_pattern(data, PARTS_SIZE, 0);
    const rouse_part parts[] = {{data, HEAD_SIZE}, {data + HEAD_SIZE, PARTS_SIZE - HEAD_SIZE}};
    if (!status) status = rouse_write_parts(from, parts, COUNT_OF(parts));
    if (!status) status = rouse_write_file(from, file, PARTS_SIZE, TOTAL_SIZE - PARTS_SIZE);
    if (!status) status = rouse_shutdown(from);
    memset(data, 0, sizeof data);
    if (!status) status = rouse_read_exactly(to, data, sizeof data);
    if (!status) EXPECT(test_is_pattern(data, sizeof data, 0));
    size_t count;
    if (!status) EXPECT((status = rouse_read(to, data, 1, &count)) != 0);
    rouse_close(from);
    rouse_close(to);
    return status == ROUSE_EOF ? 0 : status;
}

static int write_parts_and_files(void *arg) {
    int file = *(int *)arg;
    faults_pause();
    test_socket listener = test_socket_listen(), client = test_socket_connect(listener.port);
    test_socket server = test_socket_accept(&listener);
    test_socket_close(&listener);
    faults_resume();
    rouse_stream *from = NULL, *to = NULL;
    int status = rouse_tcp_adopt(&from, client.handle);
    if (!status) status = rouse_tcp_adopt(&to, server.handle);
    if (!from) test_socket_close(&client);
    if (!to) test_socket_close(&server);
    status = send_and_check(status, from, to, file);
    from = to = NULL;
    if (!status) status = rouse_stream_pair(&from, &to, TOTAL_SIZE);
    return send_and_check(status, from, to, file);
}

int scenario_of_parts_and_files(void) {
    /* Making a file allocates on Windows, so that is left to the first run, which has no fault. */
    static int file = -1;
    if (file < 0) file = test_pattern_file(TOTAL_SIZE);
    return test_run_on(1, write_parts_and_files, &file);
}
