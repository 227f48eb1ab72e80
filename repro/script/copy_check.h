/* Compares a copy of the stream, as it arrives, with what the script sends. It stores neither. */
#ifndef REPRO_COPY_CHECK_H
#define REPRO_COPY_CHECK_H

#include "script/cursor.h"

enum { COPY_SAMPLE_SIZE = 40 };

struct copy_facts {
    int64_t seen;
    int64_t matched; /* also the offset of the first difference */
    bool differs;
    char got[COPY_SAMPLE_SIZE]; /* both from that offset on */
    char wanted[COPY_SAMPLE_SIZE];
    size_t got_size;
    size_t wanted_size; /* 0: the stream had no more */
};

struct copy_check {
    struct copy_facts facts;
    struct cursor cursor;
    struct step send;       /* the one being compared; its text is borrowed */
    int64_t done;           /* bytes of it */
    int64_t parting_offset; /* where the peer left its script for one parting line, or -1 */
};

void copy_check_start(struct copy_check *check, const struct script *script);
void copy_check_feed(struct copy_check *check, const char *data, size_t size);

#endif
