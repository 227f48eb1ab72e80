/* Streams of handles that the program has already: its standard streams, and any other pipe. */
#include "rouse/pipe.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/sched/simulation.h"
#include "net/pipe/pipe_stream.h"

static int allocate(rouse_pipe_stream **pipe, rouse_stream **stream, const char *call) {
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    if (!rouse_current_task()) return rouse_fail_outside(call);
    if (rouse_refuse_if_simulated(call)) return ROUSE_ENOTSUP;
    *pipe = calloc(1, sizeof **pipe);
    if (*pipe) return 0;
    rouse_fail_os(ROUSE_ENOMEM, "%s", call);
    return ROUSE_ENOMEM;
}

static int open_standard(rouse_stream **stream, const char *call, os_standard written) {
    rouse_pipe_stream *pipe;
    int status = allocate(&pipe, stream, call);
    if (status) return status;
    bool reads = written == OS_STANDARD_OUTPUT;
    os_socket input, output;
    int error = rouse_os_standard_open(&output, written);
    if (!error && reads && (error = rouse_os_standard_open(&input, OS_STANDARD_INPUT)))
        rouse_os_socket_close(&output, false);
    if (error) {
        free(pipe);
        return rouse_fail_os(error, "%s", call);
    }
    rouse_copy_text(pipe->name, sizeof pipe->name, reads ? "stdin and stdout" : "stderr");
    pipe->ends_standard = written;
    *stream = rouse_pipe_stream_init(pipe, reads ? &input : NULL, &output);
    return 0;
}

int rouse_stdio_open(rouse_stream **stream) {
    return open_standard(stream, "rouse_stdio_open", OS_STANDARD_OUTPUT);
}

int rouse_stderr_open(rouse_stream **stream) {
    return open_standard(stream, "rouse_stderr_open", OS_STANDARD_ERROR);
}

static int inspect(os_socket *handle, intptr_t native, unsigned uses) {
    const char *wrong = rouse_os_pipe_inspect(handle, native, uses);
    if (!wrong) return 0;
    return rouse_fail(ROUSE_EINVAL, "rouse_pipe_adopt: handle %lld %s", (long long)native, wrong);
}

int rouse_pipe_adopt(rouse_stream **stream, intptr_t input, intptr_t output) {
    static const char call[] = "rouse_pipe_adopt";
    rouse_pipe_stream *pipe;
    int status = allocate(&pipe, stream, call);
    if (status) return status;
    os_socket handles[2];
    os_socket *reading = input == ROUSE_NO_HANDLE ? NULL : &handles[0];
    os_socket *writing = output == ROUSE_NO_HANDLE ? NULL : &handles[output != input];
    if (!reading && !writing)
        status = rouse_fail(ROUSE_EINVAL, "%s: there is neither an input nor an output", call);
    if (reading)
        status = inspect(reading, input, writing == reading ? OS_READS | OS_WRITES : OS_READS);
    if (!status && writing && writing != reading) status = inspect(writing, output, OS_WRITES);
    if (status) {
        free(pipe);
        return status;
    }
    if (reading) rouse_os_pipe_adopt(reading);
    if (writing && writing != reading) rouse_os_pipe_adopt(writing);
    snprintf(pipe->name, sizeof pipe->name, "handle %lld", (long long)(reading ? input : output));
    *stream = rouse_pipe_stream_init(pipe, reading, writing);
    return 0;
}
