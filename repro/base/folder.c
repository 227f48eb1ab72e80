#include "base/folder.h"

#include <sys/stat.h>

enum entry_kind entry_kind_of(const char *path, bool follows_link) {
    uv_fs_t request;
    int status = (follows_link ? uv_fs_stat : uv_fs_lstat)(NULL, &request, path, NULL);
    uint64_t type = status ? 0 : request.statbuf.st_mode & S_IFMT;
    uv_fs_req_cleanup(&request);
    if (status) return ENTRY_ABSENT;
    if (type == S_IFDIR) return ENTRY_FOLDER;
    return type == S_IFREG ? ENTRY_FILE : ENTRY_OTHER;
}

/* The system's limit on the length of a path bounds the depth. */
bool folder_walk(const char *path, bool follows_link,
                 bool (*visit)(void *context, const char *path, enum entry_kind kind),
                 void *context) {
    enum entry_kind kind = entry_kind_of(path, follows_link);
    bool goes_on = true;
    if (kind == ENTRY_FOLDER) {
        uv_fs_t request;
        uv_dirent_t entry;
        bool is_listed = uv_fs_scandir(NULL, &request, path, 0, NULL) >= 0;
        while (is_listed && uv_fs_scandir_next(&request, &entry) == 0) {
            if (!goes_on) continue; /* libuv 1.44 leaks a list that is not read to its end */
            struct text below = {0};
            text_format(&below, "%s/%s", path, entry.name);
            goes_on = folder_walk(below.data, false, visit, context);
            text_free(&below);
        }
        uv_fs_req_cleanup(&request);
    }
    return goes_on && (kind == ENTRY_ABSENT || visit(context, path, kind));
}

int folder_make_temporary(struct text *path) {
    char parent[4096];
    size_t size = sizeof parent;
    int status = uv_os_tmpdir(parent, &size);
    if (status) return status;
    struct text pattern = {0};
    text_format(&pattern, "%s/rouse-repro-XXXXXX", parent);
    uv_fs_t request;
    status = uv_fs_mkdtemp(NULL, &request, pattern.data, NULL);
    if (!status) text_add(path, request.path);
    uv_fs_req_cleanup(&request);
    text_free(&pattern);
    return status;
}

static bool remove_entry(void *unused, const char *path, enum entry_kind kind) {
    uv_fs_t request;
    (void)unused;
    (void)(kind == ENTRY_FOLDER ? uv_fs_rmdir : uv_fs_unlink)(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
    return true;
}

void folder_remove(const char *path) {
    (void)folder_walk(path, false, remove_entry, NULL);
}
