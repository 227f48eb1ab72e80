/* Every situation that an inspection tells apart, and the words for it. */
#ifndef REPRO_INSPECT_REASONS_H
#define REPRO_INSPECT_REASONS_H

#include "diagnosis/diagnose.h"

enum standing {
    STANDING_STUCK,
    STANDING_IDLE,    /* quiet, in a way that is normal for a healthy program */
    STANDING_UNKNOWN, /* the system does not show whether it moves */
    STANDING_MOVING,
    STANDING_COUNT
};

/* In the order of a report: first what is most likely to explain the hang. */
enum reason {
    REASON_SPINS_AT_THE_END,
    REASON_SPINS_ON_NOTHING,
    REASON_READER_STOPPED,
    REASON_READER_DEAF,
    REASON_BOTH_WRITE,
    REASON_NOTHING_ACKNOWLEDGED,
    REASON_PIPE_FULL,
    REASON_PEER_STOPPED,
    REASON_LEAKED_THERE,
    REASON_LEAKED_HERE,
    REASON_PIPE_FORGOTTEN,
    REASON_PIPE_HELD_BY_READER,
    REASON_PIPE_WRITER_STOPPED,
    REASON_FIN_UNREAD,
    REASON_FIN_WITHOUT_EDGE,
    REASON_REQUEST_UNREAD,
    REASON_PEER_SILENT,
    REASON_STOPPED_ITSELF,
    REASON_CONNECTING,
    REASON_NOT_ACCEPTED,
    REASON_DATA_UNREAD,
    REASON_LEFT_OPEN,
    REASON_FIN_MAYBE_UNSEEN,
    REASON_FIN_AND_BUSY,
    REASON_FIN_BLIND,
    REASON_SUSPENDED_BLIND,

    REASON_SHARED,
    REASON_THROTTLED,
    REASON_STALE_IN_POOL,
    REASON_WATCHED,
    REASON_CLIENT_QUIET,
    REASON_UNUSED,
    REASON_WAITS_UNSEEN,
    REASON_WAITS_ITS_TURN,
    REASON_SEE_OTHER_END,
    REASON_ENDED,

    REASON_BLIND,
    REASON_UNIX_WAIT,
    REASON_AWAITS_PARENT,
    REASON_MOVING,
    REASON_COUNT
};

struct wording {
    enum standing standing;
    enum diagnosis diagnosis;
    unsigned possible;
    const char *summary;
    const char *fix; /* NULL unless it is stuck */
};

struct wording wording_of(enum reason reason);
const char *standing_name(enum standing standing);

#endif
