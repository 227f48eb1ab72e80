#include "internal.h"

#include <signal.h>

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

/* Wine's GetProcessHandleCount gives 0, and asking Wine 8 for its list of all handles crashes its
   server if some process has none just then. But a new handle gets the lowest free value, so this
   tries each value until it is well past the last one in use. */
static size_t count_handles_by_trial(void) {
    enum { HANDLE_STEP = 4, LONGEST_GAP = 32 };
    size_t count = 0;
    for (uintptr_t value = HANDLE_STEP, gap = 0; gap < LONGEST_GAP; value += HANDLE_STEP) {
        DWORD flags;
        bool is_open = GetHandleInformation((HANDLE)value, &flags);
        count += is_open;
        gap = is_open ? 0 : gap + 1;
    }
    return count;
}

size_t test_open_handles(void) {
    DWORD count = 0;
    REQUIRE(GetProcessHandleCount(GetCurrentProcess(), &count));
    return count ? count : count_handles_by_trial();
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
