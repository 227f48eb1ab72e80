#include "sweep/striker.h"

#include <stdlib.h>

enum { IDLE_WAIT_MS = 20, BUSY_WAIT_MS = 3 };

struct proxy {
    uv_thread_t thread;
    struct wire listener;
    struct striker striker;
    struct relayed *items[PROXY_LINK_LIMIT]; /* more connections wait in the listener's backlog */
    size_t count;

    uv_mutex_t mutex; /* guards what follows */
    struct proxy_facts published;
    struct orders {
        bool release;
        bool reset;
        bool stop;
    } orders;
};

static bool accept_one(struct proxy *proxy) {
    struct wire client;
    if (proxy->count == PROXY_LINK_LIMIT || !wire_accept(&proxy->listener, &client)) return false;
    struct relayed *relayed = allocate(1, sizeof *relayed);
    relayed->client = client;
    striker_admit(&proxy->striker, relayed);
    proxy->items[proxy->count++] = relayed;
    return true;
}

static void close_relayed(struct relayed *relayed) {
    link_close(&relayed->link);
    relayed->client.operations.destroy(&relayed->client);
    free(relayed);
}

static void pump_all(struct proxy *proxy) {
    size_t kept = 0;
    proxy->striker.facts.waits_for_server = false;
    for (size_t index = 0; index < proxy->count; index++) {
        struct relayed *relayed = proxy->items[index];
        link_move_bytes(&relayed->link);
        link_pass_endings(&relayed->link);
        striker_review(&proxy->striker, relayed);
        if (relayed->link.is_over && relayed != proxy->striker.victim)
            close_relayed(relayed);
        else
            proxy->items[kept++] = relayed;
    }
    proxy->count = kept;
}

static void wait_for_work(const struct proxy *proxy) {
    struct socket_watch watches[2 * PROXY_LINK_LIMIT + 1];
    size_t count = 0;
    int64_t timeout_ms = striker_is_busy(&proxy->striker) ? BUSY_WAIT_MS : IDLE_WAIT_MS;
    if (proxy->count < PROXY_LINK_LIMIT)
        watches[count++] = (struct socket_watch){proxy->listener.socket, true, false};
    for (size_t index = 0; index < proxy->count; index++)
        link_watch(&proxy->items[index]->link, watches, &count, &timeout_ms);
    socket_wait_for_any(watches, count, (int)timeout_ms);
}

static struct orders publish(struct proxy *proxy) {
    uv_mutex_lock(&proxy->mutex);
    proxy->published = proxy->striker.facts;
    struct orders orders = proxy->orders;
    uv_mutex_unlock(&proxy->mutex);
    return orders;
}

/* A program can send its last bytes and exit before this thread has had a turn, and the server is
   to get them, so one more round follows the order to stop. */
static void relay_all(void *argument) {
    struct proxy *proxy = argument;
    for (struct orders orders = {0};;) {
        if (orders.release) striker_release(&proxy->striker);
        if (orders.reset) striker_reset(&proxy->striker);
        while (accept_one(proxy)) {
        }
        pump_all(proxy);
        if (orders.stop) break;
        orders = publish(proxy);
        if (!orders.stop) wait_for_work(proxy);
    }
    striker_count_written(&proxy->striker);
    (void)publish(proxy);
    while (proxy->count)
        close_relayed(proxy->items[--proxy->count]);
}

static void destroy(struct proxy *proxy) {
    proxy->listener.operations.destroy(&proxy->listener);
    uv_mutex_destroy(&proxy->mutex);
    free(proxy);
}

/* Linux lets the buffer of a quick reader grow to many megabytes, and then no write would block
   once it stops. The connections inherit this size from the listener. */
static void keep_buffers_small(const struct wire *listener) {
    const int size = 2 * QUEUE_CHUNK_SIZE;
    (void)setsockopt(listener->socket, SOL_SOCKET, SO_RCVBUF, (const char *)&size, sizeof size);
}

int proxy_start(struct proxy **proxy, const struct proxy_setup *setup) {
    struct proxy *made = allocate(1, sizeof *made);
    made->striker.setup = *setup;
    if (uv_mutex_init(&made->mutex) != 0) abort();
    int status = wire_listen(&made->listener, setup->port);
    if (!status && setup->strike.fault == FAULT_DEAF) keep_buffers_small(&made->listener);
    if (!status) status = uv_thread_create(&made->thread, relay_all, made);
    if (status)
        destroy(made);
    else
        *proxy = made;
    return status;
}

int proxy_port(const struct proxy *proxy) {
    return proxy->listener.local_port;
}

struct proxy_facts proxy_facts(struct proxy *proxy) {
    uv_mutex_lock(&proxy->mutex);
    struct proxy_facts facts = proxy->published;
    uv_mutex_unlock(&proxy->mutex);
    return facts;
}

static void give_order(struct proxy *proxy, bool *order) {
    uv_mutex_lock(&proxy->mutex);
    *order = true;
    uv_mutex_unlock(&proxy->mutex);
}

void proxy_release(struct proxy *proxy) {
    give_order(proxy, &proxy->orders.release);
}

void proxy_reset(struct proxy *proxy) {
    give_order(proxy, &proxy->orders.reset);
}

struct proxy_facts proxy_stop(struct proxy *proxy) {
    give_order(proxy, &proxy->orders.stop);
    (void)uv_thread_join(&proxy->thread);
    struct proxy_facts facts = proxy->published;
    destroy(proxy);
    return facts;
}
