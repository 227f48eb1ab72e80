# A user's project. It takes rouse from ROUSE_SOURCE, from ROUSE_GIT, or else from an installation.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

if(ROUSE_SOURCE)
  add_subdirectory("${ROUSE_SOURCE}" rouse)
elseif(ROUSE_GIT)
  include(FetchContent)
  FetchContent_Declare(rouse GIT_REPOSITORY "${ROUSE_GIT}" GIT_TAG main)
  FetchContent_MakeAvailable(rouse)
else()
  find_package(rouse 0.1 REQUIRED ${COMPONENTS} OPTIONAL_COMPONENTS unknown)
endif()

if(TARGET rouse-repro OR TARGET rouse_check)
  message(FATAL_ERROR "rouse brought its tools or tests unasked")
endif()

add_executable(fetch-c fetch.c)
target_link_libraries(fetch-c PRIVATE rouse::rouse)

if(NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  add_executable(fetch-cpp fetch.cpp)
  target_link_libraries(fetch-cpp PRIVATE rouse::rouse)
endif()
