/* The durations of rouse-repro's options and scripts, against whole-number arithmetic. */
#include "fuzz.h"

#include <ctype.h>

#include "common/options.h"

#define LONGEST_MS INT64_C(1000000000000000)

static int64_t unit_ms(const char *name) {
    if (strcmp(name, "ms") == 0) return 1;
    if (strcmp(name, "min") == 0) return 60000;
    bool is_second = strcmp(name, "s") == 0 || strcmp(name, "sec") == 0 ||
                     strcmp(name, "second") == 0 || strcmp(name, "seconds") == 0;
    return is_second ? 1000 : 0;
}

/* Gives -1 for a text that is no duration. It rounds down, and reads nine decimals. */
static int64_t model_ms(const char *text) {
    enum { BILLION = 1000000000 };
    int64_t whole = 0, billionths = 0, digits = 0;
    for (; isdigit((unsigned char)*text); text++, digits++)
        if (whole <= LONGEST_MS) whole = whole * 10 + (*text - '0');
    text += *text == '.';
    for (int64_t weight = BILLION / 10; isdigit((unsigned char)*text); text++, digits++) {
        billionths += (*text - '0') * weight;
        weight /= 10;
    }
    int64_t unit = unit_ms(text);
    if (!digits || !unit) return -1;
    if (whole > LONGEST_MS / unit) return LONGEST_MS;
    int64_t total = whole * unit + billionths * unit / BILLION;
    return total < LONGEST_MS ? total : LONGEST_MS;
}

void fuzz_duration(const char *data, size_t size) {
    char *text = fuzz_string(data, size);
    int64_t parsed = -1, wanted = model_ms(text);
    CHECK(parse_duration_ms(text, &parsed) == (wanted >= 0));
    CHECK(parsed == wanted || (parsed == wanted + 1 && strchr(text, '.')));
    free(text);
}
