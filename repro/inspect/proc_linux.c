#include "inspect/proc_linux.h"

#include "common/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int proc_read(struct text *content, const char *format, ...) {
    struct text path = {0};
    text_add(&path, "/proc/");
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&path, format, arguments);
    va_end(arguments);
    text_drop_front(content, content->size);
    int status = file_read(path.data, SIZE_MAX, content);
    text_free(&path);
    return status;
}

int64_t proc_field(const char *content, const char *label, int base) {
    const char *at = strstr(content, label);
    return at ? strtoll(at + strlen(label), NULL, base) : -1;
}

DIR *proc_open_folder(int process, const char *name) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    return opendir(path);
}

int proc_next_number(DIR *folder) {
    if (!folder) return -1;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        if (*entry->d_name >= '0' && *entry->d_name <= '9')
            return (int)strtol(entry->d_name, NULL, 10);
    (void)closedir(folder);
    return -1;
}
