/* What the forms of rouse_fetch_head share. */
#ifndef ROUSE_NET_FETCH_FETCH_H
#define ROUSE_NET_FETCH_FETCH_H

#include "rouse/fetch.h"

typedef struct {
    const char *call;
    int (*connect)(rouse_stream **stream, const char *address, rouse_tls_context *context);
    rouse_tls_context *context;
    const char *address;
    const void *request;
    size_t request_size;
    /* The rest is filled in by rouse_fetch_perform. */
    void *buffer;
    size_t capacity;
    size_t *count;
    rouse_instant deadline;
    const char *stage;
} fetch_job;

int rouse_fetch_perform(fetch_job *job, void *buffer, size_t capacity, size_t *count,
                        rouse_duration timeout);

#endif
