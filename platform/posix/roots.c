#include "platform/roots.h"

#include "rouse/status.h"

int rouse_os_visit_roots(os_root_visitor visit, void *arg) {
    (void)visit;
    (void)arg;
    return ROUSE_ENOTSUP;
}
