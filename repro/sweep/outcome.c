#include "sweep/outcome.h"

#include "base/folder.h"

#include <stdlib.h>
#include <string.h>

/* Past this many fields, a file that varies is compared by its size alone. */
enum { OUTCOME_FIELD_LIMIT = 65536 };

void outcome_add(struct outcome *outcome, const char *name, struct digest digest) {
    if (outcome->field_count >= OUTCOME_FIELD_LIMIT) {
        free(digest.fields);
        digest.fields = NULL;
        digest.count = digest.head_count = 0;
    }
    outcome->field_count += digest.count;
    struct text copy = {0};
    text_add(&copy, name);
    outcome->parts = make_room(outcome->parts, outcome->count, sizeof *outcome->parts);
    outcome->parts[outcome->count++] = (struct part){copy.data, digest};
}

static struct digest digest_file(const char *path) {
    struct digester digester = {0};
    uv_fs_t request;
    int file = uv_fs_open(NULL, &request, path, UV_FS_O_RDONLY, 0, NULL);
    uv_fs_req_cleanup(&request);
    for (int count = file < 0 ? 0 : 1; count > 0;) {
        char chunk[65536];
        uv_buf_t buffer = uv_buf_init(chunk, sizeof chunk);
        count = uv_fs_read(NULL, &request, file, &buffer, 1, -1, NULL);
        uv_fs_req_cleanup(&request);
        if (count > 0) digester_feed(&digester, chunk, (size_t)count);
    }
    if (file >= 0) (void)uv_fs_close(NULL, &request, file, NULL);
    return digester_finish(&digester);
}

struct collection {
    struct outcome *outcome;
    const char *name;
    size_t path_size;
};

static bool collect(void *context, const char *path, enum entry_kind kind) {
    struct collection *collection = context;
    if (kind == ENTRY_FOLDER) return true;
    if (collection->outcome->count > OUTCOME_FILE_LIMIT) return false;
    struct text name = {0};
    text_format(&name, "%s%s", collection->name, path + collection->path_size);
    /* Reading a named pipe could take for ever, so only a plain file has a content. */
    outcome_add(collection->outcome, name.data,
                kind == ENTRY_FILE ? digest_file(path) : (struct digest){0});
    text_free(&name);
    return true;
}

bool outcome_add_files(struct outcome *outcome, const char *path, const char *name) {
    struct collection collection = {outcome, name, strlen(path)};
    return folder_walk(path, true, collect, &collection);
}

static int by_name(const void *one, const void *other) {
    return strcmp(((const struct part *)one)->name, ((const struct part *)other)->name);
}

void outcome_sort(struct outcome *outcome) {
    qsort(outcome->parts, outcome->count, sizeof *outcome->parts, by_name);
}

void outcome_free(struct outcome *outcome) {
    for (size_t index = 0; index < outcome->count; index++) {
        free(outcome->parts[index].name);
        free(outcome->parts[index].digest.fields);
    }
    free(outcome->parts);
    *outcome = (struct outcome){0};
}

void baseline_learn(struct baseline *baseline, struct outcome *outcome) {
    if (baseline->count == BASELINE_LIMIT) {
        struct outcome *middle = &baseline->samples[BASELINE_LIMIT / 2];
        outcome_free(middle);
        memmove(middle, middle + 1, (BASELINE_LIMIT / 2 - 1) * sizeof *middle);
        baseline->count--;
    }
    baseline->samples[baseline->count++] = *outcome;
    *outcome = (struct outcome){0};
}

static const struct digest *digest_named(const struct outcome *outcome, const struct part *part) {
    const struct part *found = bsearch(part, outcome->parts, outcome->count, sizeof *part, by_name);
    return found ? &found->digest : NULL;
}

/* A file that has another name in each run, such as one with the time in it, is known by its place
   in the order of names. False if not every healthy run has such a file. */
static bool find_by_place(const struct baseline *baseline, size_t index,
                          const struct digest **healthy) {
    for (size_t sample = 0; sample < baseline->count; sample++) {
        if (baseline->samples[sample].count != baseline->samples[0].count) return false;
        healthy[sample] = &baseline->samples[sample].parts[index].digest;
    }
    return true;
}

static enum likeness compare_part(const struct baseline *baseline, const struct outcome *outcome,
                                  size_t index, const struct digest **digest) {
    const struct outcome *first = &baseline->samples[0];
    const struct digest *healthy[BASELINE_LIMIT];
    bool has_fixed_name = true;
    for (size_t sample = 0; sample < baseline->count; sample++) {
        healthy[sample] = digest_named(&baseline->samples[sample], &first->parts[index]);
        has_fixed_name &= healthy[sample] != NULL;
    }
    if (has_fixed_name) {
        *digest = digest_named(outcome, &first->parts[index]);
    } else {
        if (!find_by_place(baseline, index, healthy) || outcome->count > first->count)
            return LIKENESS_SAME;
        *digest = outcome->count == first->count ? &outcome->parts[index].digest : NULL;
    }
    if (*digest) return likeness_of(*digest, healthy, baseline->count);
    return outcome->count == first->count ? LIKENESS_NEAR : LIKENESS_OTHER;
}

/* A file that no healthy run leaves, such as the part that a retry gave up, does no harm. */
enum likeness baseline_compare(const struct baseline *baseline, const struct outcome *outcome,
                               struct unlike_part *unlike) {
    enum likeness worst = LIKENESS_SAME;
    for (size_t index = 0; index < baseline->samples[0].count && worst != LIKENESS_OTHER; index++) {
        const struct digest *digest = NULL;
        enum likeness likeness = compare_part(baseline, outcome, index, &digest);
        if (likeness <= worst) continue;
        worst = likeness;
        if (unlike) *unlike = (struct unlike_part){&baseline->samples[0].parts[index], digest};
    }
    return worst;
}

bool baseline_has_fixed_output(const struct baseline *baseline) {
    for (size_t sample = 1; sample < baseline->count; sample++)
        if (!digests_are_equal(&baseline->samples[0].parts[0].digest,
                               &baseline->samples[sample].parts[0].digest))
            return false;
    return true;
}

void baseline_free(struct baseline *baseline) {
    while (baseline->count)
        outcome_free(&baseline->samples[--baseline->count]);
}
