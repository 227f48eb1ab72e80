/* Here because core/ knows no streams. */
#include "rouse/select.h"
#include "rouse/stream.h"

static int wait_readable(void *stream) {
    return rouse_wait_readable(stream);
}

rouse_arm rouse_arm_readable(rouse_stream *stream) {
    return rouse_arm_wait(wait_readable, stream);
}
