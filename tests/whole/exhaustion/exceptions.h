/* Tasks written in C++. Each takes a `thrower`, and leaves in it the number that it caught last. */
#ifndef TEST_EXCEPTIONS_H
#define TEST_EXCEPTIONS_H

#include <rouse.h>

ROUSE_BEGIN_DECLS

typedef struct {
    int thrown;
    rouse_duration wait;
    int caught;
} thrower;

/* Waits, and then throws and catches. */
int wait_in_try(void *arg);
/* Keeps its exception, waits once the catch block has ended, and throws it again. */
int wait_after_catch(void *arg);
/* Waits inside its catch block and then rethrows. C++ has one stack of caught exceptions for a
   thread, so two tasks that do this at once can each get the other's. */
int wait_in_catch(void *arg);
/* Waits in a destructor that its exception has called. */
int wait_while_unwinding(void *arg);
/* Catches nothing. */
int throw_and_leave(void *arg);

int count_uncaught_exceptions(void);

ROUSE_END_DECLS

#endif
