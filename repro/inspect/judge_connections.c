/* Which TCP connections are stuck, and why. Most quiet connections are healthy, so silence alone
 * convicts none: somebody must be waiting, or something must lie in a queue. */
#include "base/clock.h"
#include "inspect/inspection.h"

#include <stdlib.h>
#include <string.h>

enum {
    BACKLOG_BYTES = 16384,    /* more unread than this is a transfer, and no single message */
    LONGEST_PAUSE_MS = 30000, /* of a reader that keeps to a rate */
    APART_MS = 50,            /* two packets that are further apart did not come as one */
    POOL_TIMEOUT_MS = 900     /* no server drops idle connections sooner than after a second */
};

struct connection {
    const struct inspection *inspection;
    struct subject *subject;
    const struct tcp_socket *socket, *other;
    const struct process *process;
    const struct activity *activity;
    struct waiter wait;
};

static int64_t bytes_read(const struct tcp_socket *socket) {
    return socket->bytes_in - socket->unread;
}

static const struct tcp_socket *earlier(const struct inspection *inspection,
                                        const struct tcp_socket *socket) {
    const struct tcp_socket *then = scene_same_socket(inspection->before, socket);
    return then && then->object == socket->object ? then : NULL;
}

/* The holder that matters is the one that waits on the socket, or else the oldest. */
static struct end end_of(const struct scene *scene, const struct tcp_socket *socket, bool in_tree) {
    struct end end = {.socket = socket};
    if (!socket) return end;
    const struct tcp_socket *listener = scene_listener(scene, socket->network, socket->local);
    struct holders listeners = scene_holders(scene, OBJECT_SOCKET, listener ? listener->object : 0);
    if (listeners.count) end.listener = listeners.items->process;
    end.unaccepted = !socket->object && listener && listener->unread > 0 &&
                     (socket->state == STATE_ESTABLISHED || socket->state == STATE_CLOSE_WAIT);
    end.holders = end.unaccepted ? listeners : scene_holders(scene, OBJECT_SOCKET, socket->object);
    for (size_t index = 0; index < end.holders.count; index++) {
        const struct holder *holder = &end.holders.items[index];
        if ((!in_tree || holder->process->in_tree) &&
            (!end.holder || holder->wait.kind > end.holder->wait.kind))
            end.holder = holder;
    }
    return end;
}

static bool is_shared(const struct end *end) {
    size_t at = 0;
    return next_other_holder(end, &at) != NULL;
}

/* The process that accepted or made it has passed it on, and nobody has a use for it. A forked
   worker that is only slow looks like that too, so it counts only beside its parent or under
   another name. */
static bool is_leaked(const struct end *end) {
    const struct holder *holder = end->holder;
    if (!holder || end->unaccepted || holder->wait.kind || !holder->process->waits_known)
        return false;
    return is_shared(end) ||
           (end->listener && strcmp(end->listener->name, holder->process->name) != 0);
}

static bool far_is_stopped(const struct connection *connection) {
    const struct holder *holder = connection->subject->theirs.holder;
    return holder && activity_of(connection->inspection, holder->process)->stopped;
}

/* The kernel goes on taking bytes for a while after a reader has stopped. So where the reader can
   be seen, what counts is whether it reads. */
static bool output_is_stalled(const struct connection *connection) {
    const struct tcp_socket *socket = connection->socket, *other = connection->other;
    const struct tcp_socket *then = earlier(connection->inspection, socket);
    if (!then || then->unsent <= 0 || socket->unsent <= 0 || socket->state == STATE_SYN_SENT)
        return false;
    const struct tcp_socket *other_then = other ? earlier(connection->inspection, other) : NULL;
    if (!other_then) return socket->bytes_out == then->bytes_out;
    return bytes_read(other) == bytes_read(other_then) &&
           (socket->bytes_out == then->bytes_out || socket->since_data_out_ms > 500);
}

static bool moves(const struct connection *connection) {
    const struct tcp_socket *socket = connection->socket, *other = connection->other;
    const struct tcp_socket *then = earlier(connection->inspection, socket);
    if (!then) return true;
    bool reads = bytes_read(socket) != bytes_read(then);
    if (output_is_stalled(connection))
        return reads && !(connection->wait.kind == WAIT_DIRECT && connection->wait.to_write);
    const struct tcp_socket *other_then = other ? earlier(connection->inspection, other) : NULL;
    return reads || socket->state != then->state || socket->bytes_out != then->bytes_out ||
           socket->unsent != then->unsent || (socket->unread > 0 && then->unread == 0) ||
           (other_then && bytes_read(other) != bytes_read(other_then));
}

