/* This buffer is not a thread-local variable because of ROUSE_HOT_THREAD_LOCAL. One such variable
 * puts all the thread-locals of a library into glibc's static reserve, which has some 1,600 bytes
 * for everything that a process loads by dlopen. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "platform/thread.h"
#include "rouse/status.h"

static pthread_key_t key;
static atomic_bool has_key;

/* The destructor is the C library's, so a thread can end after this library has been unloaded. */
static void make_key(void) {
    has_key = pthread_key_create(&key, free) == 0;
}

/* A process has only so many keys, and may load and unload a plug-in any number of times. */
__attribute__((destructor)) static void give_key_back(void) {
    if (!atomic_exchange(&has_key, false)) return;
    free(pthread_getspecific(key));
    pthread_key_delete(key);
}

char *rouse_os_thread_text(bool create) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (create) pthread_once(&once, make_key);
    if (!has_key) return NULL;
    char *text = pthread_getspecific(key);
    if (text || !create) return text;
    text = calloc(ROUSE_DETAIL_SIZE, 1);
    if (pthread_setspecific(key, text) == 0) return text;
    free(text);
    return NULL;
}
