#include "rouse/version.h"

#define TEXT(number) #number
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *rouse_version(void) {
    return VERSION(ROUSE_VERSION_MAJOR, ROUSE_VERSION_MINOR, ROUSE_VERSION_PATCH);
}
