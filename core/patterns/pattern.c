#include "core/patterns/pattern.h"

#include <stdio.h>

int rouse_pattern_begin(const char *call) {
    if (!rouse_thread_count()) return rouse_fail_outside(call);
    /* Asking does not mark the work as cut short, so the checkpoint is there to do that. */
    return rouse_is_cancelled() ? rouse_checkpoint() : 0;
}

int rouse_pattern_check_array(const char *call, const void *items, size_t count, size_t size,
                              size_t least) {
    if (count && !items) return rouse_fail_null(call, "the array");
    if (size < least || size % sizeof(void *))
        return rouse_fail(ROUSE_EINVAL, "%s: %zu is not the size of its struct", call, size);
    if (count > (size_t)PTRDIFF_MAX / size)
        return rouse_fail(ROUSE_EINVAL, "%s: the size of %zu items overflows", call, count);
    return 0;
}

int rouse_pattern_check_time(const char *call, const char *field, rouse_duration time) {
    return time < 0 ? rouse_fail(ROUSE_EINVAL, "%s: %s is negative", call, field) : 0;
}

int rouse_pattern_check_task(const char *call, const char *kind, size_t index, bool has_code,
                             size_t thread) {
    if (!has_code) return rouse_fail(ROUSE_EINVAL, "%s: %s %zu has no fn", call, kind, index);
    size_t threads = rouse_thread_count();
    if (threads && thread >= threads && thread != ROUSE_ANY_THREAD && thread != ROUSE_FIRST_THREAD)
        return rouse_fail(ROUSE_EINVAL, "%s: %s %zu asks for thread %zu, but the last is %zu", call,
                          kind, index, thread, threads - 1);
    return 0;
}

int rouse_pattern_judge(int status) {
    if (status != ROUSE_ECANCELED || rouse_is_cancelled()) return status;
    return rouse_fail(ROUSE_EMISUSE, "it returned ROUSE_ECANCELED, but was not cancelled");
}

rouse_label rouse_pattern_label(const char *kind, const char *name, size_t index) {
    rouse_label label;
    char cut_name[ROUSE_NAME_SIZE];
    rouse_copy_text(cut_name, sizeof cut_name, name);
    if (*cut_name)
        snprintf(label.text, sizeof label.text, "%s \"%s\"", kind, cut_name);
    else
        snprintf(label.text, sizeof label.text, "%s %zu", kind, index);
    return label;
}

rouse_reason rouse_pattern_reason(int status, const char *detail) {
    rouse_reason reason;
    if (*detail)
        rouse_copy_text(reason.text, sizeof reason.text, detail);
    else
        snprintf(reason.text, sizeof reason.text, "status %d", status);
    return reason;
}
