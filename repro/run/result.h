/* What a run hands to the report writers. */
#ifndef REPRO_RESULT_H
#define REPRO_RESULT_H

#include "diagnosis/diagnose.h"
#include "run/child.h"

enum verdict { VERDICT_PASS, VERDICT_FAIL, VERDICT_SKIP, VERDICT_COUNT };

/* Kept for every case but a plain pass. All of its text is raw: the writers escape it. */
struct details {
    struct finding finding;   /* for a skip, the summary is the reason */
    struct timeline timeline; /* in milliseconds from the start of the case */
    struct text evidence;
    struct text replay;
    struct capture output;
    struct capture errors;
    bool output_is_copy; /* of the stream, so the evidence says all there is to say of it */
    char name[48];       /* room for the result's name, where no plan holds that */
};

/* In a sweep: the fault did harm after `first` bytes of a turn, after `last`, and at each point
   that was tried between them. */
struct span {
    int64_t connection;
    int64_t turn;
    int64_t first;
    int64_t last;
};

struct connection_record {
    int64_t at_ms; /* from the start of the case */
    int64_t sent;  /* by the peer */
    int64_t received;
    enum ending peer_ending;
    enum ending program_ending;
    bool is_unused;
};

struct result {
    const char *name;
    const char *backend;
    int64_t round;          /* from 1 */
    int64_t seed;           /* -1: none */
    enum diagnosis planted; /* for a control */
    bool is_twin;           /* of a control, with the fault corrected */
    enum verdict verdict;
    int64_t elapsed_ms;
    struct details *details; /* or NULL */
    struct text remark;      /* what is worth knowing even of a pass */
    struct connection_record *connections;
    size_t connection_count;
    int64_t points; /* of a sweep, that have this verdict */
    struct span *spans;
    size_t span_count;
};

/* The rounds of a case are next to each other, and so are the back ends of a name. */
struct results {
    const char *platform;
    struct result *items;
    size_t count;
    int64_t elapsed_ms;
    struct text notes;           /* about the whole run, one a line */
    struct finding likely_cause; /* of the failures, if its summary is not empty */
};

void details_free(struct details *details); /* which may be NULL */
/* Frees what a judgement put into the result. */
void result_clear(struct result *result);
void results_free(struct results *results);

#endif
