# What `cmake --install` lays down. An installed tree names no absolute path, so it can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS rouse EXPORT rouse INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
install(FILES tools/gdb/rouse-gdb.py DESTINATION "${CMAKE_INSTALL_DATADIR}/rouse")
install(FILES LICENSE README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC FILES_MATCHING PATTERN "*.md" PATTERN "performance.*"
        PATTERN man EXCLUDE)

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
    string(APPEND pc_requires " libuv")
  endif()
  if(ROUSE_WITH_OPENSSL)
    string(APPEND pc_requires " libssl libcrypto")
  endif()
  list(TRANSFORM rouse_windows_libraries PREPEND -l OUTPUT_VARIABLE pc_libraries)
  list(APPEND pc_libraries ${CMAKE_THREAD_LIBS_INIT})
  list(JOIN pc_libraries " " pc_libraries)
endif()
file(RELATIVE_PATH pc_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/rouse.pc.in rouse.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/rouse.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
