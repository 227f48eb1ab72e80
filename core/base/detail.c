#include "core/base/detail.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/caller.h"
#include "platform/compiler.h"
#include "platform/error.h"
#include "platform/thread.h"

/* Outside a task, the last failure found no memory for its words. */
static ROUSE_THREAD_LOCAL bool detail_was_lost;

static char *detail_buffer(bool create) {
    char *task_detail = rouse_caller_find().detail;
    return task_detail ? task_detail : rouse_os_thread_text(create);
}

const char *rouse_error_detail(void) {
    const char *detail = detail_buffer(false);
    if (detail) return detail;
    return detail_was_lost ? "rouse: out of memory, even for the detail of a failure" : "";
}

void rouse_detail_clear(void) {
    char *detail = detail_buffer(false);
    if (detail)
        *detail = '\0';
    else
        detail_was_lost = false;
}

void rouse_copy_text(char *buffer, size_t size, const char *text) {
    size_t length = 0;
    while (text && length < size - 1 && text[length])
        length++;
    while (length && ((unsigned char)text[length] & 0xC0) == 0x80)
        length--;
    if (length) memmove(buffer, text, length);
    buffer[length] = '\0';
}

int rouse_fail(int status, const char *format, ...) {
    if (!status || status == ROUSE_ECANCELED) return status;
    /* One byte more than is kept shows whether the cut splits a character. */
    char text[ROUSE_DETAIL_SIZE + 1] = "";
    va_list arguments;
    va_start(arguments, format);
    if (format) vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char *detail = detail_buffer(true);
    if (detail)
        rouse_copy_text(detail, ROUSE_DETAIL_SIZE, text);
    else
        detail_was_lost = true;
    return status;
}

int rouse_fail_os(int error, const char *format, ...) {
    int status = rouse_os_status(error);
    if (!status || status == ROUSE_ECANCELED) return status;
    char what[ROUSE_DETAIL_SIZE], reason[ROUSE_DETAIL_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    if (error > 0) rouse_os_describe(error, reason, sizeof reason);
    return rouse_fail(status, "%s: %s", what, error > 0 ? reason : rouse_strerror(status));
}
