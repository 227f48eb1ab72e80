/* A request arrives with a grpc-timeout. Its time is divided between two hops, the second of which
 * is retried, and each call passes on what it has. Sleeps stand in for the network. */
#include <rouse.h>

#include <stdio.h>
#include <string.h>

static int call_peer(const char *name, rouse_duration latency) {
    char header[ROUSE_GRPC_TIMEOUT_SIZE];
    int status = rouse_grpc_timeout_format(rouse_remaining(), header, sizeof header);
    if (status) return status;
    printf("%-12s grpc-timeout: %s\n", name, header);
    return rouse_sleep(latency);
}

static int authenticate(void *request) {
    (void)request;
    return call_peer("authenticate", ROUSE_MS(40));
}

static int query(void *request) {
    int *queries = request;
    return call_peer("query", ++*queries < 3 ? ROUSE_SEC(60) : ROUSE_MS(50));
}

static int query_with_retries(void *request) {
    rouse_retry_options options = {.attempt_timeout = ROUSE_MS(600), .min_remaining = ROUSE_MS(20)};
    return rouse_retry(query, request, 3, rouse_is_transient, &options);
}

static int handle(rouse_scope *scope, void *request) {
    (void)scope;
    rouse_budget budget;
    rouse_budget_options held = {.overhead = ROUSE_MS(20), .reserve = ROUSE_MS(100)};
    int status = rouse_budget_begin(&budget, 4, &held);
    if (!status) status = rouse_budget_run(&budget, 1, authenticate, request);
    if (!status) status = rouse_budget_run(&budget, 3, query_with_retries, request);
    return status;
}

static int receive(void *request) {
    const char *header = "2S";
    rouse_duration timeout;
    int status = rouse_grpc_timeout_parse(header, strlen(header), &timeout);
    return status ? status : rouse_scope_run(handle, request, rouse_after(timeout), NULL);
}

int main(void) {
    int queries = 0;
    int status = rouse_run(receive, &queries, &(rouse_options){.flags = ROUSE_VIRTUAL_CLOCK});
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status ? 1 : 0;
}
