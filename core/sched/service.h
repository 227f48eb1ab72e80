/* Services: state that the threads of one run share, made when a task first needs it. */
#ifndef ROUSE_CORE_SCHED_SERVICE_H
#define ROUSE_CORE_SCHED_SERVICE_H

#include "platform/thread.h"

typedef struct rouse_service rouse_service;

typedef struct {
    rouse_service *(*create)(void); /* NULL if out of memory */
    /* Called when the run's last task has ended. */
    void (*end)(rouse_service *service);
} rouse_service_type;

struct rouse_service {
    const rouse_service_type *type;
    rouse_service *next;
};

typedef struct {
    os_mutex lock;
    rouse_service *first;
} rouse_services;

void rouse_services_init(rouse_services *services);
void rouse_services_end(rouse_services *services);

/* For the calling task's run. NULL if out of memory. */
rouse_service *rouse_service_get(const rouse_service_type *type);

#endif
