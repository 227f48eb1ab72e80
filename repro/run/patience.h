/* Decides when a lack of progress is a hang, and tells a program that waits from one that spins or
   starves. */
#ifndef REPRO_PATIENCE_H
#define REPRO_PATIENCE_H

#include "diagnosis/evidence.h"

/* Starts zeroed. */
struct patience {
    int64_t progress_ms;     /* the owner moves this on whenever the program makes progress */
    int64_t window_start_ms; /* 0 while CPU time is not being measured */
    struct usage usage_at_start;
    int64_t calls; /* within the window */
    int extensions;
};

/* To be called about every 10 ms. True once there has been no progress for `limit_ms`. By then it
   has put the program's load and CPU time into the evidence. */
bool patience_is_spent(struct patience *patience, int64_t limit_ms,
                       const struct process_tree *program, struct evidence *evidence);

#endif
