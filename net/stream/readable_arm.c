/* Here because core/ knows no streams. */
#include "core/sync/select.h"
#include "net/stream/stream.h"

static int wait_readable(void *stream) {
    return rouse_wait_readable(stream);
}

static int hold(void *stream) {
    return rouse_handle_hold(&((rouse_stream *)stream)->handle, "rouse_select");
}

static void release(void *stream) {
    rouse_handle_let_go(&((rouse_stream *)stream)->handle);
}

rouse_arm rouse_arm_readable(rouse_stream *stream) {
    static const rouse_arm_keeper keeper = {hold, release};
    return rouse_arm_wait_on(wait_readable, stream, stream ? &keeper : NULL);
}
