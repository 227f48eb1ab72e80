#include "core/base/detail.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/caller.h"
#include "platform/compiler.h"
#include "platform/error.h"

static char *detail_buffer(void) {
    static ROUSE_THREAD_LOCAL char thread_detail[ROUSE_DETAIL_SIZE];
    char *task_detail = rouse_caller_find().detail;
    return task_detail ? task_detail : thread_detail;
}

const char *rouse_error_detail(void) {
    return detail_buffer();
}

void rouse_detail_clear(void) {
    *detail_buffer() = '\0';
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
    rouse_copy_text(detail_buffer(), ROUSE_DETAIL_SIZE, text);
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
