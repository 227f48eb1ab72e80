if(ROUSE_WITH_OPENSSL)
  rouse_add_suite(tls LIBRARIES rouse_openssl
    SOURCES contexts.c certificates.c handshake.c records.c endings.c fetch.c plain_peer.c
            ../conformance/tls_fixtures.c)
  target_include_directories(rouse_test_tls PRIVATE ../conformance)
endif()

# Linked first, the stand-ins for a build without OpenSSL take the place of the library's TLS.
if(NOT BUILD_SHARED_LIBS OR NOT ROUSE_WITH_OPENSSL)
  rouse_add_suite(no_tls SOURCES without_openssl.c)
  if(ROUSE_WITH_OPENSSL)
    add_library(rouse_no_tls OBJECT "${PROJECT_SOURCE_DIR}/net/tls/no_tls.c")
    rouse_own_target(rouse_no_tls)
    target_compile_options(rouse_no_tls PRIVATE $<TARGET_PROPERTY:rouse,COMPILE_OPTIONS>)
    target_include_directories(rouse_no_tls PRIVATE "${PROJECT_SOURCE_DIR}/include")
    target_link_libraries(rouse_test_no_tls PRIVATE rouse_no_tls)
  endif()
endif()
