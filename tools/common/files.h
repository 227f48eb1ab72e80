/* Whole files by UTF-8 path. Failures are libuv error codes. */
#ifndef TOOLS_COMMON_FILES_H
#define TOOLS_COMMON_FILES_H

#include "common/text.h"

/* Stops reading once `content` holds more than `limit` bytes. */
int file_read(const char *path, size_t limit, struct text *content);
int file_read_open(int file, size_t limit, struct text *content);
int file_write(const char *path, const struct text *content);
/* Replaces the file with one that only its owner can read. */
int file_write_private(const char *path, const struct text *content);
/* Finds out whether file_write could open `path`, and leaves things as they were. */
int file_check_writable(const char *path);

/* What follows the last slash or backslash of `path`. */
const char *file_name_of(const char *path);

#endif
