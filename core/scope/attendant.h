/* An attendant is a child task that serves the scope's other tasks, as the keeper of a child
 * process does. It would never end by itself, so the close tells it when only attendants are left.
 */
#ifndef ROUSE_CORE_SCOPE_ATTENDANT_H
#define ROUSE_CORE_SCOPE_ATTENDANT_H

#include "core/scope/scope.h"

/* Both functions run inside the close, and must not wait. */
struct rouse_attendant {
    /* The body and the other tasks have ended. The attendant's task may end only after this. */
    void (*dismiss)(rouse_attendant *attendant);
    /* That task has ended and the deferred actions have run, so nothing can use it any more. */
    void (*release)(rouse_attendant *attendant);
    rouse_attendant *earlier;
};

/* Makes the calling task an attendant of the scope that it is a child of. */
void rouse_attend(rouse_attendant *attendant);

/* For the close. */
void rouse_attendants_dismiss(rouse_scope *scope);
void rouse_attendants_release(rouse_scope *scope);

#endif
