/* Turns what was recorded into the steps of a script, which plays the server's part. */
#ifndef REPRO_SWEEP_TRANSCRIPT_H
#define REPRO_SWEEP_TRANSCRIPT_H

#include "sweep/state.h"

/* What the connections after the struck one get. */
enum sequel {
    SEQUEL_NEUTRAL, /* nothing that could mislead a mended program, however it tries again */
    SEQUEL_RECORDED /* what they got in the run that failed */
};

/* These two append to `script`, and return NULL or else why it cannot be had. */
const char *transcribe_failure(const struct sweep *sweep, const struct attempt *attempt,
                               enum sequel sequel, struct text *script);
const char *transcribe_health(const struct sweep *sweep, struct text *script);
bool has_transcript(const struct sweep *sweep, const struct attempt *attempt);

#endif
