/* Chores around a libuv loop. */
#ifndef REPRO_LOOP_H
#define REPRO_LOOP_H

#include <uv.h>

/* Closes the loop and every handle on it. */
void close_loop(uv_loop_t *loop);

/* A loop that turns Ctrl-C and its kin from sudden death into a number to act on. */
struct interruptions {
    uv_loop_t loop;
    uv_signal_t watchers[4];
    int signal_number; /* 0 until one has come */
};

void interruptions_open(struct interruptions *interruptions);
/* Never waits. */
int interruptions_check(struct interruptions *interruptions);

#endif
