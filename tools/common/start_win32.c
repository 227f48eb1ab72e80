#include "common/start.h"
#include "common/text.h"

#include <winsock2.h>

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdio.h>
#include <stdlib.h>

static UINT console_code_page;

static void restore_console(void) {
    (void)fflush(NULL);
    (void)SetConsoleOutputCP(console_code_page);
}

/* All output is UTF-8. The code page belongs to the console, which outlives the program. */
static void make_console_utf8(void) {
    console_code_page = GetConsoleOutputCP();
    if (console_code_page != CP_UTF8 && SetConsoleOutputCP(CP_UTF8)) (void)atexit(restore_console);
}

char **tool_start(char **arguments) {
    make_console_utf8();
    WSADATA winsock;
    (void)WSAStartup(MAKEWORD(2, 2), &winsock);
    (void)_setmode(_fileno(stdout), _O_BINARY);
    int count = 0;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    if (!wide) return arguments;
    char **utf8 = allocate((size_t)count + 1, sizeof *utf8);
    for (int index = 0; index < count; index++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[index], -1, NULL, 0, NULL, NULL);
        utf8[index] = allocate((size_t)size, 1);
        (void)WideCharToMultiByte(CP_UTF8, 0, wide[index], -1, utf8[index], size, NULL, NULL);
    }
    (void)LocalFree(wide);
    return utf8;
}
