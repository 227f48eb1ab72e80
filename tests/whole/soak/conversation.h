/* One connection of the soak: both ends send at once, check every byte, and are interrupted. */
#ifndef TEST_CONVERSATION_H
#define TEST_CONVERSATION_H

#include "harness.h"

#include <stdatomic.h>

/* What ends a conversation early. All but the first two strike at `plan.strike_at`. */
typedef enum {
    UNDISTURBED,
    EARLY_DEADLINE, /* the client's, during its connect or handshake */
    DEADLINE,
    CANCEL,
    TOKEN_FROM_ANOTHER_THREAD,
    ABORT,
    DISTURBANCES
} disturbance;

typedef enum { CLIENT, SERVER } side;

/* The client sends this first. The server is in the same process, so it goes as it is. */
typedef struct {
    uint64_t seed;
    uint64_t sizes[2];    /* of what each side sends */
    uint64_t strike_at;   /* bytes that the victim has read */
    rouse_duration pause; /* from one write to the next */
    uint32_t disturbance;
    uint32_t victim;
} plan;

/* A server of TCP or of one version of TLS, and the totals of both ends of its connections. */
typedef struct {
    const char *name;
    test_server server;
    rouse_tls_context *contexts[2]; /* for each side; NULL for TCP */
    atomic_int handlers;            /* that are running */
    atomic_ullong whole, cut_short, interrupted_calls, bytes;
} service;

/* The next number below `bound` in the sequence that `state` stands for. */
uint64_t draw(uint64_t *state, uint64_t bound);

plan brief_plan(uint64_t seed);
/* An undisturbed trickle that goes on for about this long. */
plan lasting_plan(uint64_t seed, rouse_duration duration);

/* Each fails the case if its end breaks a rule of streams. The second is the handler of a
   server, and `arg` its service. */
void converse_as_client(service *with, const plan *agreed);
int converse_as_server(rouse_stream *stream, void *arg);

#endif
