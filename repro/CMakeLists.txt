# Everything but main.c is an object library, so that tests can call its parts or link it anew.
file(GLOB sources CONFIGURE_DEPENDS */*.c settings.c)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "_(posix|linux|bsd)\\.c$")
elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(FILTER sources EXCLUDE REGEX "_(win32|bsd)\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "_(win32|linux)\\.c$")
endif()

if(NOT ROUSE_WITH_OPENSSL)
  list(FILTER sources EXCLUDE REGEX "/tls_wire\\.c$")
endif()

add_library(rouse_repro_objects OBJECT ${sources})
rouse_own_target(rouse_repro_objects)
target_include_directories(rouse_repro_objects PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(rouse_repro_objects PUBLIC rouse::rouse rouse_tools_common
                      $<TARGET_NAME_IF_EXISTS:rouse_openssl>)
if(WIN32)
  target_link_libraries(rouse_repro_objects PUBLIC ws2_32 mswsock iphlpapi)
else()
  target_link_libraries(rouse_repro_objects PUBLIC Threads::Threads)
endif()

add_executable(rouse-repro main.c)
rouse_own_target(rouse-repro)
target_link_libraries(rouse-repro PRIVATE rouse_repro_objects)