/* A reader under a rate limit takes a bufferful, and then rests for as long as that is worth. */
static bool is_throttled(const struct inspection *inspection, const struct end *end) {
    const struct tcp_socket *socket = end->socket;
    if (!end->holder || socket->unread < BACKLOG_BYTES || bytes_read(socket) < BACKLOG_BYTES ||
        socket->since_data_in_ms > LONGEST_PAUSE_MS || end->holder->wait.to_write)
        return false;
    const struct activity *activity = activity_of(inspection, end->holder->process);
    return activity->effort.sleeps > 0 || activity->busy;
}

/* A computation stays in user code or touches new memory, and work on files shows in the counts of
   bytes. A loop around a call that returns at once does none of that. */
static bool makes_idle_calls(const struct activity *activity) {
    const struct effort *effort = &activity->effort;
    return activity->busy && !activity->moves_bytes && effort->kernel_ms * 25 > effort->cpu_ms &&
           effort->bytes_read < 4096 && effort->page_faults < 1000;
}

static bool spins_on_open_socket(const struct connection *connection) {
    const struct activity *activity = connection->activity;
    if (!makes_idle_calls(activity) || activity->has_ended_socket ||
        activity->effort.bytes_written > 4096 || activity->effort.sleeps > 100)
        return false;
    return connection->socket->polled || connection->socket->unread > 0 ||
           connection->wait.kind == WAIT_IN_LOOP;
}

static enum reason judge_stalled_output(const struct connection *connection) {
    const struct tcp_socket *other = connection->other;
    if (far_is_stopped(connection)) return REASON_READER_STOPPED;
    if (other && other->unsent > 0 && connection->socket->unread > 0) return REASON_BOTH_WRITE;
    if (other && is_throttled(connection->inspection, &connection->subject->theirs))
        return REASON_THROTTLED;
    return connection->socket->retransmitting ? REASON_NOTHING_ACKNOWLEDGED : REASON_READER_DEAF;
}

static bool was_answered(const struct tcp_socket *socket) {
    return socket->segments_out > 0 && socket->bytes_in > (socket->state == STATE_CLOSE_WAIT) &&
           socket->since_data_in_ms <= socket->since_data_out_ms;
}

/* Linux takes a FIN off the count of unread bytes as soon as a read takes the data in front of it,
   so a count of 0 proves that the program saw the end only if the FIN came alone. */
static enum reason judge_after_fin(const struct connection *connection) {
    const struct tcp_socket *socket = connection->socket;
    const struct waiter *wait = &connection->wait;
    int64_t fin_after_data_ms = socket->since_data_in_ms - socket->since_packet_in_ms;
    if (makes_idle_calls(connection->activity)) return REASON_SPINS_AT_THE_END;
    if (socket->unread == 1 && !wait->kind && !connection->subject->ours.listener &&
        was_answered(socket) && fin_after_data_ms >= POOL_TIMEOUT_MS)
        return REASON_STALE_IN_POOL;
    if (connection->activity->busy) return REASON_FIN_AND_BUSY;
    if (socket->unread > 0) return REASON_FIN_UNREAD;
    if (is_leaked(&connection->subject->ours) && connection->subject->theirs.holder)
        return REASON_LEAKED_HERE;
    if (socket->bytes_in <= 1) return REASON_LEFT_OPEN;
    /* A loop that asks for EPOLLRDHUP, as Go's does, has been told of the FIN. */
    if (wait->edge && wait->to_read && wait->thread && !wait->told_of_fins)
        return REASON_FIN_WITHOUT_EDGE;
    return fin_after_data_ms > APART_MS ? REASON_LEFT_OPEN : REASON_FIN_MAYBE_UNSEEN;
}

/* A TLS 1.3 server sends session tickets right after the handshake. They lie unread in a connection
   that a pool has opened and not yet used. */
