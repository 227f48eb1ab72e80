/* The peer plays a script on one connection, on a thread of its own. */
#ifndef REPRO_PEER_H
#define REPRO_PEER_H

#include "base/timeline.h"
#include "peer/tls_wire.h"
#include "relay/upstream.h"
#include "script/copy_check.h"

enum ending { ENDING_NONE, ENDING_HALF_CLOSE, ENDING_CLOSE, ENDING_RESET };

/* The first bytes that the latest expect was offered. */
struct heard {
    char bytes[80];
    size_t size;
};

/* What the peer did and saw. Instants are now_ms(), or 0 for "has not happened". */
struct peer_facts {
    int64_t connected_ms;
    int64_t progress_ms; /* since when it waits for the program; ahead of now during a pause */
    int64_t last_send_ms;
    int64_t longest_gap_ms; /* between two sends of an endless repeat */
    int64_t upload_ms;      /* when it last got a large piece of input */
    int64_t sent;
    int64_t sent_in_lines; /* up to the last line end that it sent */
    int64_t received;
    enum ending ending; /* the first that it asked its socket for */
    int64_t ended_ms;
    bool ended_alone;         /* all that it sent had been read by then */
    enum ending other_ending; /* a FIN shows as ENDING_HALF_CLOSE */
    int64_t other_ended_ms;
    bool other_ended_first;
    bool other_ended_unserved; /* before the peer had sent anything */
    bool skipped_notify;       /* under TLS, its FIN had no close_notify before it */
    int expecting_line;        /* of the expect that is not yet met, or never was */
    int64_t missed_within_ms;  /* the limit of that expect, if it ran out */
    struct heard heard;
    bool in_handshake;       /* that line is a `tls` step */
    const char *tls_failure; /* why the handshake failed, or NULL */
    int requests;            /* whole ones, taken by `expect request` */
    bool owes_reply;         /* it has sent nothing since the last of them */
    bool kept_alive;         /* it has answered them, and waits in case there is another */
    int64_t upload_matched;  /* how many of the first bytes received are those of its stdin */
    bool awaited_upload; /* it held its answer back until that upload was whole or had stopped */
    bool got_head_request;
    bool got_old_request; /* in HTTP/1.0 */
    bool send_blocked;
    bool deaf;           /* it leaves its input unread */
    int64_t left_unread; /* in its socket, while it is deaf */
    bool echoing;
    bool endless; /* in a stall or an endless repeat */
    bool released;
    bool closed;   /* by a close or a reset */
    bool finished; /* no step is left */
    struct copy_facts copy;
};

struct peer_setup {
    const struct script *script;
    uint64_t seed;    /* 0: exact pauses, unsplit sends */
    bool checks_echo; /* the copy of the stream comes back on the wire */
    bool starts_deaf;
    bool starts_tls; /* as if the script began with `tls` */
    bool lingers; /* a close sends its FIN and goes on reading, so that no late write meets a reset
                   */
    bool holds_fin_back; /* until the program has read the data before it */
    int64_t
        blind_settle_ms; /* the limit of a settle where only the output can tell; 0: the usual */
    int64_t delay_ms;    /* before the first step */
    int64_t upload_size; /* of the program's stdin, if `start-reading` is to await its upload */
    const struct tls_identity *identity; /* needed if there is TLS */
    const struct upstream *upstream;     /* needed if the script relays */
    /* If set, the peer's thread calls this for each moment, soon after it has passed. */
    void (*log)(void *context, const char *what);
    /* Likewise for each piece of the reply, if it `checks_echo`. */
    void (*on_reply)(void *context, const char *data, size_t size);
    void *context;
};

struct peer;

/* Takes over `wire`. NULL if no thread can be started. */
struct peer *peer_start(const struct peer_setup *setup, struct wire *wire);
struct peer_facts peer_facts(struct peer *peer);
/* Hands in the next bytes of the program's copy of the stream. */
void peer_check_copy(struct peer *peer, const char *data, size_t size);
/* Ends a stall or an endless repeat with one parting line, and then a half-close if asked. A
   second call may add the half-close. */
void peer_release(struct peer *peer, bool half_close);
/* Makes a deaf peer read again. */
void peer_resume_reading(struct peer *peer);
/* Stops the script and waits for the thread, but leaves the socket as it is. */
void peer_stop(struct peer *peer);
/* Stops the script, and resets the connection. */
void peer_abort(struct peer *peer);
/* Only after peer_stop. */
const struct timeline *peer_timeline(const struct peer *peer);
void peer_destroy(struct peer *peer);

#endif
