/* What is going to happen in the network, in order. Events for one instant keep the order in which
 * they were scheduled. */
#include "platform/sim/network.h"

static sim_event *event_at(const rouse_link *link) {
    return ROUSE_CONTAINER(link, sim_event, link);
}

void rouse_simnet_event_init(sim_event *event, void (*happen)(sim_event *event)) {
    rouse_list_init(&event->link);
    event->happen = happen;
}

/* Most events are either due at once or later than all others, so the search for the place starts
   at the end that is nearer in time. */
void rouse_simnet_schedule(sim_network *network, sim_event *event, int64_t due_ns) {
    rouse_list_remove(&event->link);
    if (due_ns == ROUSE_NEVER_NS) return;
    event->due_ns = due_ns;
    rouse_link *events = &network->events, *later = events;
    if (!rouse_list_is_empty(events) &&
        due_ns - event_at(events->next)->due_ns < event_at(events->previous)->due_ns - due_ns) {
        for (later = events->next; event_at(later)->due_ns <= due_ns;)
            later = later->next;
    } else {
        while (later->previous != events && event_at(later->previous)->due_ns > due_ns)
            later = later->previous;
    }
    rouse_list_append(later, &event->link);
}

int64_t rouse_simnet_next_event_ns(const io_backend *backend) {
    const rouse_link *events = &rouse_simnet_of(backend)->events;
    return rouse_list_is_empty(events) ? ROUSE_NEVER_NS : event_at(events->next)->due_ns;
}

void rouse_simnet_catch_up(sim_network *network) {
    while (rouse_simnet_next_event_ns(&network->backend) <= *network->now_ns) {
        sim_event *event = event_at(rouse_list_take(&network->events));
        event->happen(event);
    }
}
