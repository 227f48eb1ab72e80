/* A model of the rules of scopes, channels and policies, written from their contracts. It calls
   nothing in the library and schedules nothing. It is told of each step as the real tasks take it,
   in whatever order, and stops the case at the first result that the rules do not allow.

   It takes one liberty: a channel call that need not wait is expected not to switch tasks, which
   holds for tasks as short as these. */
#ifndef TEST_MODEL_H
#define TEST_MODEL_H

#include "harness.h"

enum { MODEL_MOST = 160, MODEL_CHANNELS = 3, MODEL_TOKENS = 2, MODEL_CAPACITY = 2, MODEL_JOBS = 3 };
#define MODEL_NEVER INT64_MAX

typedef enum { CAUSE_NONE, CAUSE_DEADLINE, CAUSE_OTHER } model_cause;

typedef struct model_scope {
    struct model_scope *parent;
    rouse_scope *real; /* the program's; NULL for the root and for a policy */
    int64_t deadline;
    const bool *token;
    model_cause cause; /* its own first one */
    bool open, shield, cut_short;
    int children, failure;
    /* A policy has jobs. It needs none of them if it is best effort. */
    int jobs, needed, succeeded, failed;
} model_scope;

typedef struct {
    int capacity, count, items[MODEL_CAPACITY + 1];
    bool closed;
} model_channel;

typedef struct {
    model_channel *channel;
    bool sends;
    int item;
} model_arm;

typedef enum {
    TASK_NEW,
    TASK_RUNNING,
    TASK_SLEEPING,
    TASK_SELECTING,
    TASK_JOINING,
    TASK_ENDED
} model_state;

typedef struct {
    model_scope *scope;
    model_state state;
    bool refused; /* its wait began in a cancelled scope */
    int64_t wakes_at;
    model_arm arms[MODEL_CHANNELS];
    size_t arm_count, chosen;
    int ticket;  /* its place among those who wait on channels, or 0 */
    int outcome; /* of a select that has lost its ticket */
    bool ready;  /* an arm could go on at once */
    int rank;    /* of a job: 1 if it was the first to succeed, and so on */
} model_task;

typedef struct {
    int64_t now;
    model_scope scopes[MODEL_MOST];
    model_task tasks[MODEL_MOST];
    model_channel channels[MODEL_CHANNELS];
    bool tokens[MODEL_TOKENS];
    int scope_count, task_count, tickets;
    bool deadlocked;
} model;

#define RULE(condition, text) ((condition) ? (void)0 : (FAIL("%s", text), test_stop()))
#define RULE_GIVES(status, wanted) (EXPECT_STATUS(status, wanted) ? (void)0 : test_stop())

/* scopes.c */
bool model_is_cancelled(const model_scope *scope);
int64_t model_remaining(const model *self, const model_scope *scope);
model_scope *model_open(model *self, model_scope *parent, int64_t deadline, const bool *token);
void model_cancel(model *self, model_scope *scope);
void model_cancel_token(model *self, bool *token);
void model_set_deadline(model *self, model_scope *scope, int64_t deadline);
void model_notice(model *self);
void model_cut_short(model_scope *scope);
model_task *model_spawn(model *self, model_scope *scope);
void model_task_ends(model *self, model_task *task, int status);
void model_close_begins(model *self, model_task *task, int body_status);
void model_close_ends(model_task *task, int verdict);

/* waits.c */
/* Call it whenever a task starts, or comes back from a call. */
void model_resume(model *self, model_task *task, int64_t now);
void model_sleep_begins(model *self, model_task *task, int64_t duration);
void model_sleep_ends(const model *self, model_task *task, int status);
/* A send or a receive is a select of one arm. Fill in the task's arms first. */
void model_select_begins(model *self, model_task *task, bool waits);
void model_select_ends(model *self, model_task *task, int status, size_t chosen, int item);
void model_close_channel(model *self, model_channel *channel);

#endif
