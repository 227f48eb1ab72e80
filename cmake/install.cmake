# What `cmake --install` lays down. An installed tree depends on no absolute path, so it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS rouse EXPORT rouse INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
install(FILES tools/gdb/rouse-gdb.py DESTINATION "${CMAKE_INSTALL_DATADIR}/rouse")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN "*.md" PATTERN "performance.*"
        PATTERN man EXCLUDE)
install(DIRECTORY examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)

foreach(tool rouse-repro rouse-head)
  if(NOT TARGET ${tool})
    continue()
  endif()
  install(TARGETS ${tool})
  install(FILES docs/man/${tool}.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  if(BUILD_SHARED_LIBS AND NOT DEFINED CMAKE_INSTALL_RPATH)
    file(RELATIVE_PATH to_libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(${tool} PROPERTIES
                          INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_libraries}")
  endif()
endforeach()

# find_package(rouse)
set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/rouse")
install(EXPORT rouse NAMESPACE rouse:: FILE rouseTargets.cmake DESTINATION "${package_directory}")
configure_file(cmake/rouseConfig.cmake.in rouseConfig.cmake @ONLY)
write_basic_package_version_file(rouseConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/rouseConfig.cmake"
              "${PROJECT_BINARY_DIR}/rouseConfigVersion.cmake" cmake/FindLibUV.cmake
        DESTINATION "${package_directory}")

# rouse.pc. A static library lists its dependencies openly, so that it links without --static.
set(pc_requires "")
set(pc_libraries "")
set(pc_flags "")
if(BUILD_SHARED_LIBS)
  set(pc_flags -DROUSE_SHARED)
else()
  if(ROUSE_WITH_LIBUV)
    string(APPEND pc_requires " libuv >= ${rouse_oldest_libuv}")
  endif()
  if(ROUSE_WITH_OPENSSL)
    string(APPEND pc_requires " libssl >= 3 libcrypto")
  endif()
  list(TRANSFORM rouse_windows_libraries PREPEND -l OUTPUT_VARIABLE pc_libraries)
  list(APPEND pc_libraries ${CMAKE_THREAD_LIBS_INIT})
  list(JOIN pc_libraries " " pc_libraries)
endif()
file(RELATIVE_PATH pc_to_prefix "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pc_to_prefix "${pc_to_prefix}")
file(RELATIVE_PATH pc_libraries_folder "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH pc_headers_folder "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

# The prefix is found from where rouse.pc lies, so that the tree can be moved. But for a symbolic link
# to that file, pkg-config gives the folder of the link. So the flags also name, in second place, where
# the tree was installed. That is known only when it is, and for a package it is not known at all.
set(pc_installed_headers [[@pc_installed_headers@]])
set(pc_installed_libraries [[@pc_installed_libraries@]])
configure_file(cmake/rouse.pc.in rouse.pc.in @ONLY)
string(CONFIGURE [[
  if(NOT CMAKE_INSTALL_PREFIX MATCHES "/_CPack_Packages/")
    get_filename_component(pc_prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    string(REGEX REPLACE "[ #'\"]" "\\\\\\0" pc_prefix "${pc_prefix}")
    set(pc_installed_headers "-I${pc_prefix}/@pc_headers_folder@")
    set(pc_installed_libraries "-L${pc_prefix}/@pc_libraries_folder@")
  endif()
  configure_file("@PROJECT_BINARY_DIR@/rouse.pc.in" "@PROJECT_BINARY_DIR@/rouse.pc" @ONLY)]]
  finish_pc @ONLY)
install(CODE "${finish_pc}")
install(FILES "${PROJECT_BINARY_DIR}/rouse.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
