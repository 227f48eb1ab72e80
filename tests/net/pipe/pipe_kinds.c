/* Every STREAM_CASE runs over these too. */
#include "harness.h"

STREAM_KIND(local) {
    *pair = test_local_pair();
}

STREAM_KIND(pipes) {
    *pair = test_pipe_pair();
}

/* The plain pipes above block, so on Windows they take another way through the library. */
#ifdef _WIN32
STREAM_KIND(overlapped) {
    *pair = test_overlapped_pipe_pair();
}
#else
STREAM_KIND(stdio_pipes) {
    *pair = test_stdio_pipe_pair();
}

STREAM_KIND(stdio_socket) {
    *pair = test_stdio_socket_pair();
}
#endif
