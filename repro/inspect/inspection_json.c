/* An inspection as JSON. It lists every connection, and what the system does not tell is null. */
#include "inspect/inspection.h"

#include "report/report.h"
#include "system/system.h"

#include <inttypes.h>

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void write_string(struct text *out, const char *key, const char *value) {
    text_format(out, ", \"%s\": %s", key, value ? "\"" : "null");
    if (!value) return;
    text_add_escaped(out, ESCAPE_JSON, value);
    text_add(out, "\"");
}

static void write_count(struct text *out, const char *key, int64_t count) {
    if (count < 0)
        write_string(out, key, NULL);
    else
        text_format(out, ", \"%s\": %" PRId64, key, count);
}

static void write_endpoint(struct text *out, const char *key, const struct endpoint *endpoint) {
    struct text name = {0};
    if (endpoint && endpoint->port) endpoint_format(&name, *endpoint);
    write_string(out, key, name.data);
    text_free(&name);
}

static void write_process(struct text *out, const struct process *process) {
    text_format(out, "{\"pid\": %d", process->id);
    write_string(out, "name", process->name);
    text_format(out, ", \"stopped\": %s}", truth(process->state == PROCESS_STOPPED));
}

/* The fields that both ends have. */
static void write_end(struct text *out, const struct end *end) {
    const struct tcp_socket *socket = end->socket;
    const struct holder *holder = end->holder;
    text_add(out, "\"process\": ");
    if (holder)
        write_process(out, holder->process);
    else
        text_add(out, "null");
    write_count(out, "fd", holder && !end->unaccepted ? holder->descriptor : -1);
    write_string(out, "state", socket ? tcp_state_name(socket->state) : NULL);
    write_count(out, "unread", socket ? socket->unread : -1);
    write_count(out, "unsent", socket ? socket->unsent : -1);
    text_format(out, ", \"unaccepted\": %s", truth(end->unaccepted));
    bool waits = holder && holder->wait.thread && !end->unaccepted;
    write_count(out, "thread", waits ? holder->wait.thread : -1);
    write_string(out, "call", waits ? holder->wait.call : NULL);
    text_add(out, ", \"also_held_by\": [");
    size_t at = 0, count = 0;
    for (const struct process *other; (other = next_other_holder(end, &at)) != NULL; count++) {
        if (count) text_add(out, ", ");
        write_process(out, other);
    }
    text_add(out, "]");
}

static void write_subject(struct text *out, const struct inspection *inspection,
                          const struct subject *subject) {
    const struct tcp_socket *socket = subject->ours.socket;
    struct wording wording = wording_of(subject->reason);
    const char *local_kind = subject->is_unix_client ? "unix" : "pipe";
    text_format(out, "    {\"kind\": \"%s\"", socket ? "tcp" : local_kind);
    write_string(out, "status", standing_name(wording.standing));
    write_string(out, "diagnosis", diagnosis_name(wording.diagnosis));
    const char *separator = "";
    text_add(out, ", \"possible\": [");
    for (int diagnosis = DIAGNOSIS_PEER_OPEN; diagnosis < DIAGNOSIS_UNDETERMINED; diagnosis++) {
        if (!(wording.possible & POSSIBLY(diagnosis))) continue;
        text_format(out, "%s\"%s\"", separator, diagnosis_name((enum diagnosis)diagnosis));
        separator = ", ";
    }
    text_add(out, "]");
    write_string(out, "summary", wording.summary);
    write_string(out, "fix", wording.fix);
    write_endpoint(out, "local", socket ? &socket->local : NULL);
    write_endpoint(out, "remote", socket ? &socket->remote : NULL);
    write_count(out, "quiet_ms", subject->quiet_ms);
    write_count(out, "cpu_ms",
                activity_of(inspection, subject->ours.holder->process)->effort.cpu_ms);
    text_add(out, ", ");
    write_end(out, &subject->ours);
    bool far_is_here = subject->theirs.socket || subject->theirs.holder;
    text_format(out, ", \"other_end\": %s", far_is_here ? "{" : "null");
    if (far_is_here) write_end(out, &subject->theirs);
    text_add(out, far_is_here ? "}}" : "}");
}

void inspection_json(const struct inspection *inspection, struct text *out) {
    text_add(out, "{\"format_version\": 1");
    write_string(out, "platform", system_platform());
    text_add(out, ", \"process\": ");
    write_process(out, inspection->root);
    write_count(out, "watched_ms", inspection->watched_ms);
    for (int standing = 0; standing < STANDING_COUNT; standing++)
        write_count(out, standing_name((enum standing)standing),
                    (int64_t)inspection->counts[standing]);
    text_add(out, ",\n  \"not_seen\": [");
    const struct text *unseen = &inspection->after->unseen;
    const char *start = text_string(unseen), *line = NULL;
    size_t length = 0;
    for (const char *rest = start; next_line(&rest, start + unseen->size, &line, &length);) {
        text_add(out, line == start ? "\"" : ", \"");
        text_escape(out, ESCAPE_JSON, line, length);
        text_add(out, "\"");
    }
    text_add(out, "],\n  \"connections\": [");
    for (size_t index = 0; index < inspection->subject_count; index++) {
        text_add(out, index ? ",\n" : "\n");
        write_subject(out, inspection, &inspection->subjects[index]);
    }
    text_add(out, "\n  ]}\n");
}
