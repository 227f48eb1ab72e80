#include "platform/win32/handles/command.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "platform/win32/handles/handles.h"

/* Of a command line, a path and a variable alike, in UTF-16 units with the terminator. */
enum { LONGEST_TEXT = 32767 };

static char *repeat(char *end, char letter, size_t count) {
    return (char *)memset(end, letter, count) + count;
}

/* Every program splits its command line itself, nearly all by the rules of Microsoft's C library:
   backslashes are plain unless a quote follows them, and then they count in pairs. */
static char *put_argument(char *end, const char *argument) {
    bool is_quoted = !*argument || strpbrk(argument, " \t\n\v\"*?");
    if (is_quoted) *end++ = '"';
    size_t backslashes = 0;
    for (; *argument; argument++) {
        if (*argument == '"') end = repeat(end, '\\', backslashes + 1);
        backslashes = *argument == '\\' ? backslashes + 1 : 0;
        *end++ = *argument;
    }
    if (is_quoted) end = repeat(repeat(end, '\\', backslashes), '"', 1);
    *end++ = ' ';
    return end;
}

static char *put_variable(char *end, const char *variable) {
    size_t size = strlen(variable) + 1;
    return (char *)memcpy(end, variable, size) + size;
}

/* Writes each text by `put`, which may double it and add three bytes, and then two terminators. */
static int join(const char *const *texts, char *(*put)(char *end, const char *text),
                wchar_t **joined) {
    size_t room = 2;
    for (const char *const *text = texts; *text && room <= INT_MAX; text++)
        room += 2 * strlen(*text) + 3;
    if (room > INT_MAX) return ROUSE_ETOOBIG;
    char *narrow = calloc(1, room), *end = narrow;
    if (!narrow) return ROUSE_ENOMEM;
    for (; *texts; texts++)
        end = put(end, *texts);
    if (end > narrow) end[-1] = '\0';
    int error = rouse_widen(narrow, (int)(end - narrow) + 2, joined);
    free(narrow);
    return error;
}

typedef struct {
    wchar_t path[LONGEST_TEXT], wanted[LONGEST_TEXT];
} search_space;

static bool is_file(const wchar_t *path) {
    DWORD attributes = GetFileAttributesW(path);
    return attributes != INVALID_FILE_ATTRIBUTES && !(attributes & FILE_ATTRIBUTE_DIRECTORY);
}

/* Puts in `found` the full path of `name` and `suffix` in a folder, which may be empty. Making it
   full also drops the dots and spaces at its end, behind which ".bat" could hide. */
static bool try_place(search_space *space, const wchar_t *folder, size_t folder_length,
                      const wchar_t *name, const wchar_t *suffix, wchar_t *found) {
    if (folder_length + wcslen(name) + wcslen(suffix) + 2 > LONGEST_TEXT) return false;
    swprintf(space->wanted, LONGEST_TEXT, L"%.*ls%ls%ls%ls", (int)folder_length, folder,
             folder_length ? L"\\" : L"", name, suffix);
    DWORD length = GetFullPathNameW(space->wanted, LONGEST_TEXT, found, NULL);
    return length && length < LONGEST_TEXT && is_file(found);
}

/* Batch files are looked for too, so that "npm" is refused for what it is and not called missing.
   A name without an extension is never a program: beside npm.cmd lies a shell script "npm". */
static bool try_folder(search_space *space, const wchar_t *folder, size_t folder_length,
                       const wchar_t *name, wchar_t *found) {
    static const wchar_t *const suffixes[] = {L"", L".exe", L".com", L".bat", L".cmd"};
    const wchar_t *dot = wcsrchr(name, L'.');
    bool has_extension = dot && !wcspbrk(dot, L"\\/");
    for (size_t index = has_extension ? 0 : 1; index < ARRAYSIZE(suffixes); index++)
        if (try_place(space, folder, folder_length, name, suffixes[index], found)) return true;
    return false;
}

/* CreateProcess's own search would try the present folder first, where anyone may leave a file. */
static bool search(search_space *space, const wchar_t *name, const wchar_t *folder,
                   wchar_t *found) {
    if (wcspbrk(name, L"\\/:")) {
        bool is_relative = !wcschr(L"\\/", name[0]) && name[1] != L':';
        if (!folder || !is_relative) folder = L"";
        return try_folder(space, folder, wcslen(folder), name, found);
    }
    DWORD size = GetEnvironmentVariableW(L"PATH", space->path, LONGEST_TEXT);
    if (!size || size >= LONGEST_TEXT) return false;
    for (const wchar_t *entry = space->path; *entry;) {
        bool is_quoted = *entry == L'"';
        entry += is_quoted;
        size_t length = wcscspn(entry, is_quoted ? L"\"" : L";");
        if (length && try_folder(space, entry, length, name, found)) return true;
        entry += length + (entry[length] != L'\0');
    }
    return false;
}

static int find_program(windows_command *command, const char *given) {
    wchar_t *name;
    int error = rouse_widen(given, -1, &name);
    if (error) return error;
    search_space *space = malloc(sizeof *space);
    command->program = malloc(LONGEST_TEXT * sizeof(wchar_t));
    if (!space || !command->program)
        error = ROUSE_ENOMEM;
    else if (!search(space, name, command->folder, command->program))
        error = ERROR_FILE_NOT_FOUND;
    free(space);
    free(name);
    return error;
}

static bool is_batch_file(const wchar_t *program) {
    const wchar_t *extension = wcsrchr(program, L'.');
    return extension && (!_wcsicmp(extension, L".bat") || !_wcsicmp(extension, L".cmd"));
}

static int make_folder(windows_command *command, const char *path) {
    int error = rouse_widen(path, -1, &command->folder);
    if (error) return error;
    DWORD attributes = GetFileAttributesW(command->folder);
    if (attributes == INVALID_FILE_ATTRIBUTES) return (int)GetLastError();
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? 0 : ERROR_DIRECTORY;
}

static int blame(int error, const char **culprit, const char *words) {
    *culprit = words;
    return error;
}

int rouse_command_make(windows_command *command, const os_process_plan *plan,
                       const char **culprit) {
    *command = (windows_command){0};
    int error;
    if (plan->folder && (error = make_folder(command, plan->folder)))
        return blame(error, culprit, plan->folder);
    if (plan->environment && (error = join(plan->environment, put_variable, &command->environment)))
        return blame(error, culprit, "its environment");
    if ((error = join(plan->arguments, put_argument, &command->line)))
        return blame(error, culprit, "its arguments");
    if (wcslen(command->line) >= LONGEST_TEXT)
        return blame(ROUSE_ETOOBIG, culprit, "a command line has at most 32,766 characters");
    if ((error = find_program(command, plan->arguments[0]))) return error;
    if (is_batch_file(command->program))
        return blame(ROUSE_EINVAL, culprit,
                     "it is a batch file, whose shell would read the arguments");
    return 0;
}

void rouse_command_free(windows_command *command) {
    free(command->program);
    free(command->line);
    free(command->environment);
    free(command->folder);
}
