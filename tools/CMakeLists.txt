# As an archive, rouse-repro's code lends its option parser, escapes and start-up, and no more.
add_library(rouse_repro_archive STATIC)
target_link_libraries(rouse_repro_archive PUBLIC rouse_repro_objects)

file(GLOB sources CONFIGURE_DEPENDS head/*.c)
add_executable(rouse-head ${sources})
rouse_own_target(rouse-head)
target_link_libraries(rouse-head PRIVATE rouse_repro_archive)
