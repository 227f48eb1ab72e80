/* Child processes, each in a job object that holds its descendants too. */
#include "platform/process.h"

#include <stdlib.h>

#include "platform/win32/handles/command.h"
#include "platform/win32/handles/handles.h"

/* What POSIX programs see of SIGKILL. */
#define KILLED_STATUS ((UINT)-9)

/* The handles that one child is to inherit, and no others: a list that names them. */
typedef struct {
    STARTUPINFOEXW startup;
    HANDLE copies[3];
    size_t count;
} inheritance;

static int copy_for_child(inheritance *self, intptr_t handle, HANDLE *copy) {
    if (handle == OS_NO_HANDLE) return 0;
    HANDLE own = GetCurrentProcess();
    if (!DuplicateHandle(own, (HANDLE)handle, own, copy, 0, TRUE, DUPLICATE_SAME_ACCESS))
        return (int)GetLastError();
    self->copies[self->count++] = *copy;
    return 0;
}

static int list_handles(inheritance *self) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    LPPROC_THREAD_ATTRIBUTE_LIST list = malloc(size);
    if (!list) return ROUSE_ENOMEM;
    if (!InitializeProcThreadAttributeList(list, 1, 0, &size)) {
        free(list);
        return ROUSE_ENOMEM;
    }
    self->startup.lpAttributeList = list;
    BOOL listed = UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                            self->copies, self->count * sizeof(HANDLE), NULL, NULL);
    return listed ? 0 : (int)GetLastError();
}

static int prepare_inheritance(inheritance *self, const os_process_plan *plan) {
    STARTUPINFOW *startup = &self->startup.StartupInfo;
    startup->cb = sizeof self->startup;
    startup->dwFlags = STARTF_USESTDHANDLES;
    int error = copy_for_child(self, plan->streams[OS_STANDARD_INPUT], &startup->hStdInput);
    if (!error)
        error = copy_for_child(self, plan->streams[OS_STANDARD_OUTPUT], &startup->hStdOutput);
    if (!error) error = copy_for_child(self, plan->streams[OS_STANDARD_ERROR], &startup->hStdError);
    return error || !self->count ? error : list_handles(self);
}

static void free_inheritance(inheritance *self) {
    if (self->startup.lpAttributeList) DeleteProcThreadAttributeList(self->startup.lpAttributeList);
    free(self->startup.lpAttributeList);
    for (size_t index = 0; index < self->count; index++)
        CloseHandle(self->copies[index]);
}

/* If this program dies, the close of its handle to the job takes the children with it. */
static int open_job(HANDLE *job) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    *job = CreateJobObjectW(NULL, NULL);
    BOOL is_ready = *job && SetInformationJobObject(*job, JobObjectExtendedLimitInformation,
                                                    &limits, sizeof limits);
    return is_ready ? 0 : (int)GetLastError();
}

static bool identify(intptr_t handle, BY_HANDLE_FILE_INFORMATION *file) {
    return GetFileType((HANDLE)handle) == FILE_TYPE_DISK &&
           GetFileInformationByHandle((HANDLE)handle, file);
}

/* Some network file systems give every file the index 0. */
bool rouse_os_is_same_file(intptr_t first, intptr_t second) {
    BY_HANDLE_FILE_INFORMATION one, other;
    return identify(first, &one) && identify(second, &other) &&
           (one.nFileIndexHigh || one.nFileIndexLow) &&
           one.dwVolumeSerialNumber == other.dwVolumeSerialNumber &&
           one.nFileIndexHigh == other.nFileIndexHigh && one.nFileIndexLow == other.nFileIndexLow;
}

static bool empty_files(const os_process_plan *plan) {
    for (os_standard which = OS_STANDARD_OUTPUT; which <= OS_STANDARD_ERROR; which++) {
        HANDLE file = (HANDLE)plan->streams[which];
        if (plan->must_empty[which] && GetFileType(file) == FILE_TYPE_DISK && !SetEndOfFile(file))
            return false;
    }
    return true;
}

/* It starts suspended, so that it cannot start another before it is in the job. */
static int create(os_process *process, const os_process_plan *plan, const windows_command *command,
                  inheritance *handles) {
    DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    if (!process->in_foreground) flags |= CREATE_NEW_PROCESS_GROUP;
    if (!GetConsoleCP()) flags |= CREATE_NO_WINDOW; /* else a console window would open for it */
    PROCESS_INFORMATION child;
    if (!CreateProcessW(command->program, command->line, NULL, NULL, handles->count > 0, flags,
                        command->environment, command->folder, &handles->startup.StartupInfo,
                        &child))
        return (int)GetLastError();
    bool runs = AssignProcessToJobObject((HANDLE)process->job, child.hProcess) &&
                empty_files(plan) && ResumeThread(child.hThread) != (DWORD)-1;
    int error = runs ? 0 : (int)GetLastError();
    CloseHandle(child.hThread);
    if (error) {
        TerminateProcess(child.hProcess, KILLED_STATUS);
        CloseHandle(child.hProcess);
    }
    process->id = child.dwProcessId;
    process->handle = (uintptr_t)child.hProcess;
    return error;
}

int rouse_os_process_start(os_process *process, const os_process_plan *plan, const char **culprit) {
    windows_command command;
    inheritance handles = {0};
    HANDLE job = NULL;
    int error = rouse_command_make(&command, plan, culprit);
    if (!error) error = prepare_inheritance(&handles, plan);
    if (!error) error = open_job(&job);
    *process = (os_process){.in_foreground = plan->in_foreground, .job = (uintptr_t)job};
    if (!error) error = create(process, plan, &command, &handles);
    if (error && job) CloseHandle(job);
    free_inheritance(&handles);
    rouse_command_free(&command);
    return error;
}

bool rouse_os_process_watch(const os_process *process, os_socket *watch) {
    HANDLE own = GetCurrentProcess(), copy = NULL;
    BOOL is_open = DuplicateHandle(own, (HANDLE)process->handle, own, &copy, SYNCHRONIZE, FALSE, 0);
    *watch = (os_socket){.handle = (uintptr_t)copy, .kind = OS_PROCESS};
    return is_open;
}

/* The exit code alone would not do: a program may exit with the value of STILL_ACTIVE. */
int rouse_os_process_exit_status(const os_process *process, int *exit_status) {
    if (WaitForSingleObject((HANDLE)process->handle, 0) == WAIT_TIMEOUT) return ROUSE_EAGAIN;
    DWORD code;
    if (!GetExitCodeProcess((HANDLE)process->handle, &code)) return (int)GetLastError();
    *exit_status = (int)code;
    return 0;
}

static bool shares_our_console(DWORD id) {
    enum { MOST_PROCESSES = 1024 };
    DWORD ids[MOST_PROCESSES];
    DWORD count = GetConsoleProcessList(ids, MOST_PROCESSES);
    for (DWORD index = 0; count <= MOST_PROCESSES && index < count; index++)
        if (ids[index] == id) return true;
    return false;
}

/* Sent to an id that heads no group on this console, the event can reach every process there. */
bool rouse_os_process_ask_to_end(const os_process *process) {
    return !process->in_foreground && shares_our_console((DWORD)process->id) &&
           GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, (DWORD)process->id);
}

void rouse_os_process_kill(const os_process *process) {
    TerminateJobObject((HANDLE)process->job, KILLED_STATUS);
}

void rouse_os_process_reap(os_process *process) {
    WaitForSingleObject((HANDLE)process->handle, INFINITE);
    CloseHandle((HANDLE)process->handle);
    CloseHandle((HANDLE)process->job);
}
