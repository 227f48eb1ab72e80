/* From evidence to a cause. */
#ifndef REPRO_DIAGNOSE_H
#define REPRO_DIAGNOSE_H

#include "diagnosis/evidence.h"

enum diagnosis {
    DIAGNOSIS_NONE,
    DIAGNOSIS_PEER_OPEN,
    DIAGNOSIS_EOF_MISSED,
    DIAGNOSIS_DEADLINE_MISSED,
    DIAGNOSIS_STUCK_AFTER_WAKE,
    DIAGNOSIS_DATA_LOST,
    DIAGNOSIS_TRUNCATION_HIDDEN,
    DIAGNOSIS_SPINNING,
    DIAGNOSIS_CRASHED,
    DIAGNOSIS_WRITE_BLOCKED,
    DIAGNOSIS_UNDETERMINED
};

#define POSSIBLY(diagnosis) (1U << (diagnosis))

/* What a second trial of the same case could settle. */
enum doubt {
    DOUBT_NONE,
    DOUBT_TIMING, /* a busy machine could have done this once */
    DOUBT_CLOSE,  /* the program may have been writing still when the peer closed */
    DOUBT_FIN     /* the FIN came with data, which hides whether it was read */
};

/* With DIAGNOSIS_NONE the program did as it should, unless the case could show nothing. */
struct finding {
    enum diagnosis diagnosis;
    unsigned possible; /* for DIAGNOSIS_UNDETERMINED */
    bool shows_nothing;
    bool explains_others; /* it says more than the failures that the same fault causes elsewhere */
    enum doubt doubt;
    int64_t offset; /* for DIAGNOSIS_DATA_LOST */
    char summary[400];
    const char *fix;
};

struct finding diagnose(const struct evidence *evidence);
/* Appends the evidence in words, one fact a line. */
void describe_evidence(const struct evidence *evidence, struct text *lines);
const char *diagnosis_fix(enum diagnosis diagnosis);  /* the usual one */
const char *diagnosis_name(enum diagnosis diagnosis); /* NULL for DIAGNOSIS_NONE */

#endif
