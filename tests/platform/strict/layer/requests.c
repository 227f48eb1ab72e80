/* The memory that the library lends with an overlapped call, and what it may not do meanwhile. */
#include "layer.h"

#include <malloc.h>
#include <string.h>

/* How an NTSTATUS carries a Win32 error. */
#define STATUS_OF_ERROR 0xC0070000u

rouse_link strict_requests = {&strict_requests, &strict_requests};

const char *strict_call_name(const strict_request *request) {
    static const char *const names[] = {"WSARecv", "WSASend", "IOCTL_AFD_POLL", "AcceptEx",
                                        "ConnectEx"};
    return names[request->kind];
}

static bool overlap(const void *one, size_t one_size, const void *other, size_t other_size) {
    return one_size && other_size && (uintptr_t)one < (uintptr_t)other + other_size &&
           (uintptr_t)other < (uintptr_t)one + one_size;
}

static void require_not_lent(const void *memory, size_t size, bool writes, const char *deed) {
    FOR_EACH_REQUEST(request) {
        if (!request->lent) continue;
        const char *call = strict_call_name(request);
        if (overlap(memory, size, request->lent, sizeof *request->lent))
            strict_breach("the OVERLAPPED of %s was %s before its packet", call, deed);
        if (overlap(memory, size, request->buffer, request->size) &&
            (writes || request->kind != STRICT_SEND))
            strict_breach("the buffer of %s was %s before its packet", call, deed);
    }
}

strict_request *strict_borrow(strict_socket *socket, strict_kind kind, OVERLAPPED *overlapped,
                              void *buffer, size_t size) {
    require_not_lent(overlapped, sizeof *overlapped, true, "reused");
    require_not_lent(buffer, size, kind != STRICT_SEND, "reused");
    strict_request *request = strict_allocate(sizeof *request + 2 * size);
    *request = (strict_request){.kind = kind, .socket = socket, .buffer = buffer, .size = size};
    request->copy = (char *)(request + 1);
    request->buffer_was = request->copy + size;
    if (size) memcpy(request->copy, buffer, size);
    if (size) memcpy(request->buffer_was, buffer, size);

    uintptr_t event = (uintptr_t)overlapped->hEvent;
    request->event = (HANDLE)(event & ~(uintptr_t)1);
    request->port = event & 1 ? NULL : socket->port;
    if (!request->port == !request->event)
        strict_breach("%s must report to a port or an event, not both", strict_call_name(request));

    overlapped->Internal = STATUS_PENDING;
    overlapped->InternalHigh = 0xDEAD;
    request->lent = overlapped;
    request->lent_was = *overlapped;
    strict_kernel_join(socket);
    rouse_list_append(&strict_requests, &request->link);
    return request;
}

void strict_require_untouched(const strict_request *request) {
    const char *call = strict_call_name(request);
    if (request->size && memcmp(request->buffer, request->buffer_was, request->size) != 0)
        strict_breach("the buffer of %s was touched before its packet", call);
    if (memcmp(request->lent, &request->lent_was, sizeof(OVERLAPPED)) != 0)
        strict_breach("the OVERLAPPED of %s was touched before its packet", call);
}

void strict_give_back(strict_request *request) {
    strict_require_untouched(request);
    if (request->size && request->kind != STRICT_SEND)
        memcpy(request->buffer, request->copy, request->size);
    request->lent->Internal = request->error ? STATUS_OF_ERROR | (DWORD)request->error : 0;
    request->lent->InternalHigh = request->count;
    request->lent = NULL;
}

void strict_forget(strict_request *request) {
    rouse_list_remove(&request->link);
    strict_release(request);
}

static BOOL WSAAPI strict_WSAGetOverlappedResult(SOCKET handle, OVERLAPPED *overlapped,
                                                 DWORD *count, BOOL waits, DWORD *flags) {
    strict_lock_socket(handle);
    if (waits) strict_breach("WSAGetOverlappedResult may not block the loop");
    require_not_lent(overlapped, sizeof *overlapped, true, "read");
    int error = (int)(overlapped->Internal & 0xFFFF);
    /* After a failure these are not written. */
    if (!error) *count = (DWORD)overlapped->InternalHigh;
    if (!error) *flags = 0;
    return !strict_unlock(error);
}
REPLACE_IMPORT(WSAGetOverlappedResult);

void strict_free(void *block);
void strict_free(void *block) {
    strict_lock();
    if (block) require_not_lent(block, _msize(block), true, "freed");
    if (block) strict_pipes_check_free(block, _msize(block));
    strict_unlock(0);
    free(block);
}
REPLACE_FUNCTION(free);
