# Sets rouse_version from the public header, the one place where the version is written.
set(rouse_version 0.1.0)
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../include/rouse/version.h")
  file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/../include/rouse/version.h" rouse_version
       REGEX "^#define ROUSE_VERSION_(MAJOR|MINOR|PATCH) ")
  list(TRANSFORM rouse_version REPLACE "^#define [A-Z_]+ +([0-9]+).*" "\\1")
  list(JOIN rouse_version . rouse_version)
endif()
