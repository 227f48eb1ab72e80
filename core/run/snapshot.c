#include "core/run/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/run/runtime.h"
#include "core/scope/remote_child.h"
#include "core/scope/tree.h"

#define NONE SIZE_MAX

/* The entries are parts, each in tree order: the root's, and one for each remote child. A part's
   first entry is its head, which is not shown. A crossing marks where a remote child's part
   belongs. */
typedef struct {
    enum { ENTRY_NODE, ENTRY_HEAD, ENTRY_CROSSING } kind;
    uintptr_t remote;  /* of a head or crossing; 0 for the root */
    size_t crossing;   /* of a head, while its part is being visited */
    size_t base_depth; /* likewise */
    size_t outer_head; /* likewise */
    rouse_node node;
    char name[ROUSE_NAME_SIZE], waits_for[ROUSE_NAME_SIZE];
    char *note; /* on the heap, since it is long and few tasks have one; or NULL */
} entry;

typedef struct {
    uintptr_t remote;
    size_t index;
    bool has_crossing;
} head_index;

struct rouse_snapshot {
    rouse_mail mail;
    rouse_scheduler *origin;
    rouse_snapshot_fn done;
    void *arg;
    int64_t now_ns;
    entry *entries;
    size_t count, capacity, head_count;
    bool incomplete; /* memory ran out */
    bool misses_threads;
};

static void add(rouse_snapshot *snapshot, entry added) {
    if (!snapshot->incomplete && snapshot->count == snapshot->capacity) {
        snapshot->capacity = snapshot->capacity ? 2 * snapshot->capacity : 16;
        entry *grown = realloc(snapshot->entries, snapshot->capacity * sizeof *grown);
        if (grown)
            snapshot->entries = grown;
        else
            snapshot->incomplete = true;
    }
    if (!snapshot->incomplete && added.node.note && *added.node.note) {
        size_t size = strlen(added.node.note) + 1;
        added.note = malloc(size);
        if (added.note)
            memcpy(added.note, added.node.note, size);
        else
            snapshot->incomplete = true;
    }
    if (snapshot->incomplete) return;
    rouse_copy_text(added.name, sizeof added.name, added.node.name);
    rouse_copy_text(added.waits_for, sizeof added.waits_for, added.node.waits_for);
    snapshot->entries[snapshot->count++] = added;
    snapshot->head_count += added.kind == ENTRY_HEAD;
}

static void add_task(rouse_task *task, size_t depth, void *arg) {
    rouse_snapshot *snapshot = arg;
    add(snapshot, (entry){.node = rouse_tree_describe_task(task, depth - 1, snapshot->now_ns)});
}

static bool add_scope(rouse_scope *scope, size_t depth, void *arg) {
    rouse_snapshot *snapshot = arg;
    if (!depth) {
        add(snapshot, (entry){.kind = ENTRY_HEAD, .remote = (uintptr_t)scope->remote});
        return true;
    }
    add(snapshot,
        (entry){.node = {.is_scope = true,
                         .depth = depth - 1,
                         .thread = scope->scheduler->index,
                         .name = scope->kind == SCOPE_SHIELD ? "shield" : "scope",
                         .remaining = rouse_time_left(scope->deadline_ns, snapshot->now_ns),
                         .cancelled = scope->cause != ROUSE_CAUSE_NONE}});
    for (rouse_link *link = scope->remote_children.next; link != &scope->remote_children;
         link = link->next) {
        rouse_remote_child *remote = ROUSE_CONTAINER(link, rouse_remote_child, at_home);
        char name[ROUSE_NAME_SIZE];
        add(snapshot,
            (entry){.kind = ENTRY_CROSSING,
                    .remote = (uintptr_t)remote,
                    .node = rouse_remote_child_describe(remote, depth, snapshot->now_ns, name)});
    }
    return true;
}

static void add_thread(rouse_snapshot *snapshot, rouse_scheduler *scheduler) {
    static const rouse_tree_visitor copy = {add_scope, add_task};
    if (scheduler->index == 0) rouse_tree_walk(&rouse_runtime_of(scheduler)->root, &copy, snapshot);
    const rouse_link *remote_children = &scheduler->remote_children;
    for (rouse_link *link = remote_children->next; link != remote_children; link = link->next)
        rouse_tree_walk(&ROUSE_CONTAINER(link, rouse_remote_child, at_host)->scope, &copy,
                        snapshot);
}

static void pass_on(rouse_snapshot *snapshot, rouse_scheduler *scheduler) {
    const rouse_runtime *runtime = rouse_runtime_of(scheduler);
    add_thread(snapshot, scheduler);
    if (runtime->group.count == 1)
        snapshot->done(snapshot, snapshot->arg);
    else
        rouse_mail_post(&runtime->group.schedulers[(scheduler->index + 1) % runtime->group.count],
                        &snapshot->mail);
}

