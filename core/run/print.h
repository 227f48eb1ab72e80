/* A node of the tree as a line on stderr, for callers that give no function of their own. */
#ifndef ROUSE_CORE_RUN_PRINT_H
#define ROUSE_CORE_RUN_PRINT_H

#include "rouse/dump.h"

void rouse_print_node(const char *prefix, const rouse_node *node);

#endif
