/* Without this, a 32-bit system cannot name a place beyond 2 GiB. */
#define _FILE_OFFSET_BITS 64 // NOLINT(bugprone-reserved-identifier)

#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool rouse_os_file_inspect(int descriptor, uintptr_t *handle, uint64_t *size) {
    struct stat facts;
    if (fstat(descriptor, &facts) || !S_ISREG(facts.st_mode)) return false;
    *handle = (uintptr_t)descriptor;
    *size = (uint64_t)facts.st_size;
    return (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_WRONLY;
}

int rouse_os_file_read(const os_file_place *place, void *buffer, size_t capacity, size_t *count) {
    ssize_t result;
    do
        result = pread((int)place->handle, buffer, capacity, (off_t)place->offset);
    while (result < 0 && errno == EINTR);
    *count = result < 0 ? 0 : (size_t)result;
    return result < 0 ? errno : 0;
}
