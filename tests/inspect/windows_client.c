/* Windows programs to inspect. Each prints its process id, which under Wine is not the one that the
 * host knows.
 *
 *     windows_client HOST PORT rest|spin|suspended    connects, and then does that
 *     windows_client parent 'HOST PORT BEHAVIOUR'...  starts one child for each, in turn */
#include <stdio.h>
#include <string.h>
#include <winsock2.h>
#include <ws2tcpip.h>

static void say_id(const char *behaviour) {
    (void)printf("%s %lu\n", behaviour, GetCurrentProcessId());
    (void)fflush(stdout);
}

/* The job ends the children with this process. */
static int run_children(const char *program, char **children) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (!SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) ||
        !AssignProcessToJobObject(job, GetCurrentProcess()))
        return 1;
    say_id("parent");
    for (; *children; children++) {
        char command[1024];
        (void)snprintf(command, sizeof command, "\"%s\" %s", program, *children);
        STARTUPINFOA startup = {.cb = sizeof startup};
        PROCESS_INFORMATION child;
        if (!CreateProcessA(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child))
            return 1;
    }
    Sleep(INFINITE);
    return 0;
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "parent") == 0)
        return run_children(arguments[0], arguments + 2);
    WSADATA winsock;
    struct addrinfo *address = NULL;
    if (count != 4 || WSAStartup(MAKEWORD(2, 2), &winsock) ||
        getaddrinfo(arguments[1], arguments[2], NULL, &address))
        return 1;
    const char *behaviour = arguments[3];
    SOCKET peer = socket(address->ai_family, SOCK_STREAM, 0);
    if (connect(peer, address->ai_addr, (int)address->ai_addrlen)) return 1;
    char byte;
    if (recv(peer, &byte, 1, 0) != 1) return 1;
    say_id(behaviour);
    if (strcmp(behaviour, "suspended") == 0) (void)SuspendThread(GetCurrentThread());
    while (recv(peer, &byte, 1, 0) > 0 || strcmp(behaviour, "spin") == 0) {
    }
    Sleep(INFINITE);
    return 0;
}
