/* A list of addresses, as editors, shells and spreadsheets save one. */
#include "common/files.h"
#include "head.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { LIST_LIMIT_MB = 64, LIST_LIMIT = LIST_LIMIT_MB * 1024 * 1024 };

void addresses_add(struct addresses *addresses, const char *address) {
    addresses->items = make_room(addresses->items, addresses->count, sizeof *addresses->items);
    addresses->items[addresses->count++] = address;
}

/* Windows PowerShell and Excel write UTF-16. An address is ASCII, so only a comment loses by it. */
static void narrow_utf16(struct text *list) {
    const unsigned char *bytes = (const unsigned char *)list->data;
    bool is_big_endian = strncmp(text_string(list), "\xFE\xFF", 2) == 0;
    if (!is_big_endian && strncmp(text_string(list), "\xFF\xFE", 2) != 0) return;
    size_t size = 0;
    for (size_t at = 2; at + 1 < list->size; at += 2) {
        unsigned unit = bytes[at + is_big_endian] + 256U * bytes[at + !is_big_endian];
        list->data[size++] = (char)(unit < 0x80                      ? unit
                                    : unit == 0xA0 || unit == 0xFEFF ? ' '
                                                                     : '?');
    }
    list->data[list->size = size] = '\0';
}

/* Besides blanks: a spreadsheet's quotes and empty cells, the end mark of DOS, a no-break or
   zero-width space from a web page, and a byte order mark, which `cat` leaves on any line. */
static size_t separator_length(const char *at) {
    static const char *const wide[] = {"\xC2\xA0", "\xE2\x80\x8B", "\xEF\xBB\xBF"};
    if (*at && strchr(" \t\r\n\f\"',;\x1A", *at)) return 1;
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (*at == *wide[i] && strncmp(at, wide[i], strlen(wide[i])) == 0) return strlen(wide[i]);
    return 0;
}

static void split(struct addresses *addresses, char *at) {
    for (bool in_address = false; *at;) {
        size_t gap = *at == '#' ? strcspn(at, "\r\n") : separator_length(at);
        if (!gap && !in_address) addresses_add(addresses, at);
        in_address = !gap;
        if (gap) *at = '\0';
        at += gap ? gap : 1;
    }
}

/* The list's addresses go where the "-" stood. */
static void insert_list(struct addresses *addresses) {
    size_t later_count = addresses->after_list;
    const char **later = allocate(later_count, sizeof *later);
    addresses->count -= later_count;
    for (size_t i = 0; i < later_count; i++)
        later[i] = addresses->items[addresses->count + i];
    split(addresses, addresses->list.data);
    for (size_t i = 0; i < later_count; i++)
        addresses_add(addresses, later[i]);
    free(later);
}

bool addresses_read_stdin(struct addresses *addresses) {
    struct text *list = &addresses->list;
    int error = file_read_open(0, LIST_LIMIT, list);
    if (error < 0) return say_error("cannot read the list on stdin: %s", uv_strerror(error));
    if (list->size > LIST_LIMIT) return say_error("the list on stdin is over %d MB", LIST_LIMIT_MB);
    narrow_utf16(list);
    if (strlen(text_string(list)) != list->size)
        return say_error("the list on stdin holds NUL bytes; save it as UTF-8 text");
    if (list->size) insert_list(addresses);
    return addresses->count > 0 || say_error("no address was given, nor any on stdin; see --help");
}
