/* Sorting a scene, and finding things in it. */
#include "inspect/scene.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define ORDER(one, other) (((one) > (other)) - ((one) < (other)))

static const uint8_t mapped_prefix[12] = {[10] = 0xFF, [11] = 0xFF};

struct endpoint endpoint_of(const void *address, size_t size, int port) {
    struct endpoint endpoint = {.port = port};
    memcpy(endpoint.address, mapped_prefix, sizeof mapped_prefix);
    memcpy(endpoint.address + sizeof endpoint.address - size, address, size);
    return endpoint;
}

static bool is_ipv4(const struct endpoint *endpoint) {
    return memcmp(endpoint->address, mapped_prefix, sizeof mapped_prefix) == 0;
}

static bool is_loopback(const struct endpoint *endpoint) {
    static const uint8_t ipv6[16] = {[15] = 1};
    return is_ipv4(endpoint) ? endpoint->address[12] == 127
                             : memcmp(endpoint->address, ipv6, sizeof ipv6) == 0;
}

void endpoint_format(struct text *out, struct endpoint endpoint) {
    char name[64] = "";
    bool ipv4 = is_ipv4(&endpoint);
    (void)uv_inet_ntop(ipv4 ? AF_INET : AF_INET6, endpoint.address + (ipv4 ? 12 : 0), name,
                       sizeof name);
    text_format(out, ipv4 ? "%s:%d" : "[%s]:%d", name, endpoint.port);
}

static int compare_endpoints(const struct endpoint *one, const struct endpoint *other) {
    return one->port != other->port ? ORDER(one->port, other->port)
                                    : memcmp(one->address, other->address, sizeof one->address);
}

/* Each network namespace has a loopback of its own, but other addresses may join two of them. */
static int compare_sockets(const void *left, const void *right) {
    const struct tcp_socket *one = left, *other = right;
    int order = compare_endpoints(&one->local, &other->local);
    if (!order) order = compare_endpoints(&one->remote, &other->remote);
    if (order || (one->remote.port && !is_loopback(&one->local))) return order;
    return ORDER(one->network, other->network);
}

static int compare_processes(const void *left, const void *right) {
    return ORDER(((const struct process *)left)->id, ((const struct process *)right)->id);
}

static int compare_pairs(const void *left, const void *right) {
    const struct socket_pair *one = left, *other = right;
    return ORDER(one->object, other->object);
}

static int compare_objects(const void *left, const void *right) {
    const struct holder *one = left, *other = right;
    return one->kind != other->kind ? ORDER(one->kind, other->kind)
                                    : ORDER(one->object, other->object);
}

static int compare_holders(const void *left, const void *right) {
    const struct holder *one = left, *other = right;
    int order = compare_objects(one, other);
    if (!order) order = ORDER(one->process->started_ms, other->process->started_ms);
    if (!order) order = compare_processes(one->process, other->process);
    return order ? order : ORDER(one->descriptor, other->descriptor);
}

/* The C library's two take no null array, not even an empty one. */
static void sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *)) {
    if (count) qsort(items, count, size, order);
}

static void *search(const void *key, const void *items, size_t count, size_t size,
                    int (*order)(const void *, const void *)) {
    return count ? bsearch(key, items, count, size, order) : NULL;
}

struct process *scene_process(const struct scene *scene, int id) {
    const struct process key = {.id = id};
    return search(&key, scene->processes, scene->process_count, sizeof key, compare_processes);
}

struct holders scene_holders(const struct scene *scene, enum object_kind kind, uint64_t object) {
    const struct holders *all = &scene->holders;
    const struct holder key = {.kind = kind, .object = object};
    struct holders found = {search(&key, all->items, all->count, sizeof key, compare_objects), 0};
    if (!found.items) return found;
    while (found.items > all->items && !compare_objects(&key, found.items - 1))
        found.items--;
    while (found.items + found.count < all->items + all->count &&
           !compare_objects(&key, found.items + found.count))
        found.count++;
    return found;
}

const struct tcp_socket *scene_same_socket(const struct scene *scene,
                                           const struct tcp_socket *like) {
    return search(like, scene->sockets, scene->socket_count, sizeof *like, compare_sockets);
}

const struct tcp_socket *scene_other_end(const struct scene *scene,
                                         const struct tcp_socket *socket) {
    const struct tcp_socket key = {
        .network = socket->network, .local = socket->remote, .remote = socket->local};
    return socket->remote.port ? scene_same_socket(scene, &key) : NULL;
}

const struct tcp_socket *scene_listener(const struct scene *scene, uint64_t network,
                                        struct endpoint address) {
    static const uint8_t any[16] = {0};
    const struct endpoint bound_to[] = {address,
                                        endpoint_of(any, is_ipv4(&address) ? 4 : 16, address.port),
                                        endpoint_of(any, 16, address.port)};
    for (size_t index = 0; address.port && index < COUNT_OF(bound_to); index++) {
        const struct tcp_socket key = {.network = network, .local = bound_to[index]};
        const struct tcp_socket *found = scene_same_socket(scene, &key);
        if (found) return found;
    }
    return NULL;
}

