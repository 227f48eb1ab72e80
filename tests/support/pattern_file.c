#include "pattern_file.h"

#include <uv.h>

#include "harness.h"

int test_pattern_file(size_t size) {
    char folder[512], path[600];
    size_t length = sizeof folder;
    REQUIRE(!uv_os_tmpdir(folder, &length));
    (void)snprintf(path, sizeof path, "%s/rouse-XXXXXX", folder);
    uv_fs_t made, removed;
    int file = uv_fs_mkstemp(NULL, &made, path, NULL);
    REQUIRE(file >= 0 && !uv_fs_unlink(NULL, &removed, made.path, NULL));
    uv_fs_req_cleanup(&made);
    uv_fs_req_cleanup(&removed);
    char piece[16 * 1024];
    for (size_t offset = 0; offset < size; offset += sizeof piece) {
        test_fill_pattern(piece, sizeof piece, offset);
        test_file_write_at(file, offset, piece,
                           size - offset < sizeof piece ? size - offset : sizeof piece);
    }
    return file;
}

void test_file_write_at(int file, uint64_t offset, const void *data, size_t size) {
    uv_fs_t request;
    uv_buf_t buffer = uv_buf_init((char *)data, (unsigned)size);
    REQUIRE(uv_fs_write(NULL, &request, file, &buffer, 1, (int64_t)offset, NULL) == (int)size);
    uv_fs_req_cleanup(&request);
}

void test_file_resize(int file, uint64_t size) {
    uv_fs_t request;
    REQUIRE(!uv_fs_ftruncate(NULL, &request, file, (int64_t)size, NULL));
}

void test_file_close(int file) {
    uv_fs_t request;
    REQUIRE(!uv_fs_close(NULL, &request, file, NULL));
}
