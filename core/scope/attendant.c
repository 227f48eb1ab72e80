#include "core/scope/attendant.h"

void rouse_attend(rouse_attendant *attendant) {
    rouse_scope *scope = rouse_current_task()->home;
    attendant->earlier = scope->attendants;
    scope->attendants = attendant;
    if (++scope->attendant_count < scope->child_count || !scope->joiner) return;
    rouse_wake(scope->joiner, 0);
    scope->joiner = NULL;
}

/* Those at the end of the list were dismissed before, if a deferred action has brought new ones. */
void rouse_attendants_dismiss(rouse_scope *scope) {
    for (rouse_attendant *attendant = scope->attendants; scope->attendant_count;
         attendant = attendant->earlier) {
        scope->attendant_count--;
        attendant->dismiss(attendant);
    }
}

void rouse_attendants_release(rouse_scope *scope) {
    while (scope->attendants) {
        rouse_attendant *attendant = scope->attendants;
        scope->attendants = attendant->earlier;
        attendant->release(attendant);
    }
}
