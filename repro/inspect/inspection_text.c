/* An inspection as text. Connections that are alike are told once, with a few examples, so that a
 * process with ten thousand of them still fits a screen. */
#include "inspect/inspection.h"

#include "report/report.h"

#include <inttypes.h>
#include <string.h>

enum { WIDTH = 100, INDENT = 14, SCREEN_LINES = 40, MOST_EXAMPLES = 5, MOST_NAMES = 3 };

/* How much is shown. */
struct detail {
    size_t stuck_examples, other_examples; /* of each kind */
    size_t kinds;                          /* those after that many get one line each */
};

/* Breaks `line` at spaces, and leaves it empty. The first line follows `label`. */
static void write_wrapped(struct text *out, const char *label, int indent, struct text *line) {
    size_t room = (size_t)(WIDTH - indent);
    for (const char *rest = text_string(line); *rest; label = "") {
        size_t length = strlen(rest);
        if (length > room) {
            for (length = room; length && rest[length] != ' ';)
                length--;
            if (!length) length = strcspn(rest, " ");
        }
        text_format(out, "%-*s%.*s\n", indent, label, (int)length, rest);
        rest += length + (rest[length] == ' ');
    }
    text_free(line);
}

static void add_duration(struct text *line, int64_t ms) {
    if (ms < 100000)
        text_format(line, "%d.%d s", (int)(ms / 1000), (int)(ms % 1000 / 100));
    else if (ms < 6000000)
        text_format(line, "%d min", (int)(ms / 60000));
    else
        text_format(line, "%d h", (int)(ms / 3600000));
}

static void add_process(struct text *line, const struct process *process) {
    text_add_escaped(line, ESCAPE_TERMINAL, process->name);
    text_format(line, " (pid %d%s)", process->id,
                process->state == PROCESS_STOPPED ? ", stopped" : "");
}

static void add_queues(struct text *line, const struct tcp_socket *socket) {
    text_add(line, tcp_state_name(socket->state));
    if (socket->unread < 0) return;
    text_format(line, ", %" PRId64 " unread%s, %" PRId64 " unsent", socket->unread,
                socket->state == STATE_CLOSE_WAIT && socket->unread ? " with the FIN" : "",
                socket->unsent);
}

static void add_wait(struct text *line, const struct holder *holder) {
    const struct waiter *wait = &holder->wait;
    if (wait->thread) {
        text_format(line, "; thread %d waits in %s", wait->thread, wait->call);
        if (!wait->to_read && !wait->to_write) text_add(line, ", which is not armed for it");
    } else if (wait->kind) {
        text_add(line, "; it is in an epoll set, on which no thread waits");
    } else if (holder->process->waits_known && holder->process->state != PROCESS_STOPPED) {
        text_add(line, "; no thread waits on it");
    }
    if (!wait->thread && holder->process->main_call)
        text_format(line, "; the main thread is in %s", holder->process->main_call);
}

static void add_holders(struct text *line, const struct end *end) {
    text_add(line, end->unaccepted ? "not yet accepted by " : "held by ");
    add_process(line, end->holder->process);
    if (!end->unaccepted && end->holder->descriptor >= 0)
        text_format(line, " as fd %d", end->holder->descriptor);
    size_t at = 0, count = 0;
    for (const struct process *other; (other = next_other_holder(end, &at)) != NULL; count++) {
        if (count >= MOST_NAMES) continue;
        text_add(line, count ? ", " : ", and also by ");
        add_process(line, other);
    }
    if (count > MOST_NAMES) text_format(line, " and %zu more", count - MOST_NAMES);
    if (end->listener && end->listener != end->holder->process && !count) {
        text_add(line, ", though the listener is ");
        add_process(line, end->listener);
    }
    if (!end->unaccepted) add_wait(line, end->holder);
}

static void add_title(struct text *line, const struct subject *subject) {
    const struct tcp_socket *socket = subject->ours.socket;
    if (!socket) {
        text_format(line, "%s:[%" PRIu64 "]",
                    subject->ours.holder->kind == OBJECT_PIPE ? "pipe" : "socket",
                    subject->ours.holder->object);
        return;
    }
    if (socket->state != STATE_CLOSED) {
        endpoint_format(line, socket->local);
        text_add(line, " -> ");
        endpoint_format(line, socket->remote);
        text_add(line, "  ");
    }
    add_queues(line, socket);
    if (subject->quiet_ms < 0 || subject->reason == REASON_MOVING) return;
    text_add(line, ", quiet for ");
    add_duration(line, subject->quiet_ms);
}

static void write_subject(struct text *out, const struct inspection *inspection,
                          const struct subject *subject, bool brief) {
    struct text line = {0};
    add_title(&line, subject);
    write_wrapped(out, "", 2, &line);
    if (brief) return;
    add_holders(&line, &subject->ours);
    int64_t cpu_ms = activity_of(inspection, subject->ours.holder->process)->effort.cpu_ms;
    if (cpu_ms > inspection->watched_ms / 50)
        text_format(&line, "; CPU: %" PRId64 " ms in %" PRId64 " ms", cpu_ms,
                    inspection->watched_ms);
    write_wrapped(out, "    this end", INDENT + 1, &line);
    const struct end *theirs = &subject->theirs;
    if (theirs->socket) add_queues(&line, theirs->socket);
    if (theirs->socket && theirs->holder) text_add(&line, ", ");
    if (theirs->holder) add_holders(&line, theirs);
    write_wrapped(out, "    other end", INDENT + 1, &line);
}

static bool has_news(const struct subject *subject) {
    size_t near_at = 0, far_at = 0;
    return next_other_holder(&subject->ours, &near_at) ||
           next_other_holder(&subject->theirs, &far_at) ||
           (subject->theirs.holder && subject->theirs.holder->process->state == PROCESS_STOPPED);
}

