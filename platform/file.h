/* Regular files, as the source of a write. */
#ifndef ROUSE_PLATFORM_FILE_H
#define ROUSE_PLATFORM_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A place in an open file. */
typedef struct os_file_place {
    uintptr_t handle;
    uint64_t offset;
} os_file_place;

/* Finds the handle and the size of the C runtime's `descriptor`. False if that is not a regular
   file which is open for reading. */
bool rouse_os_file_inspect(int descriptor, uintptr_t *handle, uint64_t *size);

/* Reads up to `capacity` bytes, and none at the file's end. It returns a platform error. */
int rouse_os_file_read(const os_file_place *place, void *buffer, size_t capacity, size_t *count);

#endif
