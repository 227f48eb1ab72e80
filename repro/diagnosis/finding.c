#include "diagnosis/finding.h"

#include <stdio.h>

static const struct {
    const char *name;
    const char *fix;
} diagnoses[] = {
    [DIAGNOSIS_NONE] = {NULL, NULL},
    [DIAGNOSIS_PEER_OPEN] = {"peer-open",
                             "Fix the other side: it must call shutdown(SHUT_WR), or close every "
                             "copy of its socket. Give the read a deadline all the same."},
    [DIAGNOSIS_EOF_MISSED] =
        {"eof-missed", "Keep reading until a read gives 0 or would block: a short read "
                       "does not mean drained. Re-arm one-shot registrations after every "
                       "event, and block on nothing else between reads. A count of available bytes "
                       "never shows the end, and WSAEventSelect shows it only as FD_CLOSE."},
    [DIAGNOSIS_DEADLINE_MISSED] = {"deadline-missed",
                                   "Apply the timeout to every read, not only the first, and "
                                   "check its unit. On Windows, cancel the pending read with "
                                   "CancelIoEx before waiting for it."},
    [DIAGNOSIS_STUCK_AFTER_WAKE] = {"stuck-after-wake",
                                    "Look past the read: dump the stacks and find the full "
                                    "channel, lock, join or open handle that holds the program."},
    [DIAGNOSIS_DATA_LOST] = {"data-lost",
                             "Read to the end of the stream, keep the bytes of a read that "
                             "finished as it was cancelled, and flush stdout on every way out."},
    [DIAGNOSIS_TRUNCATION_HIDDEN] =
        {"truncation-hidden", "Only a read that gives 0 is a clean end. Treat ECONNRESET, "
                              "any other error and a timeout as failures, and exit non-zero."},
    [DIAGNOSIS_SPINNING] = {"spinning",
                            "Leave the loop when a read gives 0 or an error, and stop polling the "
                            "socket then: it stays readable for ever."},
    [DIAGNOSIS_CRASHED] = {"crashed", "Read the program's stderr, or replay the case with a "
                                      "debugger or a sanitizer."},
    [DIAGNOSIS_WRITE_BLOCKED] =
        {"write-blocked", "Give writes a deadline too: a read timeout does not cover them. If the "
                          "other side answers while it reads, read and write at the same time."},
    [DIAGNOSIS_UNDETERMINED] = {"undetermined",
                                "Compare with the other cases, read the program's stderr, and "
                                "dump its stacks while the case replays."}};

const char *diagnosis_name(enum diagnosis diagnosis) {
    return diagnoses[diagnosis].name;
}

const char *diagnosis_fix(enum diagnosis diagnosis) {
    return diagnoses[diagnosis].fix;
}

struct finding found(enum diagnosis diagnosis, const char *format, ...) {
    struct finding finding = {.diagnosis = diagnosis, .fix = diagnoses[diagnosis].fix};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(finding.summary, sizeof finding.summary, format, arguments);
    va_end(arguments);
    return finding;
}

struct finding one_of(unsigned possible, const char *summary) {
    struct finding finding = found(DIAGNOSIS_UNDETERMINED, "%s", summary);
    finding.possible = possible;
    return finding;
}

struct finding nothing_shown(const char *reason) {
    struct finding finding = found(DIAGNOSIS_NONE, "%s", reason);
    finding.shows_nothing = true;
    return finding;
}

struct finding with_fix(struct finding finding, const char *fix) {
    finding.fix = fix;
    return finding;
}

struct finding with_doubt(struct finding finding, enum doubt doubt) {
    finding.doubt = doubt;
    return finding;
}

struct finding missed_cut(const char *summary) {
    return with_fix(found(DIAGNOSIS_TRUNCATION_HIDDEN, "%s", summary),
                    "An end of stream inside a reply is an error. Check that the reply has reached "
                    "the length or the end mark that the protocol gives it.");
}

struct finding missed_end_of_reply(const char *summary) {
    return with_fix(
        found(DIAGNOSIS_EOF_MISSED, "%s", summary),
        "A reply ends at its Content-Length or its last chunk, and the server may keep the "
        "connection open. Stop reading there, and close the connection before exiting.");
}
