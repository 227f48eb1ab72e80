/* Whether an output is one that a healthy run could have given. Only what was the same in all
   healthy runs is asked of it. */
#ifndef REPRO_LIKENESS_H
#define REPRO_LIKENESS_H

#include "sweep/digest.h"

/* From best to worst. */
enum likeness {
    LIKENESS_SAME,
    /* It differs in a way that time alone can bring about: a minute has turned, or a list has
       grown. Another healthy run can tell. */
    LIKENESS_NEAR,
    LIKENESS_OTHER
};

/* `count` is at least 1. */
enum likeness likeness_of(const struct digest *digest, const struct digest *const *healthy,
                          size_t count);
/* The index of the first field that no healthy run could have had there, which may be the count of
   the fields. SIZE_MAX if the healthy runs fall out of step before any is found. */
size_t first_unlike_field(const struct digest *digest, const struct digest *const *healthy,
                          size_t count);
/* Whether it has all the fields of a healthy run, in their order, whatever stands between them. */
bool holds_healthy_fields(const struct digest *digest, const struct digest *const *healthy,
                          size_t count);
bool digests_are_equal(const struct digest *one, const struct digest *other);

#endif
