# The suites of core/ and net/, whose folders mirror the library's. A file there belongs to the
# conformance suite, unless a suite below claims it because it needs other settings.
include(support/harness.cmake)
include(support/fake_system.cmake)

file(GLOB unclaimed CONFIGURE_DEPENDS core/*/*.c net/*/*.c)

# claim(<variable> <pattern>...) puts these files in the variable, and keeps them from conformance.
macro(claim variable)
  file(GLOB ${variable} CONFIGURE_DEPENDS ${ARGN})
  list(REMOVE_ITEM unclaimed ${${variable}})
endmacro()

# A case on the virtual clock has one thread, so TSan has little to find in it.
set(selection "")
if(ROUSE_SANITIZE STREQUAL "thread")
  set(selection --no-virtual)
endif()

rouse_add_suite(harness SOURCES support/self_test.c ARGUMENTS "!faulty_")

claim(sources core/patterns/*.c core/scope/cleanup.c core/scope/report.c core/scope/stop.c
      core/run/dump.c core/sched/virtual_clock.c)
rouse_add_suite(patterns SOURCES ${sources} ARGUMENTS ${selection}
                ENVIRONMENT "ROUSE_TEST_THREADS=1,4")
target_include_directories(rouse_test_patterns PRIVATE core/patterns)

# Races of send, cancel, close and deadline. ROUSE_SOAK gives their number.
claim(sources core/sync/races.c)
rouse_add_suite(races SOURCES ${sources})
set_tests_properties(races PROPERTIES LABELS soak)

claim(sources core/threads/handle_programs.c)
if(ROUSE_WITH_OPENSSL)
  list(APPEND sources support/tls_fixtures.c)
endif()
rouse_add_suite(lifetimes SOURCES ${sources} LIBRARIES $<TARGET_NAME_IF_EXISTS:rouse_openssl>)
set_tests_properties(lifetimes PROPERTIES LABELS soak)
if(CMAKE_CROSSCOMPILING)
  set(quick_programs 50)
elseif(ROUSE_SANITIZE)
  set(quick_programs 100)
else()
  set(quick_programs 300)
endif()
target_compile_definitions(rouse_test_lifetimes PRIVATE QUICK_PROGRAMS=${quick_programs})

claim(sources net/explore/*.c)
if(ROUSE_WITH_OPENSSL)
  list(APPEND sources support/tls_fixtures.c)
endif()
if(ROUSE_SANITIZE STREQUAL "thread")
  message(STATUS "A simulated run has one thread, so TSan leaves the explorer's tests out")
else()
  rouse_add_suite(explore SOURCES ${sources} LIBRARIES $<TARGET_NAME_IF_EXISTS:rouse_openssl>
                  ENVIRONMENT ROUSE_BACKEND=sim)
endif()

# These set up their own runs, so they need no other counts of threads.
claim(sources core/run/from_outside.c)
rouse_add_suite(outside SOURCES ${sources})

claim(sources core/sched/mail.c)
if(BUILD_SHARED_LIBS)
  message(STATUS "The suite \"mail\" is left out: it calls functions that a shared library hides")
else()
  rouse_add_suite(mail SOURCES ${sources})
endif()

claim(sources core/run/guest.c)
if(ROUSE_WITH_LIBUV)
  rouse_add_suite(guest SOURCES ${sources} ENVIRONMENT ROUSE_BACKEND=libuv ROUSE_TEST_THREADS=1,2)
endif()

claim(sources core/threads/data_races.c)
if(ROUSE_SANITIZE STREQUAL "thread")
  rouse_add_suite(data_races SOURCES ${sources})
endif()

claim(sources core/threads/blocking.c core/run/signal*.c net/address/addresses.c
      net/socket/adopt.c net/socket/udp.c net/socket/urgent.c)
rouse_add_suite(network SOURCES ${sources} ENVIRONMENT "ROUSE_TEST_THREADS=1,2")

claim(sources net/address/lookup.c net/socket/race.c net/socket/options.c net/socket/losses.c
      net/socket/inlets.c)
if(fake_system_wraps)
  rouse_add_suite(names SOURCES support/fake_system.c ${sources} WRAP ${fake_system_wraps}
                  ENVIRONMENT "ROUSE_TEST_THREADS=1,2")
else()
  message(STATUS "The suite \"names\" is left out: it needs a static library and --wrap")
endif()

claim(sources net/tls/*.c net/fetch/fetch.c)
list(FILTER sources EXCLUDE REGEX "/(tls_kinds|without_openssl)\\.c$")
if(ROUSE_WITH_OPENSSL)
  rouse_add_suite(tls SOURCES ${sources} support/tls_fixtures.c LIBRARIES rouse_openssl)
  target_include_directories(rouse_test_tls PRIVATE net/tls)
endif()

# Linked first, the stand-ins for a build without OpenSSL take the place of the library's TLS.
if(NOT BUILD_SHARED_LIBS OR NOT ROUSE_WITH_OPENSSL)
  rouse_add_suite(no_tls SOURCES net/tls/without_openssl.c)
  if(ROUSE_WITH_OPENSSL)
    add_library(rouse_no_tls OBJECT "${PROJECT_SOURCE_DIR}/net/tls/no_tls.c")
    rouse_own_target(rouse_no_tls)
    target_compile_options(rouse_no_tls PRIVATE $<TARGET_PROPERTY:rouse,COMPILE_OPTIONS>)
    target_include_directories(rouse_no_tls PRIVATE "${PROJECT_SOURCE_DIR}/include")
    target_link_libraries(rouse_test_no_tls PRIVATE rouse_no_tls)
  endif()
endif()

set(ROUSE_CONFORMANCE_FILES "*.c" CACHE STRING
    "Patterns of the conformance files to build; narrow them for a quicker build")
mark_as_advanced(ROUSE_CONFORMANCE_FILES)
list(TRANSFORM ROUSE_CONFORMANCE_FILES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/*/*/" OUTPUT_VARIABLE patterns)
file(GLOB wanted CONFIGURE_DEPENDS ${patterns})
set(sources support/tls_fixtures.c)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
foreach(source IN LISTS unclaimed ITEMS "${CMAKE_CURRENT_SOURCE_DIR}/net/tls/tls_kinds.c")
  if(source IN_LIST wanted)
    list(APPEND sources "${source}")
  endif()
endforeach()

# Objects, so that other folders can link the same cases again without compiling them again.
add_library(rouse_conformance_cases OBJECT ${sources})
rouse_own_target(rouse_conformance_cases)
target_link_libraries(rouse_conformance_cases PUBLIC rouse_test_support)
if(ROUSE_WITH_OPENSSL)
  target_link_libraries(rouse_conformance_cases PUBLIC rouse_openssl)
endif()

# The slow builds leave the numbers of threads that tell them least to ./dev soak.
set(thread_counts 1,2,8)
if(ROUSE_SANITIZE)
  set(thread_counts 2)
elseif(CMAKE_CROSSCOMPILING_EMULATOR)
  set(thread_counts 1,2)
endif()
rouse_add_suite(conformance CONFORMANCE ARGUMENTS ${selection}
                ENVIRONMENT "ROUSE_TEST_THREADS=${thread_counts}")
