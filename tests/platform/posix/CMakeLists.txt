if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR BUILD_SHARED_LIBS)
  message(STATUS "The suite \"posix\" is left out: it needs Linux and a static library")
  return()
endif()

# Linked first, this copy of native.c takes the place of the library's.
set(native "${PROJECT_SOURCE_DIR}/platform/posix/native.c")
rouse_add_suite(posix SOURCES other_kernels.c WRAP accept4 listen send)
target_sources(rouse_test_posix PRIVATE "${native}")
set_property(SOURCE "${native}" PROPERTY COMPILE_DEFINITIONS NATIVE_ACCEPT_CAN_DROP)