static void arrive(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_snapshot *snapshot = ROUSE_CONTAINER(mail, rouse_snapshot, mail);
    if (scheduler != snapshot->origin)
        pass_on(snapshot, scheduler);
    else if (snapshot->done)
        snapshot->done(snapshot, snapshot->arg);
    else
        rouse_snapshot_free(snapshot);
}

bool rouse_snapshot_begin(rouse_snapshot **snapshot, rouse_snapshot_fn done, void *arg) {
    rouse_snapshot *begun = *snapshot = malloc(sizeof *begun);
    if (!begun) return false;
    *begun = (rouse_snapshot){.mail.deliver = arrive,
                              .origin = rouse_here,
                              .done = done,
                              .arg = arg,
                              .now_ns = rouse_now().ns};
    pass_on(begun, rouse_here);
    return true;
}

rouse_snapshot *rouse_snapshot_create(void) {
    return calloc(1, sizeof(rouse_snapshot));
}

void rouse_snapshot_add_thread(rouse_snapshot *snapshot, rouse_scheduler *scheduler) {
    snapshot->now_ns = rouse_scheduler_now_ns(scheduler);
    add_thread(snapshot, scheduler);
}

void rouse_snapshot_miss_thread(rouse_snapshot *snapshot) {
    snapshot->misses_threads = true;
}

void rouse_snapshot_abandon(rouse_snapshot *snapshot) {
    snapshot->done = NULL;
}

static int compare_heads(const void *left, const void *right) {
    const head_index *one = left, *other = right;
    return (one->remote > other->remote) - (one->remote < other->remote);
}

static head_index *find_head(const rouse_snapshot *snapshot, head_index *heads, uintptr_t remote) {
    head_index key = {.remote = remote};
    return bsearch(&key, heads, snapshot->head_count, sizeof key, compare_heads);
}

/* Each head is given out once: threads are copied at different moments, so an address may have
   been reused in between. */
static size_t claim_head(const rouse_snapshot *snapshot, head_index *heads, uintptr_t remote) {
    head_index *found = find_head(snapshot, heads, remote);
    if (!found) return NONE;
    size_t index = found->index;
    found->index = NONE;
    return index;
}

static void visit_parts(rouse_snapshot *snapshot, head_index *heads, uintptr_t top,
                        rouse_node_fn visit, void *arg) {
    entry *entries = snapshot->entries;
    size_t head = claim_head(snapshot, heads, top);
    if (head == NONE) return;
    entries[head].outer_head = NONE;
    for (size_t index = head + 1; head != NONE; index++) {
        if (index == snapshot->count || entries[index].kind == ENTRY_HEAD) {
            index = entries[head].crossing;
            head = entries[head].outer_head;
            continue;
        }
        entry *current = &entries[index];
        rouse_node node = current->node;
        node.depth += entries[head].base_depth;
        node.name = current->name;
        node.waits_for = current->waits_for;
        node.note = current->note ? current->note : "";
        if (current->kind == ENTRY_NODE) {
            visit(&node, arg);
            continue;
        }
        size_t inner = claim_head(snapshot, heads, current->remote);
        if (inner == NONE && snapshot->misses_threads) visit(&node, arg);
        if (inner == NONE) continue;
        entries[inner].crossing = index;
        entries[inner].base_depth = node.depth;
        entries[inner].outer_head = head;
        index = head = inner;
    }
}

/* The parts whose place in the tree only a missing thread knows. */
static void visit_loose_parts(rouse_snapshot *snapshot, head_index *heads, rouse_node_fn visit,
                              void *arg) {
    const entry *end = snapshot->entries + snapshot->count;
    for (const entry *each = snapshot->entries; each < end; each++) {
        head_index *head =
            each->kind == ENTRY_CROSSING ? find_head(snapshot, heads, each->remote) : NULL;
        if (head) head->has_crossing = true;
    }
    for (const entry *each = snapshot->entries; each < end; each++)
        if (each->kind == ENTRY_HEAD && !find_head(snapshot, heads, each->remote)->has_crossing)
            visit_parts(snapshot, heads, each->remote, visit, arg);
}

bool rouse_snapshot_visit(rouse_snapshot *snapshot, rouse_node_fn visit, void *arg) {
    if (!snapshot->count) return !snapshot->incomplete;
    head_index *heads = snapshot->incomplete ? NULL : malloc(snapshot->head_count * sizeof *heads);
    if (!heads) return false;
    for (size_t index = 0, found = 0; index < snapshot->count; index++)
        if (snapshot->entries[index].kind == ENTRY_HEAD)
            heads[found++] = (head_index){snapshot->entries[index].remote, index, false};
    qsort(heads, snapshot->head_count, sizeof *heads, compare_heads);
    visit_parts(snapshot, heads, 0, visit, arg);
    if (snapshot->misses_threads) visit_loose_parts(snapshot, heads, visit, arg);
    free(heads);
    return true;
}

void rouse_snapshot_free(rouse_snapshot *snapshot) {
    for (size_t index = 0; index < snapshot->count; index++)
        free(snapshot->entries[index].note);
    free(snapshot->entries);
    free(snapshot);
}
