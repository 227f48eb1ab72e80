/* The tasks of a host run in scopes that watch one token, which its crash cancels. The same token
 * tells which host a task is on, so tasks need no field for that. */
#include "net/address/sim_hosts.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "core/scope/wait.h"
#include "net/address/address.h"
#include "platform/simulator.h"
#include "rouse/sim.h"

#define LONGEST_LATENCY ROUSE_SEC(24 * 3600)

/* A host's time from one start to its crash. */
typedef struct uptime {
    struct uptime *earlier;
    sim_host *host;
    rouse_token *token;
} uptime;

typedef struct {
    rouse_service service;
    uptime *latest;
} uptimes;

static rouse_service *create_uptimes(void) {
    uptimes *created = calloc(1, sizeof *created);
    return created ? &created->service : NULL;
}

static void free_uptimes(rouse_service *service) {
    for (uptime *each = ((uptimes *)service)->latest, *earlier; each; each = earlier) {
        earlier = each->earlier;
        rouse_token_destroy(each->token);
        free(each);
    }
    free(service);
}

static uptimes *all_uptimes(void) {
    static const rouse_service_type type = {create_uptimes, free_uptimes};
    return (uptimes *)rouse_service_get(&type);
}

/* The latest that has this host or this token. */
static uptime *find_uptime(const sim_host *host, const rouse_token *token) {
    uptimes *all = all_uptimes();
    uptime *found = all ? all->latest : NULL;
    while (found && found->host != host && found->token != token)
        found = found->earlier;
    return found;
}

bool rouse_sim_hosts_own_token(const rouse_token *token) {
    return find_uptime(NULL, token) != NULL;
}

int rouse_sim_hosts_open_socket(os_socket *socket, os_socket_kind kind, os_family family) {
    const uptime *found = NULL;
    for (rouse_scope *scope = rouse_current_task()->scope; scope && !found; scope = scope->parent)
        if (scope->token) found = find_uptime(NULL, scope->token);
    return rouse_simnet_open(rouse_here->backend, found ? found->host : NULL,
                             found && rouse_token_is_cancelled(found->token), socket, kind, family);
}

static bool give_up(rouse_waiter *waiter) {
    (void)waiter;
    return true;
}

/* "db." and "db" are one name. */
static void copy_without_final_dot(char plain[HOST_NAME_SIZE], const char *name) {
    rouse_copy_text(plain, HOST_NAME_SIZE, name);
    size_t length = strlen(plain);
    if (length && plain[length - 1] == '.') plain[length - 1] = '\0';
}

int rouse_sim_hosts_resolve(const char *name, os_answer *answer) {
    sim_fate fate = rouse_simnet_ask_fate(rouse_here->backend, SIM_LOOKUP, 0, NULL);
    if (fate == FATE_SILENCE) {
        rouse_waiter waiter;
        rouse_waiter_init(&waiter, "a name lookup", give_up);
        return rouse_park(&waiter);
    }
    char plain[HOST_NAME_SIZE];
    copy_without_final_dot(plain, name);
    *answer = (os_answer){.status = ROUSE_ENOTFOUND, .reason = "no simulated host has that name"};
    if (fate == FATE_REFUSE) {
        rouse_copy_text(answer->reason, sizeof answer->reason, "the explorer failed the lookup");
    } else if (rouse_simnet_resolve(rouse_here->backend, plain, answer->addresses)) {
        answer->status = 0;
        answer->count = 1;
    }
    return 0;
}

typedef enum { MAY_BE_NEW, MUST_EXIST } host_need;

