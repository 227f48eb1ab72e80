/* Inside the diagnosis: how a finding is put together. */
#ifndef REPRO_FINDING_H
#define REPRO_FINDING_H

#include "diagnosis/diagnose.h"

/* Comes with the usual fix for that diagnosis. */
PRINTF_LIKE(2, 3) struct finding found(enum diagnosis diagnosis, const char *format, ...);
struct finding one_of(unsigned possible, const char *summary);
struct finding nothing_shown(const char *reason);
struct finding with_fix(struct finding finding, const char *fix);
struct finding with_doubt(struct finding finding, enum doubt doubt);
/* For a program that waits for a close after a reply that said where it ends. */
struct finding missed_end_of_reply(const char *summary);

/* For a program whose connect was never answered. */
struct finding diagnose_connect(const struct evidence *evidence);
/* For a program that connected and then stopped making progress. */
struct finding diagnose_hang(const struct evidence *evidence);
/* The program took a FIN inside a reply for the reply's end. */
struct finding missed_cut(const char *summary);

#endif