static void add_possible(struct text *line, unsigned possible) {
    for (int diagnosis = DIAGNOSIS_PEER_OPEN; diagnosis < DIAGNOSIS_UNDETERMINED; diagnosis++)
        if (possible & POSSIBLY(diagnosis))
            text_format(line, "%s%s", line->size ? ", " : "",
                        diagnosis_name((enum diagnosis)diagnosis));
}

/* `subjects` all have one reason. With no examples, only the heading is written. */
static void write_kind(struct text *out, const struct inspection *inspection,
                       const struct subject *subjects, size_t count, size_t examples) {
    struct wording wording = wording_of(subjects->reason);
    bool stuck = wording.standing == STANDING_STUCK;
    struct text line = {0};
    text_add(&line, stuck ? diagnosis_name(wording.diagnosis) : standing_name(wording.standing));
    if (count > 1) text_format(&line, " (%zu)", count);
    text_format(&line, ": %s", wording.summary);
    if (examples) text_add(out, "\n");
    write_wrapped(out, "", 0, &line);
    if (!examples) return;
    for (size_t index = 0; index < count && index < examples; index++)
        write_subject(out, inspection, &subjects[index],
                      !stuck && examples != SIZE_MAX && !has_news(&subjects[index]) &&
                          inspection->subject_count > MOST_EXAMPLES);
    if (count > examples) text_format(out, "  and %zu more\n", count - examples);
    add_possible(&line, wording.possible);
    write_wrapped(out, "  possible", INDENT + 1, &line);
    if (stuck) text_add(&line, wording.fix);
    write_wrapped(out, "  fix", INDENT + 1, &line);
}

static void write_heading(struct text *out, const struct inspection *inspection) {
    struct text line = {0};
    size_t descendants = 0;
    for (size_t index = 0; index < inspection->after->process_count; index++)
        descendants += inspection->after->processes[index].in_tree;
    add_process(&line, inspection->root);
    if (--descendants)
        text_format(&line, " and %zu descendant%s", descendants, descendants > 1 ? "s" : "");
    text_add(&line, ", watched for ");
    add_duration(&line, inspection->watched_ms);
    const size_t *counts = inspection->counts;
    if (!inspection->subject_count) {
        text_add(&line, ": no TCP connection, and no pipe or Unix socket that is stuck");
        if (inspection->root->main_call)
            text_format(&line, "; its main thread is in %s", inspection->root->main_call);
    } else {
        text_format(&line, ": %zu stuck", counts[STANDING_STUCK]);
        for (int standing = STANDING_IDLE; standing < STANDING_COUNT; standing++)
            if (counts[standing])
                text_format(&line, ", %zu %s", counts[standing],
                            standing_name((enum standing)standing));
    }
    write_wrapped(out, "", 0, &line);
}

static void write_unseen(struct text *out, const struct text *unseen) {
    const char *rest = text_string(unseen), *end = rest + unseen->size, *sentence = NULL;
    if (unseen->size) text_add(out, "\nNot seen:\n");
    for (size_t length = 0; next_line(&rest, end, &sentence, &length);) {
        struct text line = {0};
        text_append(&line, sentence, length);
        write_wrapped(out, "  -", 4, &line);
    }
}

static void write_next_step(struct text *out) {
    struct text line = {0};
    text_add(&line, "Locks, timers, files, UDP, waits for a child and the server's end of a Unix "
                    "socket are not looked at. If the program hangs, look at its stacks in a "
                    "debugger. For a rouse program, load rouse-gdb.py and type \"rouse tasks\".");
    text_add(out, "\n");
    write_wrapped(out, "", 0, &line);
}

static void write_all(struct text *out, const struct inspection *inspection, struct detail detail) {
    write_heading(out, inspection);
    const struct subject *subjects = inspection->subjects;
    bool left_out = false;
    for (size_t first = 0, count = 0, kind = 0; first < inspection->subject_count;
         first += count, kind++) {
        for (count = 1; first + count < inspection->subject_count &&
                        subjects[first + count].reason == subjects[first].reason;)
            count++;
        bool stuck = wording_of(subjects[first].reason).standing == STANDING_STUCK;
        size_t examples = stuck ? detail.stuck_examples : detail.other_examples;
        if (kind == detail.kinds) text_add(out, "\n");
        if (kind >= detail.kinds) examples = 0;
        write_kind(out, inspection, subjects + first, count, examples);
        left_out |= count > examples;
    }
    write_unseen(out, &inspection->after->unseen);
    if (!inspection->counts[STANDING_STUCK]) write_next_step(out);
    if (left_out) text_add(out, "\n--full lists every connection.\n");
}

static size_t count_lines(const struct text *text) {
    size_t count = 0;
    for (size_t index = 0; index < text->size; index++)
        count += text->data[index] == '\n';
    return count;
}

/* A few stuck connections are all shown. Of a crowd, two say as much as five. */
void inspection_text(const struct inspection *inspection, bool full, struct text *out) {
    struct detail detail = {MOST_EXAMPLES, 2, REASON_COUNT};
    if (inspection->counts[STANDING_STUCK] > MOST_EXAMPLES) detail.stuck_examples = 2;
    if (full) detail.stuck_examples = detail.other_examples = SIZE_MAX;
    for (;; text_free(out)) {
        write_all(out, inspection, detail);
        if (full || count_lines(out) <= SCREEN_LINES || detail.kinds == 1) return;
        if (detail.other_examples > 1)
            detail.other_examples--;
        else if (detail.stuck_examples > 1)
            detail.stuck_examples--;
        else
            detail.kinds--;
    }
}