static int find_host(const char *call, const char *name, host_need need, sim_host **host) {
    *host = NULL;
    if (!name) return rouse_fail_null(call, "the host");
    if (!rouse_current_task()) return rouse_fail_outside(call);
    if (!rouse_here->simulation)
        return rouse_fail(ROUSE_ENOTSUP, "%s: the back end is not \"sim\"", call);
    char text[HOST_NAME_SIZE + 16], plain[HOST_NAME_SIZE];
    (void)snprintf(text, sizeof text, strchr(name, ':') ? "[%.260s]:0" : "%.260s:0", name);
    rouse_address_list list;
    if (rouse_address_parse(call, text, &list))
        return rouse_fail(ROUSE_EINVAL,
                          "%s: \"%s\" is not a host. Give a name or an IP address, with no port "
                          "and no brackets",
                          call, name);
    copy_without_final_dot(plain, list.name);
    const os_address *address = *plain ? NULL : list.addresses;
    if (need == MUST_EXIST && !rouse_simnet_has_host(rouse_here->backend, plain, address))
        return rouse_fail(ROUSE_EINVAL, "%s: no spawn or link has named the host \"%s\"", call,
                          name);
    int status = rouse_simnet_host(rouse_here->backend, plain, address, host);
    if (status == ROUSE_EINVAL)
        return rouse_fail(status, "%s: every host has %s, so none can be named so", call, name);
    return rouse_fail_os(status, "%s: adding the host %s", call, name);
}

/* Finds the host's present uptime, and boots the host if it has none. */
static int boot(const char *call, sim_host *host, uptime **present) {
    *present = find_uptime(host, NULL);
    if (*present && !rouse_token_is_cancelled((*present)->token)) return 0;
    uptimes *all = all_uptimes();
    uptime *begun = all ? malloc(sizeof *begun) : NULL;
    if (!begun || rouse_token_create(&begun->token)) {
        free(begun);
        rouse_fail_os(ROUSE_ENOMEM, "%s", call);
        return ROUSE_ENOMEM;
    }
    begun->host = host;
    begun->earlier = all->latest;
    *present = all->latest = begun;
    rouse_simnet_boot(rouse_here->backend, host);
    return 0;
}

typedef struct {
    rouse_token *token;
    rouse_task_fn fn;
    void *arg;
} hosted_task;

static int call_hosted(rouse_scope *scope, void *arg) {
    (void)scope;
    const hosted_task *task = arg;
    return task->fn(task->arg);
}

static int run_on_host(void *arg) {
    hosted_task task = *(hosted_task *)arg;
    free(arg);
    int status = rouse_scope_run(call_hosted, &task, rouse_never(), task.token);
    return rouse_token_is_cancelled(task.token) ? 0 : status;
}

int rouse_sim_spawn(rouse_scope *scope, const char *name, rouse_task_fn fn, void *arg) {
    static const char call[] = "rouse_sim_spawn";
    if (!fn) return rouse_fail_null(call, "fn");
    sim_host *host;
    uptime *present = NULL;
    int status = find_host(call, name, MAY_BE_NEW, &host);
    if (!status) status = rouse_scope_check_usable(call, scope);
    if (!status) status = boot(call, host, &present);
    if (!present) return status;
    hosted_task *task = malloc(sizeof *task);
    if (!task) return rouse_fail_os(ROUSE_ENOMEM, "%s", call);
    *task = (hosted_task){present->token, fn, arg};
    status = rouse_spawn_named(scope, name, run_on_host, task);
    if (status) free(task);
    return status;
}

int rouse_sim_link(const char *name, const char *other_name, rouse_duration latency, double loss) {
    static const char call[] = "rouse_sim_link";
    if (latency < 0 || latency > LONGEST_LATENCY)
        return rouse_fail(ROUSE_EINVAL, "%s: the latency is not from 0 to a day", call);
    if (!(loss >= 0 && loss <= 1))
        return rouse_fail(ROUSE_EINVAL, "%s: the loss is %g, and not from 0 to 1", call, loss);
    sim_host *one, *other = NULL;
    int status = find_host(call, name, MAY_BE_NEW, &one);
    if (!status) status = find_host(call, other_name, MAY_BE_NEW, &other);
    if (status) return status;
    return rouse_fail_os(rouse_simnet_set_link(rouse_here->backend, one, other, latency, loss),
                         "%s", call);
}

int rouse_sim_crash(const char *name) {
    static const char call[] = "rouse_sim_crash";
    sim_host *host, *first = NULL;
    int status = find_host(call, name, MUST_EXIST, &host);
    if (!status) status = find_host(call, "main", MUST_EXIST, &first);
    if (status) return status;
    if (host == first)
        return rouse_fail(ROUSE_EINVAL, "%s: the host \"main\" runs the test, and cannot crash",
                          call);
    rouse_simnet_crash(rouse_here->backend, host);
    const uptime *present = find_uptime(host, NULL);
    if (present) rouse_token_cancel(present->token);
    return 0;
}
