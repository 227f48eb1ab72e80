/* Blocks a thread until another lets it go, once. */
#ifndef ROUSE_PLATFORM_LATCH_H
#define ROUSE_PLATFORM_LATCH_H

#include <stdbool.h>

#include "platform/thread.h"

typedef struct {
    os_mutex lock;
    int64_t condition[8];
    bool open;
} os_latch;

void rouse_os_latch_init(os_latch *latch);

/* The latch may be gone as soon as this returns. */
void rouse_os_latch_open(os_latch *latch);

/* Returns once the latch is open, and destroys it. */
void rouse_os_latch_pass(os_latch *latch);

#endif
