/* Splits a script into lines, and a line into words, quantities and quoted strings. */
#ifndef REPRO_WORDS_H
#define REPRO_WORDS_H

#include "script/script.h"

enum { WORD_SIZE = 32 };

struct words {
    const char *at; /* within the current line */
    const char *line_end;
    const char *source_end;
    int line;
    struct script_error *error;
};

/* Except for the first two, the calls that return false have filled in the error. */
bool words_next_line(struct words *words);
bool words_at_quote(struct words *words);
bool words_open(struct words *words, const char *source, size_t size, struct script_error *error);
/* In lower case, and empty at the end of the line. */
void words_take(struct words *words, char word[WORD_SIZE]);
/* Takes the next word only if it is `word`. */
bool words_accept(struct words *words, const char *word);
/* Joins the quoted strings that follow one another. */
bool words_string(struct words *words, struct text *string);
bool words_count(struct words *words, int64_t *count);
bool words_size(struct words *words, int64_t *byte_count);
bool words_duration(struct words *words, int64_t *duration_ms);
bool words_finish_line(struct words *words);
PRINTF_LIKE(2, 3) bool words_fail(struct words *words, const char *format, ...);

#endif
