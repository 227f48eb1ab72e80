/* Everything that a diagnosis may rest on. The name of the case is deliberately not here. */
#ifndef REPRO_EVIDENCE_H
#define REPRO_EVIDENCE_H

#include "peer/peer.h"
#include "system/system.h"

struct exit_facts {
    int64_t at_ms; /* 0 while the program runs */
    int64_t status;
    int signal_number;
};

enum load {
    LOAD_IDLE,
    LOAD_LOW,    /* next to no CPU, but the platform cannot tell a wait from a starved loop */
    LOAD_UNSURE, /* too much CPU for a wait, too little for a loop */
    LOAD_SPINNING
};

/* A probe changes one thing for a program that already hangs, to see what it was waiting for. */
enum probe {
    PROBE_NONE,
    PROBE_LINE,     /* a read that its timeout left parked still takes data */
    PROBE_FIN,      /* after the line: a program that buffers its output shows it at the end */
    PROBE_RESET,    /* a reader that slept through the FIN gets a new event */
    PROBE_DRAIN,    /* the peer reads again, and a write that was blocked goes on */
    PROBE_NEIGHBOUR /* a server is rid of its other, stalled connection */
};
enum reaction { REACTION_UNSEEN, REACTION_NONE, REACTION_WENT_ON };

struct evidence {
    /* What was asked of the program. */
    bool is_server;
    enum want want;
    int64_t timeout_ms;
    int64_t wanted_bytes;   /* that its copy must hold; -1: no fixed number */
    int64_t failure_status; /* the one exit status that reports a failure; 0: any other than 0 */
    bool resets_blur;
    bool is_built_in;     /* the program's author did not write the script */
    bool copy_is_implied; /* that author's script does not say what output it wants */
    bool timeout_runs;    /* the program has `timeout_ms`, even if no timeout is wanted of it */
    bool lacks_timeout;   /* nothing says that it has any */
    bool need_not_retry;  /* it may report a request that got no reply */
    bool allows_success;  /* it may exit 0 after all, if its output is the one that is wanted */
    bool connect_unanswered;
    bool is_local; /* the stream is a pipe or a local socket */

    /* What happened. */
    int64_t started_ms;
    struct peer_facts peer; /* all 0 if there never was a connection */
    bool had_neighbour;     /* the server took another connection first */
    struct exit_facts exit;
    bool hung;
    struct socket_row program_socket; /* when last seen */
    struct socket_row peer_socket;
    bool fin_lay_unread;  /* at the last two looks */
    bool released_socket; /* it held the socket once, and is known to have closed it */
    enum load load;
    int64_t cpu_ms; /* within the last window_ms of the hang */
    int64_t window_ms;
    int64_t complained_ms; /* when it last wrote to stderr, or 0 */
    int64_t late_ms;       /* how long it had waited when it was found far past its timeout, or 0 */
    int64_t abandoned_ms;  /* how long it kept a timed-out connection open beside a new one, or 0 */
    int attempts; /* connects beyond those that its script provides for; all, if none is answered */
    bool is_connecting;   /* when last seen */
    bool never_came_back; /* the script has a part for a connection that did not come */
    int64_t stdin_taken;  /* the size of its stdin, if it read all of one whose upload is checked */
    const struct phrase *missing_phrase;
    int64_t phrase_count; /* how often that one was found */
    enum probe probe;
    enum reaction reaction;
};

/* A program that connects more often than this is not getting anywhere. */
enum { ATTEMPT_LIMIT = 10 };

/* Less than this is a request, and shows nothing of how the program writes. */
enum { LEAST_UPLOAD = 32768 };

/* The peer will never end the stream, on purpose, and only a timeout can end the wait. A program
   that was handed a timeout of a minute, since its script wants success, is not in that position.
 */
static inline bool only_a_timeout_helps(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    if (!peer->endless || peer->kept_alive) return false;
    if (evidence->want == WANT_TIMEOUT) return true;
    return !peer->expecting_line &&
           (evidence->want == WANT_FAILURE || evidence->timeout_runs || evidence->lacks_timeout);
}

/* The FIN has arrived, and the count of unread bytes cannot say whether the program knows: Linux
   takes a FIN off the count as soon as a read takes the data in front of it. */
static inline bool fin_may_be_unseen(const struct evidence *evidence) {
    struct socket_row row = evidence->program_socket;
    return row.state == SOCKET_CLOSE_WAIT &&
           (row.unread < 0 || (row.unread == 0 && !evidence->peer.ended_alone));
}

/* The peer does not read, and more has been written than its socket holds. Where the program's
   send queue cannot be seen, a well filled socket at the peer's end has to stand for it. */
static inline bool write_may_be_blocked(const struct evidence *evidence) {
    int64_t unsent = evidence->program_socket.unsent;
    if (!evidence->peer.deaf || evidence->peer.closed) return false;
    return unsent < 0 ? evidence->peer.left_unread >= 8192 : unsent > 1;
}

#endif
