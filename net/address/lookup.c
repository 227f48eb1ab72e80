/* No system can interrupt a lookup, so a cancel leaves it running, on a pool that is large enough
 * for stuck ones not to matter.
 *
 * Tasks that want the same name at the same time share one lookup. Once a task has given up on
 * it, it may be stuck, and newcomers start another; but only a few, or a retry loop on one dead
 * name would take every thread. */
#include "net/address/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "core/sched/scheduler.h"
#include "core/scope/wait.h"
#include "core/threads/pool.h"
#include "net/address/sim_hosts.h"
#include "rouse/status.h"

enum { MOST_THREADS = 1024, MOST_PER_NAME = 8, BUCKETS = 1024 };

typedef struct {
    rouse_pool pool;
    rouse_link lookups[BUCKETS]; /* by name, the newest last */
} resolver;

typedef struct {
    rouse_pool_job job;
    rouse_link link, requests;
    bool given_up;
    char name[HOST_NAME_SIZE];
    os_answer answer;
} lookup;

typedef struct {
    rouse_waiter waiter;
    rouse_link link;
    rouse_pool *pool;
    lookup *shared; /* NULL once it has answered */
    os_answer *answer;
} request;

static rouse_service *create_resolver(void) {
    resolver *self = (resolver *)rouse_pool_create(sizeof *self, MOST_THREADS);
    if (!self) return NULL;
    for (size_t index = 0; index < BUCKETS; index++)
        rouse_list_init(&self->lookups[index]);
    return &self->pool.service;
}

static const rouse_service_type resolver_service = {create_resolver, rouse_pool_end};

static void run_lookup(rouse_pool_job *job) {
    lookup *self = ROUSE_CONTAINER(job, lookup, job);
    rouse_os_resolve(self->name, &self->answer);
}

static void finish_lookup(rouse_pool_job *job) {
    lookup *self = ROUSE_CONTAINER(job, lookup, job);
    for (rouse_link *link; (link = rouse_list_take(&self->requests));) {
        request *waiting = ROUSE_CONTAINER(link, request, link);
        *waiting->answer = self->answer;
        waiting->shared = NULL;
        rouse_wake(&waiting->waiter, 0);
    }
    rouse_list_remove(&self->link);
    free(self);
}

static bool withdraw(rouse_waiter *waiter) {
    request *self = ROUSE_CONTAINER(waiter, request, waiter);
    rouse_os_mutex_lock(&self->pool->lock);
    lookup *shared = self->shared;
    if (shared) {
        rouse_list_remove(&self->link);
        shared->given_up = true;
        if (rouse_list_is_empty(&shared->requests) && rouse_pool_withdraw(self->pool, &shared->job))
            finish_lookup(&shared->job);
    }
    rouse_os_mutex_unlock(&self->pool->lock);
    return shared != NULL;
}

static rouse_link *bucket_of(resolver *self, const char *name) {
    size_t hash = 0;
    for (; *name; name++)
        hash = hash * 31 + (unsigned char)*name;
    return &self->lookups[hash % BUCKETS];
}

static lookup *find_to_share(rouse_link *bucket, const char *name) {
    lookup *newest = NULL;
    size_t count = 0;
    for (rouse_link *link = bucket->next; link != bucket; link = link->next) {
        lookup *each = ROUSE_CONTAINER(link, lookup, link);
        if (strcmp(each->name, name) != 0) continue;
        newest = each;
        count++;
    }
    return newest && (!newest->given_up || count >= MOST_PER_NAME) ? newest : NULL;
}

static lookup *start_lookup(rouse_pool *pool, rouse_link *bucket, const char *name) {
    lookup *started = malloc(sizeof *started);
    if (!started) return NULL;
    *started = (lookup){.job = {.run = run_lookup, .finish = finish_lookup}};
    memcpy(started->name, name, strlen(name) + 1);
    rouse_list_init(&started->requests);
    if (rouse_pool_submit(pool, &started->job)) {
        free(started);
        return NULL;
    }
    rouse_list_append(bucket, &started->link);
    return started;
}

static bool join_lookup(request *self, const char *name) {
    rouse_service *service = rouse_service_get(&resolver_service);
    if (!service) return false;
    resolver *owner = ROUSE_CONTAINER(service, resolver, pool.service);
    rouse_link *bucket = bucket_of(owner, name);
    self->pool = &owner->pool;
    rouse_os_mutex_lock(&self->pool->lock);
    lookup *shared = find_to_share(bucket, name);
    if (!shared) shared = start_lookup(self->pool, bucket, name);
    if (shared) rouse_list_append(&shared->requests, &self->link);
    self->shared = shared;
    rouse_os_mutex_unlock(&self->pool->lock);
    return shared != NULL;
}

static int ask_the_system(const char *call, const char *name, os_answer *answer) {
    request self = {.answer = answer};
    rouse_waiter_init(&self.waiter, "a name lookup", withdraw);
    self.waiter.external = true;
    if (!join_lookup(&self, name))
        return rouse_fail(ROUSE_ENOMEM, "%s: no memory or thread to look up %s", call, name);
    return rouse_park(&self.waiter);
}

int rouse_lookup(const char *call, const char *name, os_answer *answer) {
    int status = rouse_call_begin(call);
    if (status) return status;
    status = rouse_here->simulation ? rouse_sim_hosts_resolve(name, answer)
                                    : ask_the_system(call, name, answer);
    if (status || !answer->status) return status;
    return rouse_fail(answer->status, "%s: cannot resolve %s: %s", call, name, answer->reason);
}
