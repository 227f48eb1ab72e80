# The library itself: rouse::rouse.
set(directories core/* net/* platform/common platform/sim)
if(WIN32)
  set(native_directory platform/win32)
else()
  set(native_directory platform/posix)
endif()
list(APPEND directories ${native_directory} ${native_directory}/*)
if(ROUSE_WITH_LIBUV)
  list(APPEND directories platform/libuv)
endif()
list(TRANSFORM directories APPEND "/*.c" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
if(NOT ROUSE_WITH_OPENSSL)
  list(FILTER sources EXCLUDE REGEX "/net/tls/[^/]*$")
  list(APPEND sources "${PROJECT_SOURCE_DIR}/net/tls/no_tls.c")
endif()

# Each back end in rouse_backends gets a macro ROUSE_HAS_NAME, and its own run of some tests.
if(WIN32)
  set(rouse_backends iocp)
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(rouse_backends epoll)
elseif(ROUSE_WITH_LIBUV)
  set(rouse_backends "")
else()
  message(FATAL_ERROR "libuv is the only back end on ${CMAKE_SYSTEM_NAME}: set ROUSE_WITH_LIBUV=ON")
endif()
if(ROUSE_WITH_LIBUV)
  list(APPEND rouse_backends libuv)
endif()
string(TOUPPER "${rouse_backends}" features)
list(TRANSFORM features PREPEND ROUSE_HAS_)
if(NOT epoll IN_LIST rouse_backends)
  list(FILTER sources EXCLUDE REGEX "/platform/posix/epoll[^/]*$")
endif()

add_library(rouse ${sources})
add_library(rouse::rouse ALIAS rouse)
rouse_own_target(rouse)
set_target_properties(rouse PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(rouse
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  PRIVATE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/${native_directory}")

if(ROUSE_WITH_LIBUV)
  target_link_libraries(rouse PRIVATE LibUV::LibUV)
endif()
if(ROUSE_WITH_OPENSSL)
  list(APPEND features ROUSE_HAS_OPENSSL)
  target_link_libraries(rouse PRIVATE ${rouse_openssl_libraries})
endif()
if(ROUSE_USE_UCONTEXT)
  list(APPEND features ROUSE_USE_UCONTEXT)
endif()
if(WIN32)
  target_link_libraries(rouse PRIVATE ${rouse_windows_libraries})
else()
  target_link_libraries(rouse PRIVATE Threads::Threads)
endif()

# GCC would write the two pointers of a list's link from a vector register, which delays the read that
# follows. That costs a switch or a scope 5% of its time.
target_compile_options(rouse PRIVATE $<$<C_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)

if(ROUSE_COVERAGE)
  # Unoptimised, so that every line keeps code of its own.
  target_compile_options(rouse PRIVATE -O0 --coverage -fprofile-update=atomic)
  target_link_options(rouse PUBLIC --coverage)
endif()

# Our own programs see what was built too; an installed rouse answers that only at run time.
target_compile_definitions(rouse PRIVATE ROUSE_BUILDING PUBLIC "$<BUILD_INTERFACE:${features}>")
if(BUILD_SHARED_LIBS)
  target_compile_definitions(rouse PUBLIC ROUSE_SHARED)
endif()

# Link-time optimisation cannot see the symbols that inline assembly defines. And a switch of stacks
# would fault under a shadow stack, Intel's or Arm's Guarded Control Stack, which the loader enables
# only if every object claims to allow it.
list(FILTER sources INCLUDE REGEX "/platform/posix/switch[^/]*$")
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -fno-lto)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -fcf-protection=none)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND NOT APPLE)
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -mbranch-protection=bti)
endif()
