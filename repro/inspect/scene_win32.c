/* A scene on Windows, which tells the state of each connection and the process that made it. Its
 * counters for a connection work only once an administrator has turned them on, and an inspection
 * changes nothing. */
#include "inspect/scene.h"

#include "base/clock.h"
#include "settings.h"
#include "system/system.h"

#include <iphlpapi.h>
#include <stdlib.h>
#include <string.h>
#include <tlhelp32.h>
#include <winternl.h>

static int64_t milliseconds(FILETIME time) {
    return (((int64_t)time.dwHighDateTime << 32) + time.dwLowDateTime) / 10000;
}

/* A process that cannot be opened counts as the newest, so that it stays its parent's child. */
static int64_t start_ms(DWORD id) {
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id);
    FILETIME times[4]; /* creation, exit, kernel, user */
    bool known = process && GetProcessTimes(process, &times[0], &times[1], &times[2], &times[3]);
    if (process) (void)CloseHandle(process);
    return known ? milliseconds(times[0]) : INT64_MAX;
}

static void add_processes(struct scene *scene, HANDLE snapshot) {
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32FirstW(snapshot, &entry); more;
         more = Process32NextW(snapshot, &entry)) {
        if (!entry.th32ProcessID || entry.th32ProcessID == GetCurrentProcessId()) continue;
        struct process process = {.id = (int)entry.th32ProcessID,
                                  .parent = (int)entry.th32ParentProcessID,
                                  .started_ms = start_ms(entry.th32ProcessID),
                                  .effort = {0, 0, -1, -1, -1, -1, -1}};
        (void)WideCharToMultiByte(CP_UTF8, 0, entry.szExeFile, -1, process.name,
                                  sizeof process.name - 1, NULL, NULL);
        scene->processes = make_room(scene->processes, scene->process_count, sizeof process);
        scene->processes[scene->process_count++] = process;
    }
}

static bool is_suspended(HANDLE thread) {
    enum { THREAD_SUSPEND_COUNT = 35 }; /* since Windows 8.1 */
    typedef NTSTATUS(NTAPI * query_fn)(HANDLE, int, void *, ULONG, ULONG *);
    query_fn query = (query_fn)(void (*)(void))GetProcAddress(GetModuleHandleW(L"ntdll.dll"),
                                                              "NtQueryInformationThread");
    ULONG count = 0;
    return query && query(thread, THREAD_SUSPEND_COUNT, &count, sizeof count, NULL) == 0 && count;
}

/* Returns whether the thread is known to be suspended. The time is summed by thread, since Wine
   keeps none for another process as a whole. */
static bool add_thread(struct scene *scene, struct process *process, DWORD id) {
    HANDLE thread = OpenThread(THREAD_QUERY_INFORMATION, FALSE, id);
    if (!thread) {
        if (GetLastError() == ERROR_ACCESS_DENIED)
            scene_note_unseen(scene, "Whether another user's process is suspended or uses the CPU: "
                                     "that takes SeDebugPrivilege, as an administrator has.");
        return false;
    }
    FILETIME times[4] = {0}; /* creation, exit, kernel, user */
    (void)GetThreadTimes(thread, &times[0], &times[1], &times[2], &times[3]);
    process->effort.kernel_ms += milliseconds(times[2]);
    process->effort.cpu_ms += milliseconds(times[2]) + milliseconds(times[3]);
    bool suspended = is_suspended(thread);
    (void)CloseHandle(thread);
    return suspended;
}

static void add_threads(struct scene *scene, HANDLE snapshot) {
    bool *has_thread = allocate(scene->process_count, sizeof *has_thread);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (BOOL more = Thread32First(snapshot, &entry); more; more = Thread32Next(snapshot, &entry)) {
        struct process *process = scene_process(scene, (int)entry.th32OwnerProcessID);
        if (!process || !process->involved) continue;
        bool *seen = &has_thread[process - scene->processes];
        bool all_so_far = !*seen || process->state == PROCESS_STOPPED;
        bool suspended = add_thread(scene, process, entry.th32ThreadID);
        process->state = suspended && all_so_far ? PROCESS_STOPPED : PROCESS_LIVE;
        *seen = true;
    }
    free(has_thread);
}

