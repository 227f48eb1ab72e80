#include "core/base/options.h"

#include <string.h>

#include "rouse/status.h"

int rouse_options_copy(const char *call, void *complete, size_t size, const void *given,
                       size_t given_size) {
    memset(complete, 0, size);
    if (!given) return 0;
    if (given_size % sizeof(size_t))
        return rouse_fail(ROUSE_EINVAL, "%s: a struct size of %zu ends inside a field", call,
                          given_size);
    for (size_t index = size; index < given_size; index++)
        if (((const char *)given)[index])
            return rouse_fail(ROUSE_EINVAL, "%s: a field is set that this rouse does not have",
                              call);
    memcpy(complete, given, given_size < size ? given_size : size);
    return 0;
}
