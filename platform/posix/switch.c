/* To the compiler a switch is a call, so only the registers that a callee keeps are saved. This
 * file is built without the shadow-stack note, since its returns do not match its calls. */
#include "platform/posix/switch.h"

#include <stdint.h>
#include <string.h>

#if !defined(ROUSE_USE_UCONTEXT) && (defined(__x86_64__) || defined(__aarch64__))

#ifdef __APPLE__
#define FUNCTION(name) ".p2align 4\n.globl _" #name "\n.private_extern _" #name "\n_" #name ":\n"
#else
#define FUNCTION(name)                                                                             \
    ".p2align 4\n.globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name ":\n"
#endif

/* Where a new context resumes. It calls start(arg), and tells unwinders that the stack ends. */
void rouse_switch_entry(void);

/* clang-format off */
#ifdef __x86_64__
enum { FRAME_WORDS = 7, START_WORD = 2 /* r13 */, ARG_WORD = 3 /* r12 */, RETURN_WORD = 6 };

__asm__(".text\n"
        FUNCTION(rouse_switch)
        "    pushq %rbp\n    pushq %rbx\n    pushq %r12\n"
        "    pushq %r13\n    pushq %r14\n    pushq %r15\n"
        "    movq %rsp, (%rdi)\n"
        "    movq %rsi, %rsp\n"
        "    popq %r15\n    popq %r14\n    popq %r13\n"
        "    popq %r12\n    popq %rbx\n    popq %rbp\n"
        "    ret\n"
        FUNCTION(rouse_switch_entry)
        "    .cfi_startproc\n"
        "    .cfi_undefined %rip\n"
        "    movq %r12, %rdi\n"
        "    callq *%r13\n"
        "    ud2\n"
        "    .cfi_endproc\n");
#else
enum { FRAME_WORDS = 20, START_WORD = 0 /* x19 */, ARG_WORD = 1 /* x20 */, RETURN_WORD = 11 };

__asm__(".text\n"
        FUNCTION(rouse_switch)
        "    hint #34\n" /* bti c: a linker's veneer may branch here indirectly */
        "    stp x19, x20, [sp, #-160]!\n    stp x21, x22, [sp, #16]\n"
        "    stp x23, x24, [sp, #32]\n       stp x25, x26, [sp, #48]\n"
        "    stp x27, x28, [sp, #64]\n       stp x29, x30, [sp, #80]\n"
        "    stp d8, d9, [sp, #96]\n         stp d10, d11, [sp, #112]\n"
        "    stp d12, d13, [sp, #128]\n      stp d14, d15, [sp, #144]\n"
        "    mov x2, sp\n"
        "    str x2, [x0]\n"
        "    mov sp, x1\n"
        "    ldp d14, d15, [sp, #144]\n      ldp d12, d13, [sp, #128]\n"
        "    ldp d10, d11, [sp, #112]\n      ldp d8, d9, [sp, #96]\n"
        "    ldp x29, x30, [sp, #80]\n       ldp x27, x28, [sp, #64]\n"
        "    ldp x25, x26, [sp, #48]\n       ldp x23, x24, [sp, #32]\n"
        "    ldp x21, x22, [sp, #16]\n       ldp x19, x20, [sp], #160\n"
        "    ret\n"
        FUNCTION(rouse_switch_entry)
        "    .cfi_startproc\n"
        "    .cfi_undefined x30\n"
        "    mov x0, x20\n"
        "    blr x19\n"
        "    brk #0\n"
        "    .cfi_endproc\n");
#endif
/* clang-format on */

void *rouse_switch_prepare(char *stack, size_t size, void (*start)(void *arg), void *arg) {
    uintptr_t *frame = (uintptr_t *)(void *)(stack + size) - FRAME_WORDS;
    memset(frame, 0, FRAME_WORDS * sizeof *frame);
    frame[START_WORD] = (uintptr_t)start;
    frame[ARG_WORD] = (uintptr_t)arg;
    frame[RETURN_WORD] = (uintptr_t)rouse_switch_entry;
    return frame;
}

#else

#include <ucontext.h>

typedef struct {
    ucontext_t context;
    void (*start)(void *arg);
    void *arg;
} first_context;

/* makecontext passes only ints, so the pointer comes in halves. */
static void enter(unsigned high, unsigned low) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    first_context *first = (first_context *)(uintptr_t)((uint64_t)high << 32 | low);
    first->start(first->arg);
}

void *rouse_switch_prepare(char *stack, size_t size, void (*start)(void *arg), void *arg) {
    size_t usable = size - (sizeof(first_context) + 15) / 16 * 16;
    first_context *volatile first = (first_context *)(void *)(stack + usable);
    first->start = start;
    first->arg = arg;
    getcontext(&first->context);
    first->context.uc_stack.ss_sp = stack;
    first->context.uc_stack.ss_size = (size_t)((char *)first - stack);
    first->context.uc_link = NULL;
    uint64_t address = (uintptr_t)first;
    makecontext(&first->context, (void (*)(void))enter, 2, (unsigned)(address >> 32),
                (unsigned)address);
    return &first->context;
}

void rouse_switch(void **save, void *context) {
    ucontext_t suspended;
    *save = &suspended;
    swapcontext(&suspended, context);
    *save = NULL;
}

#endif
