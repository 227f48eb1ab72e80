/* A random program. Its tasks draw each step as they come to it, take it in the library, and tell
   the model. The draws and the order of the tasks both follow from one seed. */
#ifndef TEST_PROGRAM_H
#define TEST_PROGRAM_H

#include "model.h"

typedef struct program program;

typedef struct {
    program *program;
    model_task *task;
    int depth;
} actor;

struct program {
    model model;
    actor actors[MODEL_MOST];
    rouse_channel *channels[MODEL_CHANNELS];
    rouse_token *tokens[MODEL_TOKENS];
    uint64_t random;
    int64_t start; /* on the virtual clock */
    int steps_left, serial;
    bool traced;
    int status; /* of the first task */
};

/* A number from 0 to `bound` - 1. */
int program_draw(program *self, int bound);

/* The first task of the program `arg`. */
int program_main(void *arg);

#endif
