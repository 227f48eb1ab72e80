/* Apart from fetch.c, so that a static program that uses no TLS takes in none of OpenSSL. */
#include "net/fetch/fetch.h"

int rouse_fetch_head_tls(const char *address, rouse_tls_context *context, void *buffer,
                         size_t capacity, size_t *count, rouse_duration timeout) {
    fetch_job job = {"rouse_fetch_head_tls", rouse_tls_connect, context, .address = address};
    return rouse_fetch_perform(&job, buffer, capacity, count, timeout);
}

int rouse_fetch_reply_tls(const char *address, rouse_tls_context *context, const void *request,
                          size_t request_size, void *buffer, size_t capacity, size_t *count,
                          rouse_duration timeout) {
    fetch_job job = {"rouse_fetch_reply_tls", rouse_tls_connect,  context,
                     .address = address,      .request = request, .request_size = request_size};
    return rouse_fetch_perform(&job, buffer, capacity, count, timeout);
}
