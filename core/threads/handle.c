#include "core/threads/handle.h"

#include "core/base/detail.h"

static void on_request(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_resident *resident = ROUSE_CONTAINER(mail, rouse_resident, request.mail);
    resident->type->end(resident, rouse_request_take(&resident->request));
}

void rouse_resident_init(rouse_resident *resident, const rouse_resident_type *type) {
    resident->type = type;
    resident->request.mail.deliver = on_request;
    atomic_init(&resident->scheduler, rouse_here);
    if (rouse_here)
        rouse_list_append(&rouse_here->residents, &resident->link);
    else
        rouse_list_init(&resident->link);
}

int rouse_resident_move_in(rouse_resident *resident, const char *call) {
    if (!rouse_current_task()) return rouse_fail_outside(call);
    rouse_scheduler *nobody = NULL;
    if (!atomic_compare_exchange_strong(&resident->scheduler, &nobody, rouse_here))
        return rouse_fail(ROUSE_EMISUSE,
                          "%s: it belongs to another thread (a stream can change threads through "
                          "rouse_stream_hand_over)",
                          call);
    rouse_list_append(&rouse_here->residents, &resident->link);
    return 0;
}

void rouse_resident_release(rouse_resident *resident) {
    if (!atomic_load(&resident->scheduler)) return;
    resident->type->move_out(resident);
    rouse_list_remove(&resident->link);
    atomic_store(&resident->scheduler, NULL);
}

void rouse_resident_end(rouse_resident *resident, unsigned how) {
    rouse_scheduler *owner = atomic_load(&resident->scheduler);
    /* Behind a request that is still in the mail, it has to queue as well. */
    if (owner && (owner != rouse_here || atomic_load(&resident->request.bits)))
        rouse_request_post(owner, &resident->request, how);
    else
        resident->type->end(resident, how);
}

void rouse_residents_release_all(rouse_scheduler *scheduler) {
    while (!rouse_list_is_empty(&scheduler->residents))
        rouse_resident_release(ROUSE_CONTAINER(scheduler->residents.next, rouse_resident, link));
}
