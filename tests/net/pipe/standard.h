/* What the cases of standard streams share. */
#ifndef TEST_STANDARD_H
#define TEST_STANDARD_H

#include "system.h"

#ifdef _WIN32
#include <io.h>
#else
#include <fcntl.h>
#endif

static inline void test_expect_read_to_time_out(rouse_stream *stream) {
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    rouse_scope_set_deadline(scope, rouse_after(TEST_SOON));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
}

#endif
