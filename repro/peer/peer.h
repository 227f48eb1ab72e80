/* The peer plays a script on one connection, on a thread of its own. */
#ifndef REPRO_PEER_H
#define REPRO_PEER_H

#include "base/timeline.h"
#include "peer/wire.h"
#include "script/copy_check.h"

enum ending { ENDING_NONE, ENDING_HALF_CLOSE, ENDING_CLOSE, ENDING_RESET };

/* What the peer did and saw. Instants are now_ms(), or 0 for "has not happened". */
struct peer_facts {
    int64_t connected_ms;
    int64_t progress_ms; /* since when it waits for the program; ahead of now during a pause */
    int64_t last_send_ms;
    int64_t sent;
    int64_t received;
    enum ending ending; /* the first that it asked its socket for */
    int64_t ended_ms;
    bool ended_alone;         /* all that it sent had been read by then */
    enum ending other_ending; /* a FIN shows as ENDING_HALF_CLOSE */
    bool other_ended_first;
    int expecting_line; /* of the expect that is not yet met, or never was */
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
