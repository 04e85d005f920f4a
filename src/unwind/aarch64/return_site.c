/* Tells the places that a function can return to, by the instructions around them. */
#include "unwind/aarch64/cpu.h"

enum { WORDS_BEFORE = 12, WORDS_AFTER = 4 };

/* glibc's __startcontext: mov x0, x19, and a branch on whether that is a context to resume. */
static bool starts_fiber(const uint32_t *here)
{
    here += here[0] == A64_NOP || here[0] == A64_BTI_C;
    return here[0] == 0xaa1303e0 && (here[1] & 0xfe00001f) == 0xb4000000;
}

/* Go's systemstack, mcall, morestack and asmcgocall move to the thread's own stack, and then call. Their tables do not
 * tell, and what lies above them there is stale. They are the only ones to load the stack pointer, from g.sched.sp. */
static bool follows_go_stack_switch(const uint32_t *here)
{
    for (const uint32_t *at = here - WORDS_BEFORE; at < here - 1; at++)
        if ((at[0] & 0xfffffc00) == 0xf9401c00 && at[1] == (0x9100001f | a64_field(at[0], 0, 5) << 5))
            return true;
    return false;
}

enum return_site a64_classify_return_site(struct code_reader *reader, uint64_t address)
{
    uint32_t words[WORDS_BEFORE + WORDS_AFTER];
    const uint32_t *here = words + WORDS_BEFORE;
    if (address % A64_SIZE)
        return SITE_NONE;
    if (!code_reader_get(reader, address - WORDS_BEFORE * sizeof *words, (uint8_t *)words, sizeof words))
        return SITE_UNREADABLE;
    if (here[0] == a64_choose_system_call(A64_SYS_RT_SIGRETURN) && here[1] == A64_SVC)
        return SITE_SIGNAL_RETURN;
    if (a64_is_call(here[-1]))
        return reader->region->is_go && follows_go_stack_switch(here) ? SITE_STACK_BOTTOM : SITE_AFTER_CALL;

    /* Go's runtime.goexit: mov x0, x0, and here a call. */
    bool starts_goroutine = reader->region->is_go && here[-1] == 0xaa0003e0 && a64_is_call(here[0]);
    return starts_goroutine || starts_fiber(here) ? SITE_STACK_BOTTOM : SITE_NONE;
}

/* In glibc's clone and clone3, the child has the parent's table and link register until the two have parted. */
bool a64_starts_thread(struct code_reader *reader, const struct registers *registers)
{
    if (!registers_has(registers, A64_X0) || registers->values[A64_X0])
        return false;
    for (uint64_t back = 2; back <= 3; back++) {
        uint32_t words[3];
        if (code_reader_get(reader, registers->values[A64_PC] - back * A64_SIZE, (uint8_t *)words, sizeof words) &&
            (words[0] == a64_choose_system_call(A64_SYS_CLONE) || words[0] == a64_choose_system_call(A64_SYS_CLONE3)) &&
            words[1] == A64_SVC && words[2] == 0xf100001f) /* cmp x0, #0 */
            return true;
    }
    return false;
}
