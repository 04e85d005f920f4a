#include "runtime/heap/side_stack.h"

#include <signal.h>

#include "runtime/calls.h"

void side_stack_switch(void *argument, void (*function)(void *), void *top) __attribute__((visibility("hidden")));

__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".type side_stack_switch, %function\n"
        "side_stack_switch:\n"
        ".cfi_startproc\n"
#if defined(__aarch64__)
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
#else
        "push %rbp\n"
        ".cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size side_stack_switch, . - side_stack_switch\n"
        ".popsection\n");

void side_stack_call(void (*function)(void *), void *argument, void *top)
{
    uint64_t earlier_mask = 0;
    bool is_masked = CALL(CALL_SIGNAL_MASK, SIG_BLOCK, (long)&(uint64_t){UINT64_MAX}, (long)&earlier_mask) == 0;
    side_stack_switch(argument, function, top);
    if (is_masked)
        CALL(CALL_SIGNAL_MASK, SIG_SETMASK, (long)&earlier_mask);
}
