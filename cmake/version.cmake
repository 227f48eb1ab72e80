# Sets rouse_version from the public header, the one place where the version is written.
set(header "${CMAKE_CURRENT_LIST_DIR}/../include/rouse/version.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
file(STRINGS "${header}" rouse_version REGEX "^#define ROUSE_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM rouse_version REPLACE "^#define [A-Z_]+ +([0-9]+).*" "\\1")
list(JOIN rouse_version . rouse_version)
