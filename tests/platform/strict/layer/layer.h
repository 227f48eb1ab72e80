/* The strict layer: Windows as harsh as its contracts allow, between the library and the system.
 * docs/windows.md lists what it does. One lock covers all of its state. */
#ifndef STRICT_LAYER_H
#define STRICT_LAYER_H

#include <winsock2.h>

#include <mswsock.h>
#include <stdbool.h>
#include <stdint.h>

#include "platform/list.h"
#include "strict.h"

/* Sends the library's calls of the DLL function `name` to strict_`name`, whose type must match.
   The build finds these lines and renames the imports in a copy of the library. */
#define REPLACE_IMPORT(name)                                                                       \
    _Static_assert(sizeof(&(name) == &strict_##name), "the types are compared");                   \
    void (*const strict_import_##name)(void) = (void (*)(void))strict_##name

/* The same for a function that is linked statically. */
#define REPLACE_FUNCTION(name)                                                                     \
    _Static_assert(sizeof(&(name) == &strict_##name), "the types are compared")

/* start.c */

void strict_lock(void);
/* Unlocks, and reports `error` as Winsock does: SOCKET_ERROR and the last error, or 0. */
int strict_unlock(int error);
/* A number below `bound`, under the lock. */
uint32_t strict_draw(uint32_t bound);
int64_t strict_now_us(void);
/* Zeroed, and apart from the heap whose blocks the tests count. */
void *strict_allocate(size_t size);
void strict_release(void *block);
/* Names a breach of contract and ends the process. */
_Noreturn void strict_breach(const char *format, ...);

static inline bool strict_one_in(uint32_t count) {
    return strict_draw(count) == 0;
}

/* sockets.c */

typedef struct {
    rouse_link link;
    SOCKET handle;
    bool is_datagram;
    bool is_layered; /* by a provider that never skips a packet, and cannot hide ICMP errors */
    HANDLE port;     /* the one that the library believes it has joined */
    bool has_joined_kernel;
    bool skips_packets;
    int missing_context; /* the SO_UPDATE_ option that it still needs, or 0 */
    bool refuses_at_once;
    bool closes_abortively;
    bool has_sent;
    bool send_was_cancelled;
    bool is_reset;
    bool hides_closed_port, hides_expired_ttl;
    bool icmp_is_due;
} strict_socket;

/* The state of an open socket, made on first sight. */
strict_socket *strict_socket_of(SOCKET handle);
/* Locks first. */
strict_socket *strict_lock_socket(SOCKET handle);
void strict_check_connect(const strict_socket *socket, const struct sockaddr *peer);

/* transfer.c */

bool strict_is_reset(strict_socket *socket);
int strict_spell_reset(bool overlapped);
/* The error with which a receive or a send ends before it has begun, or 0. */
int strict_refuse_receive(strict_socket *socket, bool overlapped);
int strict_refuse_send(strict_socket *socket, bool overlapped);
/* A WSASend that is not overlapped. */
int strict_send_parts(SOCKET handle, WSABUF *parts, DWORD part_count, DWORD *count);

/* requests.c */

typedef enum {
    STRICT_RECEIVE,
    STRICT_SEND,
    STRICT_POLL,
    STRICT_ACCEPT,
    STRICT_CONNECT
} strict_kind;

typedef enum {
    STRICT_RUNNING, /* the system has it */
    STRICT_HELD,    /* it has ended, and the layer keeps that quiet until `due_us` */
    STRICT_QUEUED   /* its packet is on the library's port */
} strict_stage;

/* One overlapped call. The system sees only `real` and `copy`, never the library's memory. */
typedef struct {
    rouse_link link;
    strict_kind kind;
    strict_stage stage;
    strict_socket *socket; /* NULL once it is closed */
    SOCKET accepted;
    HANDLE port, event;

    OVERLAPPED real;
    OVERLAPPED *lent; /* NULL once the library has it back */
    OVERLAPPED lent_was;
    char *buffer, *buffer_was, *copy;
    size_t size;

    bool has_result, finished_at_once, is_cancelled;
    int error;
    DWORD count;
    int64_t due_us; /* while it runs, when a slow cancel takes effect; 0 for none */
} strict_request;

extern rouse_link strict_requests;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare. */
#define FOR_EACH_REQUEST(request)                                                                  \
    for (strict_request *request = strict_request_after(&strict_requests), *following;             \
         request && (following = strict_request_after(&request->link), true); request = following)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline strict_request *strict_request_after(rouse_link *link) {
    return link->next == &strict_requests ? NULL
                                          : ROUSE_CONTAINER(link->next, strict_request, link);
}

const char *strict_call_name(const strict_request *request);
strict_request *strict_borrow(strict_socket *socket, strict_kind kind, OVERLAPPED *overlapped,
                              void *buffer, size_t size);
void strict_require_untouched(const strict_request *request);
/* Checks that too, and writes the result into the lent memory. */
void strict_give_back(strict_request *request);
void strict_forget(strict_request *request);

/* kernel.c */

void strict_kernel_start(void);
void strict_kernel_wake(void);
void strict_kernel_join(strict_socket *socket);
/* Takes the error of the real call, and gives the one that the library is to see. */
int strict_kernel_submit(strict_request *request, int error);

/* pipes.c */

/* The first two are called under the lock. The third gives false if `handle` is no pipe. */
void strict_pipes_check_free(const void *block, size_t size);
void strict_pipes_close(HANDLE handle);
bool strict_pipes_cancel(HANDLE handle, OVERLAPPED *overlapped, BOOL *found);

/* timer.c */

/* Posts the packets of timers that are due. Gives the next such instant, or INT64_MAX. */
int64_t strict_timers_fire(int64_t now_us);
void strict_timers_close(HANDLE handle);

#endif
