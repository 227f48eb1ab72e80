/* Files for rouse_write_file to send. */
#ifndef TEST_PATTERN_FILE_H
#define TEST_PATTERN_FILE_H

#include <stddef.h>
#include <stdint.h>

/* The descriptor of a nameless file that holds `size` bytes of test_fill_pattern. */
int test_pattern_file(size_t size);
void test_file_write_at(int file, uint64_t offset, const void *data, size_t size);
void test_file_resize(int file, uint64_t size);
void test_file_close(int file);

#endif
