/* Growing strings, and the escapes that keep foreign bytes harmless inside a report. */
#ifndef TOOLS_COMMON_TEXT_H
#define TOOLS_COMMON_TEXT_H

#include <stdarg.h>
#include <stddef.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed is empty. May hold NUL bytes; one more always follows the last byte. */
struct text {
    char *data;
    size_t size;
    size_t capacity;
};

enum escape {
    ESCAPE_TERMINAL, /* control characters and broken UTF-8 become \n, \x1b and so on */
    ESCAPE_JSON,     /* the inside of a JSON or YAML string */
    ESCAPE_XML,      /* as for a terminal, and safe in an XML attribute or element */
    ESCAPE_TAP       /* as for a terminal, and never the start of a TAP directive */
};

/* The name and exit status with which the functions here end the process when memory runs out. */
void exit_without_memory_as(const char *program, int status);

/* These two end the process when memory runs out. `allocate` zeroes. */
void *allocate(size_t count, size_t size);
/* Returns `items`, moved if need be, with room for one more than `count`. */
void *make_room(void *items, size_t count, size_t item_size);

void text_append(struct text *text, const void *data, size_t size);
void text_add(struct text *text, const char *string);
PRINTF_LIKE(2, 3) void text_format(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_format_list(struct text *text, const char *format, va_list arguments);
void text_escape(struct text *text, enum escape style, const char *data, size_t size);
void text_add_escaped(struct text *text, enum escape style, const char *string);
void text_drop_front(struct text *text, size_t size);
const char *text_string(const struct text *text); /* never NULL */
void text_free(struct text *text);

/* -1 if `name` is not among `names`. */
int index_of(const char *name, const char *const *names, size_t count);

#endif
