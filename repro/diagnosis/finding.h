/* Inside the diagnosis: how a finding is put together. */
#ifndef REPRO_FINDING_H
#define REPRO_FINDING_H

#include "diagnosis/diagnose.h"

/* Comes with the usual fix for that diagnosis. */
PRINTF_LIKE(2, 3) struct finding found(enum diagnosis diagnosis, const char *format, ...);
struct finding one_of(unsigned possible, const char *summary);
struct finding nothing_shown(const char *reason);
struct finding with_fix(struct finding finding, const char *fix);

/* For a program that connected and then stopped making progress. */
struct finding diagnose_hang(const struct evidence *evidence);

#endif
