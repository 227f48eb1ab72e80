#include "platform/file.h"

#include <io.h>
#include <windows.h>

bool rouse_os_file_inspect(int descriptor, uintptr_t *handle, uint64_t *size) {
    HANDLE file = descriptor < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(descriptor);
    LARGE_INTEGER length;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileSizeEx(file, &length)) return false;
    *handle = (uintptr_t)file;
    *size = (uint64_t)length.QuadPart;
    char nothing;
    size_t count;
    return rouse_os_file_read(&(os_file_place){*handle, 0}, &nothing, 0, &count) !=
           ERROR_ACCESS_DENIED;
}

/* The C runtime's handles are synchronous, so the OVERLAPPED only names the place. */
int rouse_os_file_read(const os_file_place *place, void *buffer, size_t capacity, size_t *count) {
    OVERLAPPED at = {.Offset = (DWORD)place->offset, .OffsetHigh = (DWORD)(place->offset >> 32)};
    DWORD size = 0;
    DWORD error =
        ReadFile((HANDLE)place->handle, buffer, (DWORD)capacity, &size, &at) ? 0 : GetLastError();
    *count = size;
    return error == ERROR_HANDLE_EOF ? 0 : (int)error;
}
