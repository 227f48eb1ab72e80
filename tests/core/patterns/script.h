/* Work that follows a script and keeps a record, for the cases in this folder. */
#ifndef TEST_SCRIPT_H
#define TEST_SCRIPT_H

#include "harness.h"

/* The ten thousand tasks of the cases on scale. Fibers are too costly for that many under
   ThreadSanitizer and Wine. */
#if defined(__SANITIZE_THREAD__)
enum { MANY = 200 };
#elif defined(_WIN32)
enum { MANY = 1000 };
#else
enum { MANY = 10000 };
#endif

#define EXPECT_ELAPSED(start, duration) EXPECT_EQ(rouse_now().ns - (start).ns, duration)
#define EXPECT_INVALID(call, words) (EXPECT_STATUS(call, ROUSE_EINVAL), EXPECT_DETAIL(words))

typedef struct {
    rouse_duration duration;
    int failure;   /* given after the sleep */
    bool stubborn; /* it sleeps in a shield, so it ends as if nothing had cancelled it */
    int runs, ends, releases;
    size_t thread;
} script;
int script_task(void *self);
rouse_job script_job(script *self);

/* Sleeps in a shield. */
int sleep_stubbornly(rouse_duration duration);

/* The `thread` field that places a task on scheduler `index`, counted round the run's threads. */
size_t place_on(size_t index);

/* A record of events, each as "word@milliseconds " since the first. It needs the virtual clock for
   the times to mean anything, and events on different threads must be ordered. */
typedef struct {
    bool untimed;
    rouse_instant start;
    char text[512];
} journal;
journal journal_begin(void);
void journal_add(journal *self, const char *word);

/* Runs `task` with its first allocation failing, then its second, until one run has them all. */
void survive_each_failed_allocation(rouse_task_fn task, void *arg);

#endif