static bool holds_only_tickets(const struct tcp_socket *socket) {
    return socket->unread >= 100 && socket->unread <= 2048 && bytes_read(socket) >= 500 &&
           socket->segments_out >= 2 && socket->segments_out <= 3 &&
           socket->since_data_out_ms - socket->since_data_in_ms < 500;
}

static enum reason judge_unread_data(const struct connection *connection) {
    if (connection->activity->busy) return REASON_WAITS_ITS_TURN;
    return holds_only_tickets(connection->socket) && !connection->subject->ours.listener
               ? REASON_UNUSED
               : REASON_DATA_UNREAD;
}

/* Whether this wait is what the whole program is waiting for. A pool's reader thread, or an event
   loop with other things to do, waits in the same way on a connection that is merely idle. */
static bool holds_up_program(const struct connection *connection) {
    const struct process *process = connection->process;
    const struct waiter *wait = &connection->wait;
    bool on_main = wait->thread == process->id;
    if (wait->kind == WAIT_DIRECT && on_main) return true;
    return (wait->kind == WAIT_DIRECT || wait->endless) && (on_main || process->main_is_joining) &&
           process->connection_count == 1 && !process->listens;
}

/* Many small writes that were never answered are a stream of logs or metrics, and no request. */
static bool has_open_request(const struct tcp_socket *socket) {
    if (socket->state == STATE_FIN_WAIT_2) return true;
    bool one_way = !socket->bytes_in && socket->segments_out > 3 &&
                   socket->bytes_out / socket->segments_out < 1000;
    return socket->segments_out > 0 && !was_answered(socket) && !one_way;
}

static enum reason judge_quiet_server(const struct connection *connection) {
    const struct subject *subject = connection->subject;
    const struct holder *theirs = subject->theirs.holder;
    if (connection->wait.kind == WAIT_DIRECT && far_is_stopped(connection))
        return REASON_PEER_STOPPED;
    if (is_leaked(&subject->ours) && theirs && theirs->wait.kind == WAIT_DIRECT &&
        theirs->wait.to_read)
        return REASON_LEAKED_HERE;
    if (is_shared(&subject->ours)) return REASON_SHARED;
    return connection->wait.kind ? REASON_CLIENT_QUIET : REASON_UNUSED;
}

static enum reason judge_quiet_client(const struct connection *connection) {
    const struct subject *subject = connection->subject;
    const struct waiter *wait = &connection->wait;
    bool unseen = !connection->process->waits_known;
    const struct tcp_socket *other = connection->other;
    bool request_unread = other && other->unread > (other->state == STATE_CLOSE_WAIT);
    bool may_wait = wait->to_read || unseen;
    bool needs_answer = holds_up_program(connection) ||
                        (may_wait && (request_unread || has_open_request(connection->socket)));
    if (far_is_stopped(connection) && (needs_answer || request_unread || wait->kind == WAIT_DIRECT))
        return REASON_PEER_STOPPED;
    if (may_wait && is_leaked(&subject->theirs) && (needs_answer || wait->kind == WAIT_DIRECT))
        return REASON_LEAKED_THERE;
    if (needs_answer) return request_unread ? REASON_REQUEST_UNREAD : REASON_PEER_SILENT;
    if (is_shared(&subject->ours)) return REASON_SHARED;
    if (wait->kind) return REASON_WATCHED;
    return unseen ? REASON_WAITS_UNSEEN : REASON_UNUSED;
}

/* For a system that shows states and no queues. */
static enum reason judge_blind(const struct connection *connection) {
    const struct tcp_socket *then =
        scene_same_socket(connection->inspection->before, connection->socket);
    enum tcp_state state = connection->socket->state;
    if (!then || then->state != state) return REASON_MOVING;
    if (state == STATE_SYN_SENT) return REASON_CONNECTING;
    if (far_is_stopped(connection)) return REASON_SUSPENDED_BLIND;
    if (state != STATE_CLOSE_WAIT) return REASON_BLIND;
    bool uses_cpu = connection->activity->effort.cpu_ms > connection->inspection->watched_ms / 50;
    return uses_cpu ? REASON_FIN_AND_BUSY : REASON_FIN_BLIND;
}

