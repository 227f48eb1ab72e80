#include "common/files.h"

#include <stdbool.h>
#include <uv.h>

static int open_with_mode(const char *path, int flags, int mode) {
    uv_fs_t request;
    int file = uv_fs_open(NULL, &request, path, flags, mode, NULL);
    uv_fs_req_cleanup(&request);
    return file;
}

static int open_file(const char *path, int flags) {
    return open_with_mode(path, flags, 0666);
}

static void remove_file(const char *path) {
    uv_fs_t request;
    (void)uv_fs_unlink(NULL, &request, path, NULL);
    uv_fs_req_cleanup(&request);
}

static int close_file(int file, int status) {
    uv_fs_t request;
    int closed = uv_fs_close(NULL, &request, file, NULL);
    uv_fs_req_cleanup(&request);
    return status < 0 ? status : closed;
}

int file_read_open(int file, size_t limit, struct text *content) {
    int count = 0;
    do {
        char chunk[8192];
        uv_buf_t buffer = uv_buf_init(chunk, sizeof chunk);
        uv_fs_t request;
        count = uv_fs_read(NULL, &request, file, &buffer, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
        if (count > 0) text_append(content, chunk, (size_t)count);
    } while (count > 0 && content->size <= limit);
    return count < 0 ? count : 0;
}

int file_read(const char *path, size_t limit, struct text *content) {
    int file = open_file(path, UV_FS_O_RDONLY);
    return file < 0 ? file : close_file(file, file_read_open(file, limit, content));
}

static int write_and_close(int file, const struct text *content) {
    if (file < 0) return file;
    int count = 0;
    for (size_t done = 0; done < content->size && count >= 0; done += (size_t)count) {
        uv_buf_t buffer = uv_buf_init(content->data + done, (unsigned)(content->size - done));
        uv_fs_t request;
        count = uv_fs_write(NULL, &request, file, &buffer, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
    }
    return close_file(file, count);
}

int file_write(const char *path, const struct text *content) {
    return write_and_close(open_file(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_TRUNC),
                           content);
}

int file_write_private(const char *path, const struct text *content) {
    remove_file(path); /* an old file would keep its old permissions */
    return write_and_close(
        open_with_mode(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL, 0600), content);
}

int file_check_writable(const char *path) {
    int file = open_file(path, UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL);
    bool is_new = file >= 0;
    if (!is_new) file = open_file(path, UV_FS_O_WRONLY | UV_FS_O_CREAT);
    int status = file < 0 ? file : close_file(file, 0);
    if (is_new) remove_file(path);
    return status;
}

const char *file_name_of(const char *path) {
    const char *file_name = path;
    for (const char *at = path; *at; at++)
        if (*at == '/' || *at == '\\') file_name = at + 1;
    return file_name;
}
