#include "core/scope/scope_pool.h"

#include <stdlib.h>

size_t rouse_scope_pool_trim(rouse_scheduler *scheduler, size_t keep, size_t most) {
    size_t freed = 0;
    rouse_scope **link = &scheduler->spare_scopes;
    for (size_t place = 0; *link && freed < most; place++) {
        rouse_scope *scope = *link;
        /* A cancel from another thread may have crossed with the close, and be in the mail. */
        if (place < keep || atomic_load(&scope->holds) || atomic_load(&scope->request.bits)) {
            link = &scope->parent;
            continue;
        }
        *link = scope->parent;
        free(scope);
        freed++;
    }
    scheduler->spare_scope_count -= freed;
    return freed;
}
