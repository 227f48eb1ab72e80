/* MinGW's GCC allocates a thread's copy of a _Thread_local variable at its first use, and aborts if
   it cannot. This does the same job from a heap that the walk neither counts nor fails. */
#include "faults.h"

#include <stdatomic.h>
#include <windows.h>

/* The compiler's record of one variable. */
typedef struct {
    size_t size, alignment;
    atomic_uintptr_t slot; /* the index of its TLS slot, plus one */
    const void *initial;
} variable;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__wrap___emutls_get_address(variable *self);

void *__wrap___emutls_get_address(variable *self) {
    DWORD error = GetLastError();
    if (!self->slot) atomic_compare_exchange_strong(&self->slot, &(uintptr_t){0}, TlsAlloc() + 1);
    DWORD index = (DWORD)self->slot - 1;
    void *copy = TlsGetValue(index);
    if (!copy) {
        copy = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, self->size);
        if (!copy || !TlsSetValue(index, copy)) abort();
        if (self->initial) memcpy(copy, self->initial, self->size);
    }
    SetLastError(error);
    return copy;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
