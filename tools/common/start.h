/* What each of our programs does first. */
#ifndef TOOLS_COMMON_START_H
#define TOOLS_COMMON_START_H

/* Prepares sockets and the standard streams, and gives the arguments in UTF-8. */
char **tool_start(char **arguments);

#endif
