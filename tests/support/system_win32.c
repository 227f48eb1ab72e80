#include "internal.h"

#include <signal.h>

void test_system_prepare_child(void) {
    /* A crash must end the process, not wait for someone to close a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
}

static void ignore_events(uv_poll_t *poll, int status, int events) {
    (void)poll, (void)status, (void)events;
}

/* libuv makes two events when it first closes a poll that is pending. Timing decides when that is,
   so it could come in a case's last go and pass for a leak. */
static void close_a_pending_poll(void) {
    uv_loop_t loop;
    uv_poll_t poll;
    test_socket listener = test_socket_listen();
    REQUIRE(uv_loop_init(&loop) == 0);
    REQUIRE(uv_poll_init_socket(&loop, &poll, (SOCKET)listener.handle) == 0);
    REQUIRE(uv_poll_start(&poll, UV_READABLE, ignore_events) == 0);
    uv_close((uv_handle_t *)&poll, NULL);
    REQUIRE(uv_run(&loop, UV_RUN_DEFAULT) == 0 && uv_loop_close(&loop) == 0);
    test_socket_close(&listener);
}

static void CALLBACK ignore_signal(void *arg, BOOLEAN timed_out) {
    (void)arg, (void)timed_out;
}

/* The thread that serves registered waits, as for a socket that has changed threads, comes and goes
   with handles of its own. One wait that never ends keeps it. */
static void keep_the_wait_thread(void) {
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL), wait;
    REQUIRE(event && RegisterWaitForSingleObject(&wait, event, ignore_signal, NULL, INFINITE,
                                                 WT_EXECUTEINWAITTHREAD));
}

static int succeed(void *arg) {
    (void)arg;
    return 0;
}

void test_system_warm_up(void) {
    close_a_pending_poll();
    keep_the_wait_thread();
    /* MinGW allocates each thread-local at its first use. */
    REQUIRE_OK(rouse_run(succeed, NULL, NULL));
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
