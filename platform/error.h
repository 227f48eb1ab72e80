/* Platform calls return an "error": 0, a negative rouse status, or a positive OS code. */
#ifndef ROUSE_PLATFORM_ERROR_H
#define ROUSE_PLATFORM_ERROR_H

#include <stddef.h>

#include "rouse/status.h"

/* The portable status for an error. */
int rouse_os_status(int error);

/* The OS's own words for a positive code. */
void rouse_os_describe(int code, char *text, size_t size);

#endif
