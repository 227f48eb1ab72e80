/* grpc-timeout values, read against the C library's strtoll, and written and read back. */
#include "fuzz.h"

#include <rouse.h>

#define BLANKS " \t\r\n"

/* Gives -1 for a text that is no timeout. */
static rouse_duration model_timeout(const char *text) {
    static const char letters[] = "HMSmun";
    static const rouse_duration lengths[] = {ROUSE_SEC(3600), ROUSE_SEC(60), ROUSE_SEC(1),
                                             ROUSE_MS(1),     ROUSE_US(1),   1};
    text += strspn(text, BLANKS);
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits, *letter = *unit ? strchr(letters, *unit) : NULL;
    if (digits < 1 || digits > 8 || !letter || unit[1 + strspn(unit + 1, BLANKS)]) return -1;
    rouse_duration count = strtoll(text, NULL, 10), length = lengths[letter - letters];
    return count > INT64_MAX / length ? INT64_MAX : count * length;
}

static void check_writing(rouse_duration timeout) {
    char text[ROUSE_GRPC_TIMEOUT_SIZE];
    CHECK(rouse_grpc_timeout_format(timeout, text, sizeof text) == 0);
    rouse_duration written = model_timeout(text), most = timeout < 1 ? 1 : timeout;
    /* Never longer than was asked for, and a step to a coarser unit keeps five digits. */
    CHECK(written <= most && most - written <= most / 100000);
}

void fuzz_grpc_timeout(const char *data, size_t size) {
    char *text = fuzz_string(data, size);
    rouse_duration parsed, wanted = strlen(text) == size ? model_timeout(text) : -1;
    free(text);
    CHECK(rouse_grpc_timeout_parse(data, size, &parsed) == (wanted < 0 ? ROUSE_EINVAL : 0));
    CHECK(parsed == (wanted < 0 ? 0 : wanted));
    check_writing(parsed);
    if (size < sizeof parsed) return;
    memcpy(&parsed, data, sizeof parsed);
    check_writing(parsed);
}
