/* The certificate authorities that the operating system trusts. */
#ifndef ROUSE_PLATFORM_ROOTS_H
#define ROUSE_PLATFORM_ROOTS_H

#include <stddef.h>

typedef void (*os_root_visitor)(const unsigned char *der, size_t size, void *arg);

/* Visits each root that may vouch for a server. ROUSE_ENOTSUP where the system keeps its roots in
   the files that OpenSSL finds by itself. */
int rouse_os_visit_roots(os_root_visitor visit, void *arg);

#endif
