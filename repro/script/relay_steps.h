/* Reads the operands of the steps that relay to --upstream, and of those that slow the relay. */
#ifndef REPRO_RELAY_STEPS_H
#define REPRO_RELAY_STEPS_H

#include "script/words.h"

/* For a step of which step_is_for_relay holds. It may make the kind more exact. */
bool relay_step_parse(struct words *words, struct step *step);
/* Refuses a part of a script that slows a relay, yet has none after that step. */
bool relay_steps_check(struct words *words, const struct script *part);

#endif
