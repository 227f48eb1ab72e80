/* The command `inspect`: why a process that is running now hangs. It only looks. */
#ifndef REPRO_INSPECT_INSPECT_H
#define REPRO_INSPECT_INSPECT_H

#include "settings.h"

/* Returns the exit status. `report` gets the format that was asked for, and `text` the text. With
   STATUS_WRONG_USE it has said why, and both stay empty. */
int inspect(const struct settings *settings, struct text *report, struct text *text);

#endif
