/* The memory between OpenSSL and the transport. OpenSSL only ever copies to and from it, so no task
   parks inside OpenSSL and no call into it ever wants to write.

   A server may hold many idle connections, so large buffers exist only while bytes are on the move.
   A read that may wait for long does so with a small one. */
#ifndef ROUSE_NET_TLS_BUFFERS_H
#define ROUSE_NET_TLS_BUFFERS_H

#include <openssl/bio.h>
#include <stdbool.h>

typedef struct {
    unsigned char *data;
    size_t start;
    size_t end;
    size_t capacity;
} tls_queue;

enum { TLS_SMALL_INPUT_BYTES = 1024 };

typedef struct {
    tls_queue input;
    tls_queue output;
    /* Output that the transport has been shown. It stays where it is while a write is parked on
       it, though the reader may make OpenSSL add more output. */
    tls_queue sending;
    int failure; /* why output was refused */
    unsigned char small_input[TLS_SMALL_INPUT_BYTES];
} tls_buffers;

/* For a BIO whose data is a tls_buffers. NULL without memory. */
BIO_METHOD *rouse_tls_buffers_method(void);

/* NULL for a BIO of any other method. */
tls_buffers *rouse_tls_buffers_of(BIO *bio);

/* Empties the input, which OpenSSL has used up, and makes room for a read of the transport. */
void rouse_tls_buffers_renew_input(tls_buffers *buffers, bool is_inside_record);

/* Each frees its buffers if they are empty. No call on the transport may be using them. */
void rouse_tls_buffers_release_input(tls_buffers *buffers);
void rouse_tls_buffers_release_output(tls_buffers *buffers);

/* How many bytes are at sending.data + sending.start to be sent next; 0 if there is no output. */
size_t rouse_tls_buffers_next_output(tls_buffers *buffers);

/* Bytes of output that have not been sent. */
size_t rouse_tls_buffers_backlog(const tls_buffers *buffers);

void rouse_tls_buffers_free(tls_buffers *buffers);

#endif
