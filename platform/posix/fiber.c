/* A fiber is one mapping: from the bottom, the guard, the stack, and the caller's record. */
#include "platform/fiber.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/posix/annotate.h"
#include "platform/posix/switch.h"

/* Wide enough that a frame with a large buffer lands in it, not in the neighbour beyond. */
#define GUARD_SIZE ((size_t)64 * 1024)

#ifdef __linux__
#define MAP_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE)
enum { ADVICE_POPULATE_READ = 22, ADVICE_GUARD_INSTALL = 102 };

/* A guard region (Linux 6.13) splits no mapping, so vm.max_map_count does not limit tasks. */
static bool install_guard_region(os_fiber_kind *kind, char *guard) {
    if (kind->guard == OS_GUARD_MAPPING) return false;
    bool installed = madvise(guard, GUARD_SIZE, ADVICE_GUARD_INSTALL) == 0;
    if (kind->guard == OS_GUARD_REGION) return installed;
    /* qemu-user accepts any advice and ignores it, so the first guard has to prove itself. */
    installed = installed && madvise(guard, GUARD_SIZE, ADVICE_POPULATE_READ) && errno == EFAULT;
    kind->guard = installed ? OS_GUARD_REGION : OS_GUARD_MAPPING;
    return installed;
}
#else
#define MAP_FLAGS (MAP_PRIVATE | MAP_ANON)

static bool install_guard_region(os_fiber_kind *kind, char *guard) {
    (void)kind, (void)guard;
    return false;
}
#endif

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static size_t mapping_size(size_t stack_and_record_size) {
    return GUARD_SIZE + round_up(stack_and_record_size, (size_t)sysconf(_SC_PAGESIZE));
}

SPANS_SWITCH static void fiber_main(void *arg) {
    os_fiber *self = arg;
    for (;;) {
        annotate_arrived(self, NULL);
        os_fiber *next = self->job(self);
        void *context = next->context;
        annotate_leaving(self, next, NULL);
        rouse_switch(&self->context, context);
    }
}

int rouse_os_fiber_create(os_fiber_kind *kind, os_fiber **fiber) {
    /* With every stack at one offset in its page, a switch reads from the new stack at the offsets
       that it has just written on the old one, and the processor mistakes that for a dependency. */
    size_t record_size = round_up(kind->record_size, 64) + kind->created_count++ % 4 * 128;
    size_t size = mapping_size(kind->stack_size + record_size);
    char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_FLAGS, -1, 0);
    if (mapping == MAP_FAILED) return ENOMEM;
    if (!install_guard_region(kind, mapping) && mprotect(mapping, GUARD_SIZE, PROT_NONE)) {
        munmap(mapping, size);
        return ENOMEM;
    }
    os_fiber *created = (os_fiber *)(void *)(mapping + size - record_size);
    created->job = kind->job;
    created->stack = mapping + GUARD_SIZE;
    created->stack_size = size - GUARD_SIZE - record_size;
    created->context =
        rouse_switch_prepare(created->stack, created->stack_size, fiber_main, created);
    annotate_created(created);
    *fiber = created;
    return 0;
}

void rouse_os_fiber_destroy(os_fiber *fiber) {
    annotate_destroyed(fiber);
    /* The record is smaller than a page, so it ends where the stack's last page does. */
    munmap(fiber->stack - GUARD_SIZE, mapping_size(fiber->stack_size + sizeof *fiber));
}

int rouse_os_fiber_enter(os_fiber *self) {
    annotate_entered(self);
    return 0;
}

void rouse_os_fiber_leave(os_fiber *self) {
    (void)self;
}

SPANS_SWITCH void rouse_os_fiber_switch(os_fiber *from, os_fiber *to) {
    void *fake_stack = NULL;
    void *context = to->context;
    annotate_leaving(from, to, &fake_stack);
    rouse_switch(&from->context, context);
    annotate_arrived(from, fake_stack);
}
