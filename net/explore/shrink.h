/* Making a failure with several disturbances as small as it will go. */
#ifndef ROUSE_NET_EXPLORE_SHRINK_H
#define ROUSE_NET_EXPLORE_SHRINK_H

#include "net/explore/trial.h"

/* Replaces `failure` by a run with the same status and fewer disturbances, or with the tasks in
   their plain order, for as long as it finds one. */
void rouse_shrink(const exploration *search, trial_outcome *failure);

#endif
