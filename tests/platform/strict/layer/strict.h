/* What a test, or a deliberate fault, may ask of the strict layer. */
#ifndef STRICT_H
#define STRICT_H

#include <stdbool.h>
#include <stdint.h>

/* Whether $ROUSE_STRICT_FAULT is `name`; with NULL, whether it is set. */
bool strict_fault(const char *name);

/* From now on every timeout of a port lasts this much longer, and precise timers
   always exist. 0 leaves both to the seed again. */
void strict_fix_tick(uint32_t tick_ms);
uint32_t strict_fixed_tick_ms(void);

#endif