static void add_row(struct scene *scene, struct endpoint local, struct endpoint remote, DWORD state,
                    DWORD owner) {
    static const enum tcp_state states[] = {
        [MIB_TCP_STATE_LISTEN] = STATE_LISTEN,         [MIB_TCP_STATE_SYN_SENT] = STATE_SYN_SENT,
        [MIB_TCP_STATE_SYN_RCVD] = STATE_SYN_RECEIVED, [MIB_TCP_STATE_ESTAB] = STATE_ESTABLISHED,
        [MIB_TCP_STATE_FIN_WAIT1] = STATE_FIN_WAIT_1,  [MIB_TCP_STATE_FIN_WAIT2] = STATE_FIN_WAIT_2,
        [MIB_TCP_STATE_CLOSE_WAIT] = STATE_CLOSE_WAIT, [MIB_TCP_STATE_CLOSING] = STATE_CLOSING,
        [MIB_TCP_STATE_LAST_ACK] = STATE_LAST_ACK};
    if (state < MIB_TCP_STATE_LISTEN || state >= COUNT_OF(states)) return;
    uint64_t object = scene->socket_count + 1;
    scene_add_socket(scene, (struct tcp_socket){.object = object,
                                                .local = local,
                                                .remote = remote,
                                                .state = states[state],
                                                .unread = -1,
                                                .unsent = -1,
                                                .since_data_in_ms = -1,
                                                .since_data_out_ms = -1});
    struct process *process = scene_process(scene, (int)owner);
    if (process)
        scene_add_holder(scene,
                         (struct holder){.object = object, .process = process, .descriptor = -1});
}

static void *read_table(ULONG family) {
    DWORD size = 1 << 16;
    for (int attempt = 0; attempt < 4; attempt++) {
        size *= 2; /* the table may grow between the calls */
        void *table = allocate(1, size);
        if (GetExtendedTcpTable(table, &size, FALSE, family, TCP_TABLE_OWNER_PID_ALL, 0) ==
            NO_ERROR)
            return table;
        free(table);
    }
    return NULL;
}

static bool add_sockets(struct scene *scene) {
    MIB_TCPTABLE_OWNER_PID *ipv4 = read_table(AF_INET);
    if (!ipv4) return complain("cannot read the system's table of TCP connections");
    const MIB_TCPROW_OWNER_PID *row = ipv4->table;
    for (DWORD index = 0; index < ipv4->dwNumEntries; index++, row++)
        add_row(scene, endpoint_of(&row->dwLocalAddr, 4, ntohs((u_short)row->dwLocalPort)),
                endpoint_of(&row->dwRemoteAddr, 4, ntohs((u_short)row->dwRemotePort)), row->dwState,
                row->dwOwningPid);
    free(ipv4);
    MIB_TCP6TABLE_OWNER_PID *ipv6 = read_table(AF_INET6);
    if (!ipv6) {
        scene_note_unseen(scene, "Connections over IPv6: their table cannot be read.");
        return true;
    }
    const MIB_TCP6ROW_OWNER_PID *row6 = ipv6->table;
    for (DWORD index = 0; index < ipv6->dwNumEntries; index++, row6++)
        add_row(scene, endpoint_of(row6->ucLocalAddr, 16, ntohs((u_short)row6->dwLocalPort)),
                endpoint_of(row6->ucRemoteAddr, 16, ntohs((u_short)row6->dwRemotePort)),
                row6->dwState, row6->dwOwningPid);
    free(ipv6);
    return true;
}

bool scene_take(struct scene *scene, int root) {
    *scene = (struct scene){.at_ms = now_ms()};
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS | TH32CS_SNAPTHREAD, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return complain("cannot list the processes: %s",
                        uv_strerror(uv_translate_sys_error((int)GetLastError())));
    scene_note_unseen(scene, "The queues of a connection, whether bytes move on it, and how long "
                             "it has been quiet: Windows does not tell.");
    scene_note_unseen(scene, "Which thread waits on a connection, which other process holds it, "
                             "and pipes: Windows does not tell.");
    if (strcmp(system_platform(), "wine") == 0)
        scene_note_unseen(scene, "Connections over IPv6, and those that have yet to be used: Wine "
                                 "may not name their process.");
    add_processes(scene, snapshot);
    bool taken = scene_mark_tree(scene, root) ? add_sockets(scene)
                                              : complain("there is no process %d", root);
    if (taken) {
        scene_connect(scene);
        add_threads(scene, snapshot);
    }
    (void)CloseHandle(snapshot);
    return taken;
}
