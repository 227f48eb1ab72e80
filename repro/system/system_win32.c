#include "system/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { JOB_PROCESS_LIMIT = 256 };

static LONG WINAPI exit_with_exception_code(EXCEPTION_POINTERS *exception) {
    (void)TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

void system_start_subject(void) {
    (void)SetUnhandledExceptionFilter(exit_with_exception_code);
}

void system_crash(void) {
    RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
}

static bool is_wine(void) {
    return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != NULL;
}

const char *system_platform(void) {
    return is_wine() ? "wine" : "windows";
}

bool system_blurs_resets(void) {
    return is_wine();
}

/* A console counts only if it understands the escape codes that colour and progress use. */
bool system_is_terminal(int descriptor) {
    enum { VIRTUAL_TERMINAL_PROCESSING = 4 };
    HANDLE console = GetStdHandle(descriptor == 1 ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
    DWORD mode = 0;
    return !is_wine() && GetConsoleMode(console, &mode) &&
           SetConsoleMode(console, mode | VIRTUAL_TERMINAL_PROCESSING);
}

void system_quote(struct text *command, const char *argument) {
    if (*argument && !strpbrk(argument, " \t\"&|<>^(){}*?;,'$`")) {
        text_add(command, argument);
        return;
    }
    text_add(command, "\"");
    while (*argument) {
        size_t backslashes = strspn(argument, "\\");
        text_append(command, argument, backslashes);
        if (argument[backslashes] == '"' || !argument[backslashes])
            text_append(command, argument, backslashes); /* doubled only before a quote */
        argument += backslashes;
        if (*argument == '"') text_add(command, "\""); /* keeps cmd.exe inside the quotes too */
        if (*argument) text_append(command, argument++, 1);
    }
    text_add(command, "\"");
}

bool system_same_variable(const char *one, const char *other) {
    return _strnicmp(one, other, strcspn(one, "=") + 1) == 0;
}

const char *system_crash_name(int64_t exit_status, int signal_number) {
    (void)signal_number;
    if ((DWORD)exit_status == EXCEPTION_ACCESS_VIOLATION) return "an access violation";
    return (DWORD)exit_status >> 28 == 0xC ? "an unhandled exception" : NULL;
}

unsigned system_spawn_flags(void) {
    return 0;
}

static HANDLE job_around(HANDLE process) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (!job) return NULL;
    (void)SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    (void)AssignProcessToJobObject(job, process);
    return job;
}

void system_tree_open(struct process_tree *tree, const uv_process_t *root) {
    *tree = (struct process_tree){root->pid, job_around(root->process_handle)};
}

static int64_t thread_cpu_ms(HANDLE thread) {
    FILETIME times[4] = {0}; /* creation, exit, kernel, user */
    (void)GetThreadTimes(thread, &times[0], &times[1], &times[2], &times[3]);
    int64_t high = (int64_t)times[2].dwHighDateTime + times[3].dwHighDateTime;
    return ((high << 32) + times[2].dwLowDateTime + times[3].dwLowDateTime) / 10000;
}

typedef LONG(NTAPI *next_thread_fn)(HANDLE process, HANDLE thread, ACCESS_MASK access,
                                    ULONG attributes, ULONG flags, HANDLE *next);

static int64_t process_cpu_ms(DWORD id, next_thread_fn next_thread) {
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION, FALSE, id);
    if (!process) return 0;
    int64_t cpu_ms = 0;
    HANDLE thread = NULL;
    for (HANDLE next = NULL;
         next_thread(process, thread, THREAD_QUERY_INFORMATION, 0, 0, &next) == 0; thread = next) {
        if (thread) (void)CloseHandle(thread);
        cpu_ms += thread_cpu_ms(next);
    }
    if (thread) (void)CloseHandle(thread);
    (void)CloseHandle(process);
    return cpu_ms;
}

/* Summed by thread, since Wine keeps no times for a job or for another process. A snapshot would
   list the threads of the whole system, which is too slow to do ten times a second. */
struct usage system_tree_usage(const struct process_tree *tree) {
    struct {
        DWORD assigned_count;
        DWORD count;
        ULONG_PTR ids[JOB_PROCESS_LIMIT];
    } members = {0};
    FARPROC found = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "NtGetNextThread");
    next_thread_fn next_thread = (next_thread_fn)(void (*)(void))found;
    if (!next_thread) return (struct usage){-1, -1};
    (void)QueryInformationJobObject(tree->job, JobObjectBasicProcessIdList, &members,
                                    sizeof members, NULL);
    struct usage usage = {process_cpu_ms((DWORD)tree->root, next_thread), -1};
    for (DWORD index = 0; index < members.count; index++)
        if (members.ids[index] != (DWORD)tree->root)
            usage.cpu_ms += process_cpu_ms((DWORD)members.ids[index], next_thread);
    return usage;
}

bool system_tree_holds(const struct process_tree *tree, int64_t socket_id) {
    (void)tree;
    (void)socket_id;
    return true;
}

void system_tree_kill(struct process_tree *tree) {
    if (tree->job) (void)TerminateJobObject(tree->job, 1);
}

void system_tree_close(struct process_tree *tree) {
    if (tree->job) (void)CloseHandle(tree->job);
}

/* A child can start its own before it has joined its tree's job. This outer job holds them all,
   and its handle closes when the harness ends, however it ends. */
void system_adopt_strays(struct strays *strays) {
    *strays = (struct strays){0};
    (void)job_around(GetCurrentProcess());
}

void system_kill_strays(struct strays *strays) {
    (void)strays;
}
