/* Inside the peer: what its thread, which plays the steps, shares with its owner. */
#ifndef REPRO_PLAYER_H
#define REPRO_PLAYER_H

#include "peer/peer.h"
#include "peer/request.h"

enum { PLAYER_CHUNK_SIZE = 65536 };

enum order { ORDER_PLAY, ORDER_RELEASE, ORDER_HALF_CLOSE, ORDER_STOP };

struct peer {
    uv_thread_t thread;
    bool joined;

    uv_mutex_t mutex; /* guards the next four */
    enum order order;
    bool must_read;
    struct peer_facts published;
    struct copy_check check;
    uv_cond_t order_changed;

    /* The rest belongs to the thread. */
    struct peer_setup setup;
    struct wire wire;
    struct peer_facts facts;
    struct timeline timeline;
    struct text input;      /* received, and kept for an expect */
    struct request request; /* the latest */
    struct relay *relay;    /* from the first step that needs it */
    uint64_t random;
    int64_t sent_before_run; /* sends in a row share one moment of the timeline */
    int64_t known_read;      /* as of the last settle */
    bool in_run;
    bool in_tls;
    bool keeps_input;
    bool settle_gave_up;
    char chunk[PLAYER_CHUNK_SIZE];
};

/* Publishes the facts, and gives the owner's latest order. */
enum order player_sync(struct peer *peer);
/* Whether the step in hand should go on. */
bool player_may_continue(struct peer *peer);
/* Takes what has arrived, without waiting. */
void player_receive(struct peer *peer);
/* Waits for input, for room if `to_send`, or for at most `limit_ms`, and takes the input. */
void player_wait(struct peer *peer, bool to_send, int64_t limit_ms);
/* False if the bytes can never all be sent. */
bool player_transmit(struct peer *peer, const char *data, size_t size, bool last);
/* Adds to what was heard, as far as there is room. */
void player_hear(struct peer *peer, const char *data, size_t size);
void player_note_other_ending(struct peer *peer, enum wire_status status);
/* Moves the instant since when the peer waits for the program, unless the script is endless. */
void player_count_progress(struct peer *peer, int64_t at_ms);
void player_note(struct peer *peer, const char *what);
/* The steps that wait for the program to send. Each is false if the script cannot go on. */
bool play_expect(struct peer *peer, const struct step *step);
bool play_await_upload(struct peer *peer);
bool play_tls(struct peer *peer, const struct step *step);
bool play_relay(struct peer *peer, const struct step *step);
/* Closes the connection to the upstream, if there is one. */
void player_leave_upstream(struct peer *peer);
/* The thread's body; `argument` is the peer. */
void player_run(void *argument);

#endif
