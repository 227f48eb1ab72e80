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

/* Except for words_next_line and the words_at_ calls, the calls that return false have filled in
 * the error. */
bool words_next_line(struct words *words);
bool words_at_quote(struct words *words);
bool words_open(struct words *words, const char *source, size_t size, struct script_error *error);
/* In lower case, and empty at the end of the line. */
void words_take(struct words *words, char word[WORD_SIZE]);
/* Takes the next word only if it is `word`. */
bool words_accept(struct words *words, const char *word);
/* Joins the quoted strings that follow one another, on this line and at the start of the next. */
bool words_string(struct words *words, struct text *string);
/* Pairs of hexadecimal digits, in quotes or not. */
bool words_hex(struct words *words, struct text *bytes);
/* In quotes, or one word as it was typed. */
bool words_path(struct words *words, struct text *path);
bool words_at_end(struct words *words);
bool words_count(struct words *words, int64_t *count);
bool words_size(struct words *words, int64_t *byte_count);
bool words_duration(struct words *words, int64_t *duration_ms);
/* Records the present line in `*line`, unless an earlier one already has `what`. */
bool words_claim_once(struct words *words, int *line, const char *what);
bool words_finish_line(struct words *words);
PRINTF_LIKE(2, 3) bool words_fail(struct words *words, const char *format, ...);

#endif
