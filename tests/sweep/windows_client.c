/* A client of the server in support.py, on plain Winsock: PORT TIMEOUT_MS correct|faulty
   The faulty one has no timeout, and takes a value that was cut short for a whole one. */
#include <winsock2.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    WSADATA winsock;
    if (count != 4 || WSAStartup(MAKEWORD(2, 2), &winsock) != 0) return 2;
    bool is_faulty = strcmp(arguments[3], "faulty") == 0;
    DWORD timeout_ms = is_faulty ? 0 : strtoul(arguments[2], NULL, 10);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((u_short)strtoul(arguments[1], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    SOCKET server = socket(AF_INET, SOCK_STREAM, 0);
    if (setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, (const char *)&timeout_ms, sizeof timeout_ms) ||
        connect(server, (struct sockaddr *)&address, sizeof address) ||
        send(server, "get b\n", 6, 0) != 6)
        return 1;
    char reply[sizeof "6\nbanana"] = "";
    int size = 0;
    for (int got = 1; got > 0 && size < (int)sizeof reply - 1; size += got) {
        got = recv(server, reply + size, (int)sizeof reply - 1 - size, 0);
        if (got < 0) return 1;
    }
    if (size < (is_faulty ? 2 : (int)sizeof reply - 1)) return 1;
    return puts(reply + 2) < 0;
}
