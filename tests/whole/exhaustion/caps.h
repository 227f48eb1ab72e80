/* The system's own limits on the process. Each call skips the case where it cannot have its way. */
#ifndef TEST_CAPS_H
#define TEST_CAPS_H

#include "harness.h"

/* Lets the process have `count` more descriptors than it has, and no more. */
void allow_descriptors(size_t count);
/* Lets the process map `size` more bytes than it has, and no more. */
void allow_memory(size_t size);
/* Takes both caps away. */
void lift_caps(void);

#endif
