#include "internal.h"

#include <signal.h>
#include <winternl.h>

void test_system_prepare_child(void) {
    /* A crash must end the process, not wait for someone to close a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
}

/* libuv keeps a process's children in a job object, so they end with it. */
void test_system_end_process(uv_process_t *process) {
    if (uv_is_active((uv_handle_t *)process)) uv_process_kill(process, SIGKILL);
}

void test_set_environment(const char *name, const char *value) {
    REQUIRE(_putenv_s(name, value ? value : "") == 0);
}

/* Wine's GetProcessHandleCount gives 0, but Wine does list the handles of all its processes. */
static size_t count_listed_handles(void) {
    enum { SYSTEM_HANDLE_LIST = 16, LIST_BYTES = 16 << 20 };
    struct {
        ULONG count;
        struct {
            ULONG process_id;
            BYTE type, flags;
            USHORT handle;
            void *object;
            ACCESS_MASK access;
        } entries[];
    } *list = VirtualAlloc(NULL, LIST_BYTES, MEM_COMMIT, PAGE_READWRITE);
    REQUIRE(list);
    REQUIRE(NtQuerySystemInformation((SYSTEM_INFORMATION_CLASS)SYSTEM_HANDLE_LIST, list, LIST_BYTES,
                                     NULL) == 0);
    size_t count = 0;
    DWORD self = GetCurrentProcessId();
    for (ULONG i = 0; i < list->count; i++)
        count += list->entries[i].process_id == self;
    VirtualFree(list, 0, MEM_RELEASE);
    return count;
}

size_t test_open_handles(void) {
    DWORD count = 0;
    REQUIRE(GetProcessHandleCount(GetCurrentProcess(), &count));
    return count ? count : count_listed_handles();
}

uint64_t test_mapped_bytes(void) {
    uint64_t total = 0;
    MEMORY_BASIC_INFORMATION region;
    for (const char *address = NULL; VirtualQuery(address, &region, sizeof region);
         address = (const char *)region.BaseAddress + region.RegionSize)
        if (region.State != MEM_FREE) total += region.RegionSize;
    return total;
}

void test_exhaust_descriptors(bool exhausted) {
    (void)exhausted;
    test_skip("Windows has no limit on sockets that a process can lower");
}
