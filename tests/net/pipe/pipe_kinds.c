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
#endif
