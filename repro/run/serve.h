/* The peer alone, for somebody else's tests. */
#ifndef REPRO_SERVE_H
#define REPRO_SERVE_H

#include "script/script.h"
#include "settings.h"

/* Prints the port, then plays the script on every connection. Returns the status to exit with. */
int serve(const struct settings *settings, const struct script *script);

#endif
