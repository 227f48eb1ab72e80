/* The file that {ca} names: the certificate that a program must trust during this run. */
#ifndef REPRO_AUTHORITY_FILE_H
#define REPRO_AUTHORITY_FILE_H

#include "cases/plan.h"

/* Leaves `path` empty if the plan has no use for the file. On failure it fills in `trouble`. */
bool authority_file_create(const struct plan *plan, struct text *path, struct text *trouble);
/* Frees `path`, too. */
void authority_file_remove(struct text *path);

#endif
