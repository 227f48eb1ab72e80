/* OpenSSL's error queue as a status and words. The queue belongs to the thread, not the task, so
   no wait may come between a call into OpenSSL and these, which leave it empty. */
#ifndef ROUSE_NET_TLS_REASON_H
#define ROUSE_NET_TLS_REASON_H

#include <openssl/ssl.h>

typedef struct {
    int status;
    char text[160];
} tls_reason;

/* Before calls into OpenSSL, since an error that other code left would be taken for theirs. */
void rouse_tls_prepare_thread(void);

/* After a failed call on `ssl`, or with NULL after one that concerns no connection. */
void rouse_tls_take_reason(tls_reason *reason, SSL *ssl);

#endif
