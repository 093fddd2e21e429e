#include "system/signal_stack.h"

#if defined(__x86_64__) || defined(__aarch64__)

/* swapcontext would make AddressSanitizer print a warning, and would end the unwinding. */
__attribute__((visibility("hidden"))) void call_on_stack(const void *argument,
                                                         void (*work)(const void *), char *top);
__asm__(".pushsection .text\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, %function\n"
        "call_on_stack:\n"
        "    .cfi_startproc\n"
#ifdef __x86_64__
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
#else
        "    stp x29, x30, [sp, -16]!\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset x29, -16\n"
        "    .cfi_offset x30, -8\n"
        "    mov x29, sp\n"
        "    .cfi_def_cfa_register x29\n"
        "    mov sp, x2\n"
        "    blr x1\n"
        "    mov sp, x29\n"
        "    ldp x29, x30, [sp], 16\n"
        "    .cfi_def_cfa sp, 0\n"
        "    .cfi_restore x29\n"
        "    .cfi_restore x30\n"
#endif
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection\n");

void signal_stack_call(struct spare_stack *stack, void (*work)(const void *argument),
                       const void *argument)
{
    call_on_stack(argument, work, stack->bytes + sizeof stack->bytes);
}

#else

/* Other processors have no unwinder, and the rest needs little room. */
void signal_stack_call(struct spare_stack *stack, void (*work)(const void *argument),
                       const void *argument)
{
    (void)stack;
    work(argument);
}

#endif
