#include "core/sched/service.h"

#include "core/sched/scheduler.h"

void rouse_services_init(rouse_services *services) {
    rouse_os_mutex_init(&services->lock);
    services->first = NULL;
}

void rouse_services_end(rouse_services *services) {
    for (rouse_service *service; (service = services->first);) {
        services->first = service->next;
        service->type->end(service);
    }
    rouse_os_mutex_destroy(&services->lock);
}

rouse_service *rouse_service_get(const rouse_service_type *type) {
    rouse_services *services = &rouse_here->group->services;
    rouse_os_mutex_lock(&services->lock);
    rouse_service *service = services->first;
    while (service && service->type != type)
        service = service->next;
    if (!service && (service = type->create())) {
        *service = (rouse_service){.type = type, .next = services->first};
        services->first = service;
    }
    rouse_os_mutex_unlock(&services->lock);
    return service;
}
