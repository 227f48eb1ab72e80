/* Keeps a failure as a script, which plays the server's part from the healthy recording. */
#ifndef REPRO_SWEEP_SAVE_H
#define REPRO_SWEEP_SAVE_H

#include "sweep/state.h"

/* Makes the folder, if need be, and sees that it can be written to. 0 or a libuv error code. */
int prepare_save_folder(const char *path);
bool can_be_saved(const struct sweep *sweep, const struct attempt *attempt);
/* Writes NAME.peer, or NAME.NUMBER.peer after the first, and a note of that or of why not. */
void save_script(struct sweep *sweep, const struct attempt *attempt, const char *name, int number);

#endif
