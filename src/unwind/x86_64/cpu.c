/* The table, the places that a function can return to, and where a thread starts. */
#include "unwind/x86_64/cpu.h"

#include <elf.h>

enum { BYTES_BEFORE = 48, BYTES_AFTER = 16 };

struct site_pattern {
    struct slice before, after;
    enum return_site site;
};

#define BYTES(literal)                                                                                                 \
    {                                                                                                                  \
        literal, sizeof(literal) - 1                                                                                   \
    }

static const struct site_pattern planted[] = {
    /* mov $SYS_rt_sigreturn, %rax or %eax; syscall */
    {BYTES(""), BYTES("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), SITE_SIGNAL_RETURN},
    {BYTES(""), BYTES("\xb8\x0f\x00\x00\x00\x0f\x05"), SITE_SIGNAL_RETURN},
    /* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi */
    {BYTES(""), BYTES("\x48\x89\xdc\x48\x8b\x3c\x24"), SITE_STACK_BOTTOM},
    {BYTES(""), BYTES("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24"), SITE_STACK_BOTTOM},
    /* Boost.Context's make_fcontext: push %rbp; jmp *%rbx, and here its way to exit */
    {BYTES("\x55\xff\xe3"), BYTES(""), SITE_STACK_BOTTOM},
    /* musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9 */
    {BYTES("\x31\xed\x5f\x41\xff\xd1"), BYTES(""), SITE_STACK_BOTTOM},
    /* Go's runtime.goexit, after padding: nop, and here a call */
    {BYTES("\xcc\x90"), BYTES("\xe8"), SITE_STACK_BOTTOM},
};

static bool matches(const uint8_t *here, struct slice before, struct slice after)
{
    return memcmp(here - before.size, before.data, before.size) == 0 && memcmp(here, after.data, after.size) == 0;
}

/* x86 cannot be decoded backwards, so each length that a call can have is tried. Other code passes now and then. */
static bool follows_call(const uint8_t *here)
{
    if (here[-5] == 0xe8)
        return true;
    for (unsigned length = 2; length <= 7; length++) {
        struct x86_instruction call;
        if (here[-(int)length] == 0xff && x86_decode(here - length, &call) && call.group == 2 && call.length == length)
            return true;
    }
    return false;
}

/* Go's systemstack, mcall, morestack and asmcgocall load g.sched.sp to move to the thread's own stack, and then call.
 * Their tables do not tell, and what lies above them there is stale. */
static bool follows_go_stack_switch(const uint8_t *here)
{
    for (const uint8_t *at = here - BYTES_BEFORE; at < here - 4; at++) {
        bool loads_saved_sp = (at[0] & 0xfe) == 0x48 && at[1] == 0x8b && at[3] == 0x38; /* mov 0x38(%REG), %REG */
        if (loads_saved_sp && ((at[2] & 0xf8) == 0x60 || memcmp(at + 2, "\x5a\x38\x48\x89\xdc", 5) == 0))
            return true;
    }
    return false;
}

/* runtime.mstart, where Go's threads begin, is a call and a return, alone between padding. */
static bool is_in_go_thread_start(const uint8_t *here)
{
    return here[-6] == 0xcc && here[-5] == 0xe8 && here[0] == 0xc3 && here[1] == 0xcc;
}

static enum return_site classify_return_site(struct code_reader *reader, uint64_t address)
{
    uint8_t bytes[BYTES_BEFORE + BYTES_AFTER];
    const uint8_t *here = bytes + BYTES_BEFORE;
    if (!code_reader_get(reader, address - BYTES_BEFORE, bytes, sizeof bytes))
        return SITE_UNREADABLE;
    for (size_t i = 0; i < ARRAY_COUNT(planted); i++)
        if (matches(here, planted[i].before, planted[i].after))
            return planted[i].site;
    if (!follows_call(here))
        return SITE_NONE;
    bool at_bottom = reader->region->is_go && (follows_go_stack_switch(here) || is_in_go_thread_start(here));
    return at_bottom ? SITE_STACK_BOTTOM : SITE_AFTER_CALL;
}

/* glibc's clone and clone3 have no tables from the system call until the parent and the child have parted. */
static bool starts_thread(struct code_reader *reader, const struct registers *registers)
{
    static const struct slice parting = BYTES("\x0f\x05\x48\x85\xc0\x7c"); /* syscall; test %rax, %rax; jl */
    uint8_t bytes[13]; /* from the system call, however far the thread has come, to the first jump */
    return registers_has(registers, X86_DWARF_RAX) && registers->values[X86_DWARF_RAX] == 0 &&
           code_reader_get(reader, registers->values[X86_DWARF_PC] - 9, bytes, sizeof bytes) &&
           memmem(bytes, sizeof bytes, parting.data, parting.size);
}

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
    .classify_return_site = classify_return_site,
    .starts_thread = starts_thread,
    .derive_rule = x86_derive_rule,
    .derive_from_start = x86_derive_from_start,
    .enters_handler = x86_enters_handler,
    .frame_size = x86_frame_size,
};
