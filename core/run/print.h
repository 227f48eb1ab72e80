/* A node of the tree as a line on stderr, for callers that give no function of their own. */
#ifndef ROUSE_CORE_RUN_PRINT_H
#define ROUSE_CORE_RUN_PRINT_H

#include "rouse/dump.h"

void rouse_print_node(const char *prefix, const rouse_node *node);

/* The same with no prefix, as a rouse_node_fn. */
void rouse_print_visited(const rouse_node *node, void *arg);

#endif
