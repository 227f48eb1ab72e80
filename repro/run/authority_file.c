#include "run/authority_file.h"

#include "common/files.h"

#include <string.h>

#define FILE_NAME "/ca.pem"

bool authority_file_create(const struct plan *plan, struct text *path, struct text *trouble) {
    if (!plan->identity || !program_mentions(plan->settings, "{ca}")) return true;
    char folder[4096] = "";
    size_t size = sizeof folder;
    uv_fs_t request;
    struct text pattern = {0};
    (void)uv_os_tmpdir(folder, &size);
    text_format(&pattern, "%s/rouse-repro-XXXXXX", folder);
    int status = uv_fs_mkdtemp(NULL, &request, pattern.data, NULL);
    if (!status) text_format(path, "%s" FILE_NAME, request.path);
    uv_fs_req_cleanup(&request);
    text_free(&pattern);
    if (!status) status = file_write(path->data, tls_identity_authority(plan->identity));
    if (status)
        text_format(trouble, "cannot write the certificate for {ca} in %s: %s", folder,
                    uv_strerror(status));
    return status == 0;
}

void authority_file_remove(struct text *path) {
    uv_fs_t request;
    if (!path->size) return;
    (void)uv_fs_unlink(NULL, &request, path->data, NULL);
    uv_fs_req_cleanup(&request);
    path->data[path->size - strlen(FILE_NAME)] = '\0';
    (void)uv_fs_rmdir(NULL, &request, path->data, NULL);
    uv_fs_req_cleanup(&request);
    text_free(path);
}
