/* Reading and writing a simulated connection. */
#include <stdlib.h>
#include <string.h>

#include "platform/sim/connection.h"

/* Time moves only when every task waits, so this is enough for the reader to see the first part. */
#define DELAY_NS SIM_MS(1)

static size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

static int report_error(sim_end *end) {
    end->error_was_reported = end->error != 0;
    return end->error;
}

int rouse_simnet_receive(sim_socket *socket, io_operation *operation) {
    sim_end *end = socket->end;
    if (!end->unread) {
        /* Linux shows a FIN that came before the reset, unless another call has met the reset. */
        if (end->has_received_fin && !end->error_was_reported) return ROUSE_EOF;
        return end->error ? report_error(end) : ROUSE_EAGAIN;
    }
    size_t wanted = operation->transferred = smaller(operation->size, end->unread);
    for (char *into = operation->into; wanted;) {
        sim_segment *segment = ROUSE_CONTAINER(end->inbox.next, sim_segment, link);
        size_t count = smaller(wanted, segment->size - segment->taken);
        memcpy(into, (char *)(segment + 1) + segment->taken, count);
        into += count;
        wanted -= count;
        segment->taken += count;
        if (segment->taken == segment->size) free(rouse_list_take(&end->inbox));
    }
    end->unread -= operation->transferred;
    if (!end->error) rouse_simnet_resume(end->peer->socket);
    return 0;
}

/* The bytes of a send, which are in one buffer or in several. */

static size_t size_of(const io_operation *send) {
    if (send->kind != IO_SEND_PARTS) return send->size;
    size_t size = 0;
    for (size_t index = 0; index < send->size; index++)
        size += send->parts[index].size;
    return size;
}

static void copy_out(const io_operation *send, size_t offset, char *into, size_t size) {
    if (send->kind != IO_SEND_PARTS) {
        memcpy(into, (const char *)send->from + offset, size);
        return;
    }
    for (const rouse_part *part = send->parts; size; part++) {
        size_t skipped = smaller(offset, part->size), count = smaller(size, part->size - skipped);
        if (count) memcpy(into, (const char *)part->data + skipped, count);
        offset -= skipped;
        into += count;
        size -= count;
    }
}

static int send_bytes(sim_end *end, const io_operation *send, size_t *sent, size_t size) {
    if (!size) return 0;
    sim_segment *segment = malloc(sizeof *segment + size);
    if (!segment) return ROUSE_ENOMEM;
    *segment = (sim_segment){.kind = SEGMENT_DATA, .size = size};
    copy_out(send, *sent, (char *)(segment + 1), size);
    rouse_simnet_transmit(end, segment);
    *sent += size;
    return 0;
}

/* A real writer probes a full peer, and so learns that it has vanished. Here its data does that. */
static size_t room_for(const sim_end *end) {
    size_t unread = end->peer->has_vanished ? 0 : end->peer->unread;
    return SIM_BUFFER_SIZE - smaller(end->peer->in_transit + unread, SIM_BUFFER_SIZE);
}

static void meet_fate(sim_end *end) {
    const sim_connection *connection = end->connection;
    int64_t *quiet_until_ns = &end->peer->quiet_until_ns;
    int64_t later_ns = *connection->network->now_ns + connection->way->latency_ns + DELAY_NS;
    if (end->fate == FATE_DELAY && *quiet_until_ns < later_ns) *quiet_until_ns = later_ns;
    if (end->fate == FATE_SILENCE) *quiet_until_ns = end->quiet_until_ns = ROUSE_NEVER_NS;
    if (end->fate == FATE_END) rouse_simnet_signal(end, SEGMENT_FIN);
    if (end->fate == FATE_REFUSE) {
        rouse_simnet_signal(end, SEGMENT_RESET);
        rouse_simnet_signal(end->peer, SEGMENT_RESET);
    }
    end->is_muted = end->fate == FATE_END || end->fate == FATE_REFUSE;
    end->fate = FATE_UNDISTURBED;
}

int rouse_simnet_send(sim_socket *socket, io_operation *operation) {
    sim_end *end = socket->end;
    if (end->error) return report_error(end);
    size_t size = size_of(operation), sent = 0;
    bool is_new_write = size != end->write_left;
    if (is_new_write && !end->fate && !end->is_muted)
        end->fate =
            rouse_simnet_ask_fate(&socket->network->backend, SIM_WRITE, size, &end->bytes_to_fate);

    int error = 0;
    if (end->fate) {
        error = send_bytes(end, operation, &sent,
                           smaller(smaller(size, end->bytes_to_fate), room_for(end)));
        end->bytes_to_fate -= sent;
        if (!end->bytes_to_fate) meet_fate(end);
    }
    if (end->is_muted)
        sent = size;
    else if (!end->fate)
        error = send_bytes(end, operation, &sent, smaller(size - sent, room_for(end)));
    end->write_left = size - sent;
    operation->transferred = sent;
    return sent ? 0 : error ? error : ROUSE_EAGAIN;
}

/* After Windows has cancelled a send, more bytes may have left than it reports (golang/go issue
   24727; asio issue 1263). */
void rouse_simnet_abandon_send(sim_socket *socket, const io_operation *operation) {
    sim_end *end = socket->end;
    if (!end || end->error || !socket->network->has_windows_rules) return;
    size_t sent = 0;
    (void)send_bytes(end, operation, &sent, smaller(operation->size / 2 + 1, SIM_BUFFER_SIZE));
}

int rouse_simnet_shutdown(sim_socket *socket) {
    if (!socket->end) return socket->network ? 0 : ROUSE_ECONNRESET;
    if (socket->end->error) return report_error(socket->end);
    rouse_simnet_signal(socket->end, SEGMENT_FIN);
    rouse_simnet_catch_up(socket->network);
    return 0;
}

int rouse_simnet_find_loss(sim_socket *socket) {
    return socket->end ? report_error(socket->end) : 0;
}

size_t rouse_simnet_unacknowledged(const sim_socket *socket) {
    return socket->end ? socket->end->peer->in_transit : 0;
}
