#include "inspect/reasons.h"

#include "diagnosis/finding.h"

#define SURELY(name) STANDING_STUCK, DIAGNOSIS_##name, 0
#define ONE_OF(possible) STANDING_STUCK, DIAGNOSIS_UNDETERMINED, (possible)
#define IDLE STANDING_IDLE, DIAGNOSIS_NONE, 0

enum {
    STUCK = POSSIBLY(DIAGNOSIS_STUCK_AFTER_WAKE),
    EOF_MISSED_OR_STUCK = POSSIBLY(DIAGNOSIS_EOF_MISSED) | STUCK
};

static const char leak_fix[] =
    "Keep other processes from inheriting the socket: open it with SOCK_CLOEXEC, and close it "
    "after a fork. Or call shutdown(SHUT_WR) before the close, which sends the FIN whoever holds "
    "a copy.";
static const char stacks_fix[] =
    "Dump the program's stacks, and find what holds the code that should read or close this "
    "connection.";

/* A row with no fix of its own gets the usual one for its diagnosis. */
static const struct wording wordings[REASON_COUNT] = {
    [REASON_SPINS_AT_THE_END] = {SURELY(SPINNING),
                                 "the stream has ended, and the program makes system calls without "
                                 "pause and without progress",
                                 NULL},
    [REASON_SPINS_ON_NOTHING] = {SURELY(SPINNING),
                                 "no byte moves, yet the program makes system calls without pause",
                                 "When a read would block, wait for the socket with poll or epoll "
                                 "before trying again. When that reports data, read it."},
    [REASON_READER_STOPPED] = {SURELY(WRITE_BLOCKED),
                               "the process at the other end is stopped, so it takes nothing of "
                               "what the program has written",
                               "Let that process go on (kill -CONT, or leave the debugger). Give "
                               "writes a deadline too: a read timeout does not cover them."},
    [REASON_READER_DEAF] = {SURELY(WRITE_BLOCKED),
                            "the other end has stopped reading, so what the program has written "
                            "cannot leave",
                            NULL},
    [REASON_BOTH_WRITE] = {SURELY(WRITE_BLOCKED), "both ends write and neither reads", NULL},
    [REASON_NOTHING_ACKNOWLEDGED] =
        {SURELY(WRITE_BLOCKED),
         "what the program has written is sent again and again, and "
         "never acknowledged: the other host, or the way to it, is gone",
         "Check the host and any firewall or NAT on the way. Give "
         "writes a deadline, or set TCP_USER_TIMEOUT."},
    [REASON_PIPE_FULL] = {SURELY(WRITE_BLOCKED),
                          "the pipe is full, and the process at its other end does not read it",
                          "Read a child's stdout and stderr while it runs, not after waiting for "
                          "it. Nothing is wrong if the reader is a pager."},
    [REASON_PEER_STOPPED] = {SURELY(PEER_OPEN),
                             "the process at the other end is stopped, so neither an answer nor a "
                             "FIN can come",
                             "Let that process go on (kill -CONT, or leave the debugger). Give the "
                             "read a deadline all the same."},
    [REASON_LEAKED_THERE] = {SURELY(PEER_OPEN),
                             "no FIN has arrived, and the other end is held by a process that "
                             "inherited it and does not wait on it: a leaked reference",
                             leak_fix},
    [REASON_LEAKED_HERE] = {SURELY(PEER_OPEN),
                            "the other end waits for a FIN, and this end is held by a process that "
                            "inherited it and does not wait on it: a leaked reference",
                            leak_fix},
    [REASON_PIPE_FORGOTTEN] =
        {SURELY(PEER_OPEN),
         "the pipe cannot end, because a process that has outlived its parent "
         "still holds the writing end: a leaked reference",
         "Start that process with its output sent elsewhere, as by "
         ">/dev/null 2>&1, or end it. Or wait for the child itself, and not "
         "for the end of its pipe."},
    [REASON_PIPE_HELD_BY_READER] = {SURELY(PEER_OPEN),
                                    "the pipe cannot end, because the reader itself still holds "
                                    "the writing end: a leaked reference",
                                    "Close the writing end in the parent as soon as the child has "
                                    "started."},
    [REASON_PIPE_WRITER_STOPPED] = {SURELY(PEER_OPEN),
                                    "the process that writes to the pipe is stopped",
                                    "Let that process go on (kill -CONT, or leave the debugger)."},
    [REASON_FIN_UNREAD] = {SURELY(EOF_MISSED), "the FIN has arrived, and the program never read it",
                           NULL},
    [REASON_FIN_WITHOUT_EDGE] = {SURELY(EOF_MISSED),
                                 "the FIN came with the last data, and the program waits for an "
                                 "edge that will never come",
                                 NULL},
    [REASON_REQUEST_UNREAD] =
        {SURELY(PEER_OPEN),
         "the program waits for an answer, and the other end has not even "
         "read the request",
         "Find out what holds the other side: inspect it too. Give the read a "
         "deadline all the same."},
    [REASON_PEER_SILENT] = {SURELY(PEER_OPEN),
                            "the program waits to read, and neither data nor a FIN has arrived. A "
                            "wait that is meant to be long, as for a subscription, looks the same",
                            NULL},
    [REASON_STOPPED_ITSELF] = {ONE_OF(0), "the program itself is stopped, and input waits for it",
                               "Let it go on (kill -CONT, or leave the debugger)."},
    [REASON_CONNECTING] = {ONE_OF(0), "the program is connecting, and gets no answer",
                           "Check the address, any firewall, and whether the server's backlog is "
                           "full. Give the connect a deadline."},
    [REASON_NOT_ACCEPTED] = {ONE_OF(STUCK),
                             "a client has connected, and the program does not accept",
                             "Dump the program's stacks, and find what keeps it from its accept "
                             "loop. Check that it has a descriptor to spare."},
    [REASON_DATA_UNREAD] = {ONE_OF(STUCK), "data has arrived, and the program does not read it",
                            stacks_fix},
    [REASON_LEFT_OPEN] = {ONE_OF(STUCK),
                          "the program has read to the end of the stream, and has not closed it",
                          stacks_fix},
    [REASON_FIN_MAYBE_UNSEEN] = {ONE_OF(EOF_MISSED_OR_STUCK),
                                 "the program has read all the data, and nothing shows whether it "
                                 "noticed the FIN behind it",
                                 stacks_fix},
    [REASON_FIN_AND_BUSY] =
        {ONE_OF(EOF_MISSED_OR_STUCK | POSSIBLY(DIAGNOSIS_SPINNING)),
         "the FIN has arrived, and the program keeps the socket and uses the CPU",
         "Profile the program, to see whether it works or goes round a loop."},
    [REASON_FIN_BLIND] = {ONE_OF(EOF_MISSED_OR_STUCK),
                          "the FIN has arrived and the socket stays open. This system cannot show "
                          "whether the FIN was read, or whether the program is still sending",
                          stacks_fix},
    [REASON_SUSPENDED_BLIND] = {ONE_OF(POSSIBLY(DIAGNOSIS_PEER_OPEN) |
                                       POSSIBLY(DIAGNOSIS_WRITE_BLOCKED)),
                                "the process at the other end is suspended. This system cannot "
                                "show whether the program reads or writes",
                                "Resume that process. Give reads and writes a deadline."},

    [REASON_SHARED] = {IDLE,
                       "more than one process holds the socket. That does no harm now, but a close "
                       "sends no FIN until the last of them has closed it",
                       NULL},
    [REASON_THROTTLED] = {IDLE,
                          "the reader is behind, and pauses between reads as under a rate limit. "
                          "If it should be faster, look again with a longer --watch",
                          NULL},
    [REASON_STALE_IN_POOL] = {IDLE,
                              "the server closed the connection some time after its last answer "
                              "was read. A pool notices that at the next use",
                              NULL},
    [REASON_WATCHED] = {IDLE,
                        "the program watches the connection, and no request is open. An idle "
                        "connection in a pool looks like a silent peer, so suspect this one only "
                        "if more should have come",
                        NULL},
    [REASON_CLIENT_QUIET] = {IDLE,
                             "the program is the server, and its client has nothing to say. An "
                             "idle connection in a pool looks like a silent peer",
                             NULL},
    [REASON_UNUSED] = {IDLE,
                       "no thread waits on the connection. An idle connection in a pool looks like "
                       "a silent peer, but nothing here is held up by it",
                       NULL},
    [REASON_WAITS_UNSEEN] = {IDLE,
                             "no request is open, and it cannot be seen whether a thread waits. An "
                             "idle connection in a pool looks like a silent peer",
                             NULL},
    [REASON_WAITS_ITS_TURN] = {IDLE, "the program is at work on something else", NULL},
    [REASON_SEE_OTHER_END] = {IDLE, "this is the other end of a connection that is listed as stuck",
                              NULL},
    [REASON_ENDED] = {IDLE, "the socket is still held, but has ended or was never connected", NULL},

    [REASON_BLIND] = {STANDING_UNKNOWN, DIAGNOSIS_NONE, 0,
                      "the connection is open, and this system cannot show whether it moves. A "
                      "transfer, an idle connection in a pool and a silent peer look alike",
                      NULL},
    [REASON_UNIX_WAIT] = {STANDING_UNKNOWN, DIAGNOSIS_NONE, 0,
                          "the program waits on a Unix socket, and the system does not show "
                          "whether bytes move or an answer is due",
                          NULL},
    [REASON_AWAITS_PARENT] = {STANDING_UNKNOWN, DIAGNOSIS_NONE, 0,
                              "a child waits for input, and its parent sends none. If the parent "
                              "is waiting for that child to end, it must close the child's stdin "
                              "first",
                              NULL},
    [REASON_MOVING] = {STANDING_MOVING, DIAGNOSIS_NONE, 0, "bytes move", NULL}};

struct wording wording_of(enum reason reason) {
    struct wording wording = wordings[reason];
    if (!wording.fix) wording.fix = found(wording.diagnosis, "%s", wording.summary).fix;
    return wording;
}

const char *standing_name(enum standing standing) {
    static const char *const names[] = {"stuck", "idle", "unknown", "moving"};
    return names[standing];
}
