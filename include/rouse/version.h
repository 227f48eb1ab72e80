/** @file
 * The library's version.
 */
#ifndef ROUSE_VERSION_H
#define ROUSE_VERSION_H

#include "api.h"

ROUSE_BEGIN_DECLS

#define ROUSE_VERSION_MAJOR 0 /**< The major version of these headers. */
#define ROUSE_VERSION_MINOR 1 /**< The minor version of these headers. */
#define ROUSE_VERSION_PATCH 0 /**< The patch version of these headers. */

/** The version of the linked library, as "major.minor.patch". */
ROUSE_API const char *rouse_version(void);

ROUSE_END_DECLS

#endif
