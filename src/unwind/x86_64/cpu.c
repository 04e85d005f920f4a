#include "unwind/x86_64/cpu.h"

#include <elf.h>

/* By PERF_REG_X86_: ax, bx, cx, dx, si, di, bp, sp and ip; and past the flags and segment registers, r8 to r15. */
static const uint8_t from_perf[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15};

/* An mcontext_t starts with r8 to r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp and rip. */
static const uint8_t word_in_context[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};

const struct unwind_cpu cpu_x86_64 = {
    .register_count = ARRAY_COUNT(word_in_context),
    .sp = X86_DWARF_SP,
    .fp = X86_DWARF_FP,
    .pc = X86_DWARF_PC,
    .preserved = 0xf048,      /* rbx, rbp and r12 to r15 */
    .handler_arguments = 0x3, /* rax and rdx */
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .perf_mask = 0xff01ff,
    .from_perf = from_perf,
    .word_in_context = word_in_context,
    .signal_context_offset = 40, /* within a ucontext_t */
    .classify_return_site = x86_classify_return_site,
    .starts_thread = x86_starts_thread,
    .derive_rule = x86_derive_rule,
    .enters_handler = x86_enters_handler,
    .frame_size = x86_frame_size,
};
