#include "core/run/roster.h"

#include "core/scope/remote_child.h"

#ifdef ROUSE_USE_UCONTEXT
enum { USES_UCONTEXT = 1 };
#else
enum { USES_UCONTEXT = 0 };
#endif

enum { FACT_LIMIT = 48 };

#define FIELD(type, field)                                                                         \
    { #type "." #field, offsetof(rouse_##type, field) }

/* tools/gdb/rouse-gdb.py reads this, in a library that may have neither debug information nor
   symbols. It finds the roster by searching the program's data for the signature, and learns from
   the facts where the fields of this build are. Change the two together. */
static struct {
    char signature[16];
    struct {
        char name[28];
        uint32_t value;
    } facts[FACT_LIMIT];        /* an empty name follows the last */
    int64_t calendar_offset_ns; /* turns the date of a core file into an instant of our clock */
    rouse_link runs;
} roster = {.signature = "rouse roster #1",
            .facts = {{"pointer_size", sizeof(void *)},
                      {"name_size", ROUSE_NAME_SIZE},
                      {"scheduler_size", sizeof(rouse_scheduler)},
                      {"uses_ucontext", USES_UCONTEXT},
                      {"shield_kind", SCOPE_SHIELD},
                      FIELD(runtime, on_roster),
                      FIELD(runtime, root),
                      FIELD(runtime, group.schedulers),
                      FIELD(runtime, group.count),
                      FIELD(scheduler, index),
                      FIELD(scheduler, current),
                      FIELD(scheduler, turn_ns),
                      FIELD(scheduler, virtual_clock),
                      FIELD(scheduler, virtual_now_ns),
                      FIELD(scope, kind),
                      FIELD(scope, cause),
                      FIELD(scope, deadline_ns),
                      FIELD(scope, children),
                      FIELD(scope, remote_children),
                      FIELD(scope, nested),
                      FIELD(remote_child, scope),
                      FIELD(remote_child, at_home),
                      FIELD(task, fiber.context),
                      FIELD(task, fiber.stack),
                      FIELD(task, fiber.stack_size),
                      FIELD(task, scheduler),
                      FIELD(task, scope),
                      FIELD(task, outermost),
                      FIELD(task, sibling),
                      FIELD(task, waiter),
                      FIELD(task, fn),
                      FIELD(task, name),
                      FIELD(task, note),
                      FIELD(waiter, what),
                      FIELD(waiter, since_ns)},
            .runs = {&roster.runs, &roster.runs}};

void rouse_roster_add(rouse_runtime *runtime) {
    rouse_os_mutex_lock(rouse_os_process_mutex());
    roster.calendar_offset_ns = rouse_os_calendar_ns() - rouse_os_now_ns();
    rouse_list_append(&roster.runs, &runtime->on_roster);
    rouse_os_mutex_unlock(rouse_os_process_mutex());
}

void rouse_roster_remove(rouse_runtime *runtime) {
    rouse_os_mutex_lock(rouse_os_process_mutex());
    if (runtime->on_roster.next) rouse_list_remove(&runtime->on_roster);
    rouse_os_mutex_unlock(rouse_os_process_mutex());
}

void rouse_roster_visit(void (*visit)(rouse_runtime *runtime, void *arg), void *arg) {
    rouse_os_mutex_lock(rouse_os_process_mutex());
    for (rouse_link *link = roster.runs.next; link != &roster.runs; link = link->next)
        visit(ROUSE_CONTAINER(link, rouse_runtime, on_roster), arg);
    rouse_os_mutex_unlock(rouse_os_process_mutex());
}

/* A thread that the child does not have may have held the lock at the fork. */
void rouse_roster_forget_all(void) {
    rouse_os_mutex_init(rouse_os_process_mutex());
    rouse_list_init(&roster.runs);
}
