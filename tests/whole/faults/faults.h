/* Stand-ins for the system calls that the library makes, and the scenarios that run on them. */
#ifndef TEST_FAULTS_H
#define TEST_FAULTS_H

#include "sync.h"

typedef enum { FAULT_ALLOCATION, FAULT_ERROR, FAULT_INTERRUPTION, FAULT_SHORT_COUNT } fault_kind;

/* plan.c */

/* Of the calls from now on that can have a fault of this kind, `count` get it, from the `nth`.
   With UNTRIED_CALLS for `nth`, each system call that has never had it gets it once. */
enum { UNTRIED_CALLS };
void faults_start(fault_kind kind, size_t nth, size_t count);
/* Gives the name of the first call that got it, or NULL. */
const char *faults_stop(void);
/* Calls that the scenario makes for itself between these two are neither counted nor failed. */
void faults_pause(void);
void faults_resume(void);
/* Fails for each call of the present back end that can have this fault and has never had it. */
void faults_expect_all_tried(fault_kind kind);
long faults_live_stacks(void);

/* calls_win32.c: fails the `nth` of the calls that finish an accept. */
void faults_fail_accept_step(int nth);

/* Each scenario is a careful program. It gives 0 after checking all its data, or the first failure
   that it could not get over. */

/* tasks.c */
int scenario_of_scopes(void);
int scenario_of_patterns(void);
int scenario_of_threads(void);
int scenario_of_signals(void);
int scenario_of_a_guest(void);

/* streams.c */
int scenario_in_memory(void);
int scenario_of_tcp(void);
int scenario_of_adoption(void);
int scenario_of_a_proxy(void);
int scenario_of_udp(void);

/* Unless `status` is a failure, sends a message each way at once, by every kind of read and write.
   It closes both streams. */
int exchange_messages(int status, rouse_stream *client, rouse_stream *server);

/* Listens on loopback. `address` names the listener by a name that has two addresses. */
int listen_by_name(rouse_listener **listener, char address[32]);

/* pipes.c */
int scenario_of_pipes(void);
int scenario_of_a_local_socket(void);
int scenario_of_processes(void);

/* poll.c */
int scenario_of_polls(void);

/* writes.c */
int scenario_of_parts_and_files(void);

/* tls.c */
void prepare_tls(void);
void release_tls(void);
int scenario_of_a_tls_context(void);
int scenario_of_tls(void);

#endif
