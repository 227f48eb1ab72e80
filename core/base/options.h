/* Public structs that grow at their end, and in which zero means the default. */
#ifndef ROUSE_CORE_BASE_OPTIONS_H
#define ROUSE_CORE_BASE_OPTIONS_H

#include <stddef.h>

/* Fills all `size` bytes of `complete` from a caller's struct, which may be NULL, older or newer.
   A field that is set but unknown here gives ROUSE_EINVAL, with `call` in the detail. */
int rouse_options_copy(const char *call, void *complete, size_t size, const void *given,
                       size_t given_size);

#endif