static enum reason judge_quiet(const struct connection *connection) {
    const struct tcp_socket *socket = connection->socket;
    const struct activity *activity = connection->activity;
    if (socket->state == STATE_CLOSED)
        return makes_idle_calls(activity) ? REASON_SPINS_AT_THE_END : REASON_ENDED;
    if (socket->state == STATE_SYN_SENT) return REASON_CONNECTING;
    if (activity->stopped && (socket->unread > 0 || connection->subject->ours.unaccepted))
        return REASON_STOPPED_ITSELF;
    if (connection->subject->ours.unaccepted)
        return activity->moves_bytes || activity->busy ? REASON_WAITS_ITS_TURN
                                                       : REASON_NOT_ACCEPTED;
    if (output_is_stalled(connection)) return judge_stalled_output(connection);
    if (!makes_idle_calls(activity) &&
        is_throttled(connection->inspection, &connection->subject->ours))
        return REASON_THROTTLED;
    if (socket->state == STATE_CLOSE_WAIT) return judge_after_fin(connection);
    if (spins_on_open_socket(connection)) return REASON_SPINS_ON_NOTHING;
    if (socket->unread > 0) return judge_unread_data(connection);
    return connection->subject->ours.listener ? judge_quiet_server(connection)
                                              : judge_quiet_client(connection);
}

static struct connection connection_of(const struct inspection *inspection,
                                       struct subject *subject) {
    const struct holder *holder = subject->ours.holder;
    return (struct connection){.inspection = inspection,
                               .subject = subject,
                               .socket = subject->ours.socket,
                               .other = subject->theirs.socket,
                               .process = holder->process,
                               .activity = activity_of(inspection, holder->process),
                               .wait = holder->wait};
}

static bool is_blind(const struct tcp_socket *socket) {
    return socket->unread < 0 && socket->state != STATE_CLOSED;
}

/* Whether a process spins depends on all its connections, so movement is settled first. */
static void add_connection(struct inspection *inspection, const struct tcp_socket *socket) {
    const struct scene *scene = inspection->after;
    struct subject subject = {.ours = end_of(scene, socket, true),
                              .quiet_ms =
                                  smaller(socket->since_data_in_ms, socket->since_data_out_ms)};
    if (!subject.ours.holder || socket->state == STATE_LISTEN) return;
    if (socket->state == STATE_SYN_SENT) subject.quiet_ms = -1; /* its clocks have yet to start */
    subject.theirs = end_of(scene, scene_other_end(scene, socket), false);
    struct connection connection = connection_of(inspection, &subject);
    struct activity *activity = activity_of(inspection, connection.process);
    if (is_blind(socket))
        subject.reason = judge_blind(&connection);
    else
        subject.reason = moves(&connection) ? REASON_MOVING : REASON_COUNT;
    activity->moves_bytes |= subject.reason == REASON_MOVING;
    activity->has_ended_socket |=
        socket->state == STATE_CLOSE_WAIT || socket->state == STATE_CLOSED;
    inspection_add(inspection, subject);
}

/* With both ends in the tree, one hang would be told twice: the surer telling stays. */
static void drop_second_tellings(struct inspection *inspection) {
    const struct scene *scene = inspection->after;
    enum reason *reasons = allocate(scene->socket_count, sizeof *reasons);
    for (size_t index = 0; index < scene->socket_count; index++)
        reasons[index] = REASON_COUNT;
    struct subject *end = inspection->subjects + inspection->subject_count;
    for (struct subject *subject = inspection->subjects; subject < end; subject++)
        reasons[subject->ours.socket - scene->sockets] = subject->reason;
    for (struct subject *subject = inspection->subjects; subject < end; subject++)
        if (subject->theirs.socket && wording_of(subject->reason).standing == STANDING_STUCK &&
            reasons[subject->theirs.socket - scene->sockets] < subject->reason &&
            wording_of(subject->reason).diagnosis != DIAGNOSIS_EOF_MISSED)
            subject->reason = REASON_SEE_OTHER_END;
    free(reasons);
}

void judge_connections(struct inspection *inspection) {
    for (size_t index = 0; index < inspection->after->socket_count; index++)
        add_connection(inspection, &inspection->after->sockets[index]);
    for (size_t index = 0; index < inspection->subject_count; index++) {
        struct subject *subject = &inspection->subjects[index];
        struct connection connection = connection_of(inspection, subject);
        if (subject->reason == REASON_COUNT) subject->reason = judge_quiet(&connection);
    }
    if (inspection->subjects) drop_second_tellings(inspection);
}
