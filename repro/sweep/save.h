/* Keeps a failure as a script, once a replay has shown that the script reproduces it. */
#ifndef REPRO_SWEEP_SAVE_H
#define REPRO_SWEEP_SAVE_H

#include "sweep/state.h"

/* Makes the folder, if need be, and sees that it can be written to. 0 or a libuv error code. */
int prepare_save_folder(struct sweep *sweep);
/* Removes the folder, if the sweep made it and saved nothing. */
void tidy_save_folder(const struct sweep *sweep);
/* Writes NAME.peer, or NAME.NUMBER.peer after the first, and a note of that or of why not. With the
   first script comes healthy.peer. It watches for Ctrl-C itself, so it is for the main thread. */
void save_script(struct sweep *sweep, const struct attempt *attempt, const char *name, int number);

#endif