static const struct socket_pair *pair_of(const struct scene *scene, uint64_t object) {
    const struct socket_pair key = {.object = object};
    return search(&key, scene->pairs, scene->pair_count, sizeof key, compare_pairs);
}

const struct socket_pair *scene_unix_client(const struct scene *scene,
                                            const struct holder *holder) {
    const struct socket_pair *pair =
        holder->kind == OBJECT_SOCKET ? pair_of(scene, holder->object) : NULL;
    if (!pair || pair->is_named) return NULL;
    const struct socket_pair *other = pair_of(scene, pair->other);
    return pair->unaccepted || (other && other->is_named) ? pair : NULL;
}

uint64_t scene_far_object(const struct scene *scene, const struct holder *holder) {
    if (holder->kind == OBJECT_PIPE) return holder->object;
    const struct socket_pair *pair = pair_of(scene, holder->object);
    return pair && !pair->is_named ? pair->other : 0;
}

struct process *scene_mark_tree(struct scene *scene, int root_id) {
    sort(scene->processes, scene->process_count, sizeof *scene->processes, compare_processes);
    struct process *root = scene_process(scene, root_id);
    if (root) root->in_tree = true;
    for (bool grew = root != NULL; grew;) {
        grew = false;
        for (size_t index = 0; index < scene->process_count; index++) {
            struct process *process = &scene->processes[index];
            struct process *parent = scene_process(scene, process->parent);
            /* Windows keeps the id of a parent that has gone, and may give it to a newcomer. */
            if (!parent || parent->started_ms > process->started_ms) continue;
            if (process->state == PROCESS_ENDED) parent->has_ended_child = true;
            if (parent->in_tree && !process->in_tree) grew = process->in_tree = true;
        }
    }
    return root;
}

void scene_add_socket(struct scene *scene, struct tcp_socket socket) {
    if (socket.state == STATE_LISTEN) socket.remote = (struct endpoint){0};
    scene->sockets = make_room(scene->sockets, scene->socket_count, sizeof socket);
    scene->sockets[scene->socket_count++] = socket;
}

void scene_add_holder(struct scene *scene, struct holder holder) {
    scene->holders.items = make_room(scene->holders.items, scene->holders.count, sizeof holder);
    scene->holders.items[scene->holders.count++] = holder;
}

static void involve(const struct scene *scene, enum object_kind kind, uint64_t object) {
    struct holders holders = scene_holders(scene, kind, object);
    for (size_t index = 0; index < holders.count; index++)
        holders.items[index].process->involved = true;
}

static void connect_socket(const struct scene *scene, const struct tcp_socket *socket) {
    struct holders holders = scene_holders(scene, OBJECT_SOCKET, socket->object);
    bool in_tree = false;
    for (size_t index = 0; index < holders.count; index++) {
        struct process *process = holders.items[index].process;
        in_tree |= process->in_tree;
        process->listens |= socket->state == STATE_LISTEN;
        bool counted = index && holders.items[index - 1].process == process;
        process->connection_count += socket->remote.port && !counted;
    }
    if (!in_tree) return;
    involve(scene, OBJECT_SOCKET, socket->object);
    const struct tcp_socket *other = scene_other_end(scene, socket);
    if (other && !other->object) other = scene_listener(scene, other->network, other->local);
    if (other) involve(scene, OBJECT_SOCKET, other->object);
}

/* A client that is not yet accepted comes twice: alone, and from its listener's queue. */
static void merge_pairs(struct scene *scene) {
    for (size_t index = 1; index < scene->pair_count; index++) {
        struct socket_pair *one = &scene->pairs[index - 1], *next = one + 1;
        if (one->object != next->object) continue;
        const struct socket_pair *queued = one->unaccepted ? one : next;
        struct socket_pair merged = queued == one ? *next : *one;
        merged.other = queued->other;
        merged.unaccepted = queued->unaccepted;
        *one = *next = merged;
    }
}

void scene_connect(struct scene *scene) {
    sort(scene->sockets, scene->socket_count, sizeof *scene->sockets, compare_sockets);
    sort(scene->pairs, scene->pair_count, sizeof *scene->pairs, compare_pairs);
    merge_pairs(scene);
    sort(scene->holders.items, scene->holders.count, sizeof *scene->holders.items, compare_holders);
    for (size_t index = 0; index < scene->process_count; index++) {
        scene->processes[index].involved = scene->processes[index].in_tree;
        scene->processes[index].connection_count = 0;
    }
    for (size_t index = 0; index < scene->socket_count; index++)
        connect_socket(scene, &scene->sockets[index]);
    const struct holder *done = NULL;
    for (size_t index = 0; index < scene->holders.count; index++) {
        const struct holder *holder = &scene->holders.items[index];
        if (!holder->process->in_tree || (done && !compare_objects(done, holder))) continue;
        involve(scene, holder->kind, scene_far_object(scene, holder));
        done = holder;
    }
}

void scene_note_unseen(struct scene *scene, const char *sentence) {
    if (!strstr(text_string(&scene->unseen), sentence))
        text_format(&scene->unseen, "%s\n", sentence);
}

void scene_free(struct scene *scene) {
    free(scene->processes);
    free(scene->sockets);
    free(scene->holders.items);
    free(scene->pairs);
    text_free(&scene->unseen);
    *scene = (struct scene){0};
}
