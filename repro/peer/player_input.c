/* The steps that wait for the program to send something. */
#include "base/clock.h"
#include "peer/player.h"

#include <string.h>

static bool consume_text(struct text *input, const struct text *wanted) {
    size_t at = 0;
    for (; at + wanted->size <= input->size; at++) {
        if (memcmp(input->data + at, wanted->data, wanted->size) != 0) continue;
        text_drop_front(input, at + wanted->size);
        return true;
    }
    text_drop_front(input, at);
    return false;
}

static bool consume_request(struct peer *peer) {
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct request *request = &peer->request;
    bool is_whole = request_consume(request, &peer->input);
    if (request->stage != REQUEST_LINE) peer->facts.kept_alive = false;
    if (!is_whole && request->asks_continue && request->stage != REQUEST_HEADERS) {
        size_t count = 0;
        request->asks_continue = false;
        (void)peer->wire.operations.send(&peer->wire, go_on, strlen(go_on), false, &count);
    }
    if (!is_whole) return false;
    peer->facts.requests++;
    peer->facts.owes_reply = true;
    peer->facts.got_head_request = request->is_head;
    peer->facts.got_old_request = request->is_old;
    return true;
}

static bool consume(struct peer *peer, const struct step *step, int64_t *bytes_left) {
    if (step->kind == STEP_EXPECT_REQUEST) return consume_request(peer);
    if (step->text.size) return consume_text(&peer->input, &step->text);
    int64_t count = (int64_t)peer->input.size;
    if (step->kind == STEP_EXPECT) count = smaller(count, *bytes_left);
    text_drop_front(&peer->input, (size_t)count);
    if (step->kind == STEP_EXPECT_EOF) return peer->facts.other_ending == ENDING_HALF_CLOSE;
    if (count > 0) player_count_progress(peer, now_ms());
    *bytes_left -= count;
    return *bytes_left == 0;
}

/* A client that has had a reply need not ask again, so only its first request can be missing. */
bool play_expect(struct peer *peer, const struct step *step) {
    struct peer_facts *facts = &peer->facts;
    int64_t bytes_left = step->amount;
    int64_t limit_ms = step->within_ms ? now_ms() + step->within_ms : INT64_MAX;
    if (step->kind == STEP_EXPECT_REQUEST) {
        facts->kept_alive = facts->requests > 0 && !step->within_ms;
        if (facts->kept_alive && peer->request.asks_close) return false;
        peer->request = (struct request){0};
    }
    facts->deaf = false;
    facts->heard.size = 0;
    player_hear(peer, text_string(&peer->input), peer->input.size);
    if (step->within_ms) player_count_progress(peer, limit_ms);
    for (bool is_late = false; !consume(peer, step, &bytes_left);) {
        if (step->allows_eof && facts->other_ending != ENDING_NONE) {
            facts->expecting_line = 0;
            return true;
        }
        facts->expecting_line = facts->kept_alive ? 0 : step->line;
        if (is_late) facts->missed_within_ms = step->within_ms;
        if (is_late || facts->other_ending != ENDING_NONE || !player_may_continue(peer))
            return false;
        /* Read before the wait, so that what came in time counts even if this thread was held up.
         */
        is_late = now_ms() >= limit_ms;
        player_wait(peer, false, limit_ms - now_ms());
    }
    facts->expecting_line = 0;
    player_count_progress(peer, now_ms());
    if (step->kind == STEP_EXPECT) player_note(peer, "peer got what it expected");
    if (step->kind == STEP_EXPECT_REQUEST) player_note(peer, "peer got a request");
    return true;
}

/* A program may stop its upload once it has the answer, so only one that stops before is short. */
bool play_await_upload(struct peer *peer) {
    enum { QUIET_LIMIT_MS = 1500 };
    struct peer_facts *facts = &peer->facts;
    player_receive(peer);
    if (facts->upload_matched < NUMBERED_LINE_SIZE) return true;
    while (facts->upload_matched == facts->received && facts->received < peer->setup.upload_size &&
           facts->other_ending == ENDING_NONE && now_ms() - facts->upload_ms < QUIET_LIMIT_MS) {
        if (!player_may_continue(peer)) return false;
        player_wait(peer, false, QUIET_LIMIT_MS);
    }
    facts->awaited_upload = true;
    player_note(peer, "peer stopped waiting for the upload");
    return true;
}

bool play_tls(struct peer *peer, const struct step *step) {
    enum { HANDSHAKE_RECORD = 0x16, WAIT_MS = 25 };
    struct peer_facts *facts = &peer->facts;
    /* After `expect "STARTTLS"` the rest of that line may still lie before the handshake. */
    const char *input = text_string(&peer->input);
    const char *hello = memchr(input, HANDSHAKE_RECORD, peer->input.size);
    text_drop_front(&peer->input, hello ? (size_t)(hello - input) : peer->input.size);
    wire_begin_tls(&peer->wire, peer->setup.identity, (int)step->amount, &peer->input);
    peer->input.size = 0;
    peer->in_tls = facts->in_handshake = true;
    facts->deaf = false;
    facts->expecting_line = step->line;
    enum wire_status status;
    while ((status = wire_shake_hands(&peer->wire, &facts->tls_failure)) == WIRE_AGAIN) {
        if (!player_may_continue(peer)) return false;
        peer->wire.operations.wait(&peer->wire, true, false, WAIT_MS);
    }
    if (status != WIRE_OK) {
        player_note_other_ending(peer, status);
        return false;
    }
    facts->in_handshake = false;
    facts->expecting_line = 0;
    player_count_progress(peer, now_ms());
    player_note(peer, "TLS handshake done");
    return true;
}
