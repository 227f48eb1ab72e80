/* Runs SQL with libpq, under one deadline and with no thread, and prints the rows. The exit status
 * is 0 on success, 3 after the deadline, and else 1.
 *
 * Usage: example-postgres TIMEOUT_MS CONNECTION SQL
 *    as in example-postgres 2000 "hostaddr=127.0.0.1 dbname=postgres" "select now()"
 */
#include <rouse.h>

#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    rouse_duration timeout;
    const char *settings, *sql;
    PGconn *connection;
} query;

static int fail(PGconn *connection) {
    return rouse_fail(1, "%s", PQerrorMessage(connection));
}

/* It asks for the socket each time, because libpq opens a new one for each address that it tries.
 */
static int wait_for(PGconn *connection, unsigned wanted) {
    rouse_poll_item item = {.socket = PQsocket(connection), .wanted = wanted};
    return item.socket < 0 ? fail(connection) : rouse_poll(&item, 1);
}

static int finish_connecting(PGconn *connection) {
    PostgresPollingStatusType next = PGRES_POLLING_WRITING;
    while (next == PGRES_POLLING_READING || next == PGRES_POLLING_WRITING) {
        bool reads = next == PGRES_POLLING_READING;
        int status = wait_for(connection, reads ? ROUSE_READABLE : ROUSE_WRITABLE);
        if (status) return status;
        next = PQconnectPoll(connection);
    }
    return next == PGRES_POLLING_OK && !PQsetnonblocking(connection, 1) ? 0 : fail(connection);
}

/* Until PQgetResult would not block. It reads even while it sends, or else a server that is busy
   sending notices would never take the rest of a long query. */
static int await_result(PGconn *connection) {
    for (;;) {
        int unsent = PQflush(connection);
        if (unsent < 0) return fail(connection);
        if (!unsent && !PQisBusy(connection)) return 0;
        int status = wait_for(connection, ROUSE_READABLE | (unsent ? ROUSE_WRITABLE : 0));
        if (status) return status;
        if (!PQconsumeInput(connection)) return fail(connection);
    }
}

static int print_and_free(PGresult *result) {
    for (int row = 0; row < PQntuples(result); row++)
        for (int column = 0; column < PQnfields(result); column++)
            (void)printf("%s%c", PQgetvalue(result, row, column),
                         column + 1 < PQnfields(result) ? '\t' : '\n');
    ExecStatusType kind = PQresultStatus(result);
    int status = 0;
    if (kind == PGRES_FATAL_ERROR) status = rouse_fail(1, "%s", PQresultErrorMessage(result));
    if (kind == PGRES_COPY_IN || kind == PGRES_COPY_OUT || kind == PGRES_COPY_BOTH)
        status = rouse_fail(1, "this example has no COPY");
    PQclear(result);
    return status;
}

static int connect_and_ask(rouse_scope *scope, void *arg) {
    (void)scope;
    const query *self = arg;
    int status = finish_connecting(self->connection);
    if (!status && !PQsendQuery(self->connection, self->sql)) status = fail(self->connection);
    while (!status && !(status = await_result(self->connection))) {
        PGresult *result = PQgetResult(self->connection);
        if (!result) break;
        status = print_and_free(result);
    }
    return status;
}

static int run(void *arg) {
    query *self = arg;
    self->connection = PQconnectStart(self->settings);
    int status = rouse_scope_run(connect_and_ask, self, rouse_after(self->timeout), NULL);
    PQfinish(self->connection);
    return status;
}

int main(int argc, char **argv) {
    char *rest = "";
    long long timeout_ms = argc == 4 ? strtoll(argv[1], &rest, 10) : 0;
    if (*rest || timeout_ms <= 0 || timeout_ms > INT32_MAX) {
        (void)fputs("Usage: example-postgres TIMEOUT_MS CONNECTION SQL\n", stderr);
        return 2;
    }
    query self = {.timeout = ROUSE_MS(timeout_ms), .settings = argv[2], .sql = argv[3]};
    int status = rouse_run(run, &self, NULL);
    if (status) (void)fprintf(stderr, "%s\n", rouse_error_detail());
    return status == ROUSE_EDEADLINE ? 3 : status != 0;
}
