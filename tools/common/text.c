#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *program_name = "rouse";
static int failure_status = EXIT_FAILURE;

void exit_without_memory_as(const char *program, int status) {
    program_name = program;
    failure_status = status;
}

/* Without the handlers of exit, which would clean up libraries that other threads are using. */
static void *must_have(void *memory) {
    if (memory) return memory;
    (void)fprintf(stderr, "%s: out of memory\n", program_name);
    _Exit(failure_status);
}

void *allocate(size_t count, size_t size) {
    return must_have(calloc(count ? count : 1, size));
}

void *make_room(void *items, size_t count, size_t item_size) {
    bool full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    return full ? must_have(realloc(items, (count ? 2 * count : 1) * item_size)) : items;
}

static char *reserve(struct text *text, size_t size) {
    if (!text->data || text->size + size >= text->capacity) {
        text->capacity = 2 * text->size + size + 16;
        text->data = must_have(realloc(text->data, text->capacity));
    }
    return text->data + text->size;
}

void text_append(struct text *text, const void *data, size_t size) {
    char *end = reserve(text, size);
    if (size) memcpy(end, data, size);
    end[size] = '\0';
    text->size += size;
}

void text_add(struct text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_format_list(struct text *text, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int size = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    if (size < 0) return;
    (void)vsnprintf(reserve(text, (size_t)size), (size_t)size + 1, format, arguments);
    text->size += (size_t)size;
}

void text_format(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

/* The length of the UTF-8 sequence at `bytes` if it is well formed and safe to show, else 0. */
static size_t showable_length(const unsigned char *bytes, size_t size) {
    static const uint32_t smallest[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (bytes[0] < 0x80) return bytes[0] >= ' ' && bytes[0] != 0x7F;
    size_t length = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > size) return 0;
    uint32_t point = bytes[0] & (0x7FU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xC0) != 0x80) return 0;
        point = point << 6 | (bytes[index] & 0x3FU);
    }
    bool invalid = point < smallest[length] || point > 0x10FFFF ||
                   (point >= 0xD800 && point <= 0xDFFF) || point == 0xFFFE || point == 0xFFFF;
    bool reorders_text =
        (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
    return invalid || reorders_text ? 0 : length;
}

static const char *replacement(enum escape style, unsigned char byte) {
    switch (byte) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    case '\\': return style == ESCAPE_JSON || style == ESCAPE_TAP ? "\\\\" : NULL;
    case '#': return style == ESCAPE_TAP ? "\\#" : NULL;
    case '&': return style == ESCAPE_XML ? "&amp;" : NULL;
    case '<': return style == ESCAPE_XML ? "&lt;" : NULL;
    case '>': return style == ESCAPE_XML ? "&gt;" : NULL;
    case '"':
        if (style == ESCAPE_XML) return "&quot;";
        return style == ESCAPE_JSON ? "\\\"" : NULL;
    default: return NULL;
    }
}

void text_escape(struct text *text, enum escape style, const char *data, size_t size) {
    const unsigned char *bytes = (const unsigned char *)data;
    for (size_t at = 0; at < size;) {
        const char *instead = replacement(style, bytes[at]);
        size_t length = instead ? 0 : showable_length(bytes + at, size - at);
        if (instead)
            text_add(text, instead);
        else if (length)
            text_append(text, bytes + at, length);
        else if (style != ESCAPE_JSON)
            text_format(text, "\\x%02x", bytes[at]);
        else
            text_format(text, bytes[at] < 0x80 ? "\\u%04x" : "\\\\x%02x", bytes[at]);
        at += length ? length : 1;
    }
}

void text_add_escaped(struct text *text, enum escape style, const char *string) {
    text_escape(text, style, string, strlen(string));
}

void text_drop_front(struct text *text, size_t size) {
    if (!size) return;
    text->size -= size;
    memmove(text->data, text->data + size, text->size + 1);
}

const char *text_string(const struct text *text) {
    return text->data ? text->data : "";
}

void text_free(struct text *text) {
    free(text->data);
    *text = (struct text){0};
}

int index_of(const char *name, const char *const *names, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (strcmp(name, names[index]) == 0) return (int)index;
    return -1;
}
