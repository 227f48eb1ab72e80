#include "core/base/callout.h"

#include "core/base/caller.h"
#include "core/base/detail.h"

int rouse_call_out(const char *what, rouse_task_fn fn, void *arg) {
    rouse_caller caller = rouse_caller_find();
    char earlier[ROUSE_DETAIL_SIZE];
    rouse_copy_text(earlier, sizeof earlier, caller.detail);
    rouse_detail_clear();
    int status = fn(arg);
    if (rouse_caller_find().scope != caller.scope) rouse_caller_abort_on_return(what);
    if (!status || status == ROUSE_ECANCELED)
        rouse_copy_text(caller.detail, ROUSE_DETAIL_SIZE, earlier);
    return status;
}
