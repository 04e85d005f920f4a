/* The table, the places that a function can return to, and the steps that only a CPU with a link register needs. */
#include "unwind/aarch64/cpu.h"

#include <elf.h>

#include "unwind/walker.h"

enum { WORDS_BEFORE = 12, WORDS_AFTER = 4 };

/* glibc's __startcontext: mov x0, x19, and a branch on whether that is a context to resume. */
static bool starts_fiber(const uint32_t *here)
{
    here += here[0] == A64_NOP || here[0] == A64_BTI_C;
    return here[0] == 0xaa1303e0 && (here[1] & 0xfe00001f) == 0xb4000000;
}

/* musl's clone: ldp x1, x0, [sp], #16; blr x1; and here its exit. */
static bool is_in_musl_clone(const uint32_t *here)
{
    return here[-2] == 0xa8c103e1 && here[-1] == 0xd63f0020 && here[0] == a64_choose_system_call(A64_SYS_EXIT);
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

static enum return_site classify_return_site(struct code_reader *reader, uint64_t address)
{
    uint32_t words[WORDS_BEFORE + WORDS_AFTER];
    const uint32_t *here = words + WORDS_BEFORE;
    if (address % A64_SIZE)
        return SITE_NONE;
    if (!code_reader_get(reader, address - WORDS_BEFORE * sizeof *words, (uint8_t *)words, sizeof words))
        return SITE_UNREADABLE;
    if (here[0] == a64_choose_system_call(A64_SYS_RT_SIGRETURN) && here[1] == A64_SVC)
        return SITE_SIGNAL_RETURN;
    if (is_in_musl_clone(here))
        return SITE_STACK_BOTTOM;
    if (a64_is_call(here[-1]))
        return reader->region->is_go && follows_go_stack_switch(here) ? SITE_STACK_BOTTOM : SITE_AFTER_CALL;

    /* Go's runtime.goexit: mov x0, x0, and here a call. */
    bool starts_goroutine = reader->region->is_go && here[-1] == 0xaa0003e0 && a64_is_call(here[0]);
    return starts_goroutine || starts_fiber(here) ? SITE_STACK_BOTTOM : SITE_NONE;
}

/* In glibc's clone and clone3, the child has the parent's table and link register until the two have parted. */
static bool starts_thread(struct code_reader *reader, const struct registers *registers)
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

/* How far above a leaf's frame its caller's frame record is looked for. */
enum { MAX_RECORD_DISTANCE = 512, RECORD_BYTES = 16 };

/* The table of glibc's _dl_runtime_resolve on Arm leaves out what the PLT has pushed, which ends with the return
 * address. A frame always reaches past that. */
static void extend_to_return_address(struct cfi_rule *rule)
{
    enum { PUSHED_BYTES = 16 };
    const struct saved_register *pc = rule_find(rule, A64_PC);
    if (!pc || pc->kind != SAVED_AT_OFFSET || pc->operand != PUSHED_BYTES - 8 || rule->cfa_register != A64_SP)
        return;
    bool overflows = __builtin_add_overflow(rule->cfa_operand, PUSHED_BYTES, &rule->cfa_operand);
    for (struct saved_register *saved = rule->saved; saved < rule->saved + rule->count; saved++)
        if (saved->kind == SAVED_AT_OFFSET)
            overflows |= __builtin_sub_overflow(saved->operand, PUSHED_BYTES, &saved->operand);
    rule->flags |= overflows ? RULE_BROKEN : 0;
}

/* A frame record need not lie at the top of its frame, so a step by the frame pointer finds the caller's record, but
 * only a lower bound for its stack pointer. The caller's rule says how far above the stack pointer its record is. */
static bool settle_stack_pointer(struct registers *registers, const struct cfi_rule *rule)
{
    if (rule->cfa_register == A64_FP)
        return true;
    const struct saved_register *fp = rule_find(rule, A64_FP), *pc = rule_find(rule, A64_PC);
    if (rule->cfa_register != A64_SP || !fp || !pc || fp->kind != SAVED_AT_OFFSET || pc->kind != SAVED_AT_OFFSET ||
        pc->operand != (int64_t)fp->operand + 8 || !registers_has(registers, A64_FP))
        return false;
    uint64_t sp = registers->values[A64_FP] - (uint64_t)fp->operand - (uint64_t)rule->cfa_operand;
    if (sp < registers->values[A64_SP])
        return false;
    registers->values[A64_SP] = sp;
    return true;
}

/* The function that made the frame record at `slot`, going by the call that the record returns from; or 0. */
static uint64_t owner_of_record(struct walker *walker, uint64_t sp, uint64_t slot)
{
    uint64_t next, return_address, size;
    if (!stack_copy_read(&walker->stack, slot, &next) || !stack_copy_read(&walker->stack, slot + 8, &return_address) ||
        next <= slot || next % sizeof next)
        return 0;
    return_address &= walker->address_mask;
    struct code_reader reader = {walker->code, code_source_find(walker->code, return_address - 1)};
    uint32_t call = reader.region ? a64_read(&reader, return_address - A64_SIZE) : 0;
    uint64_t owner = a64_is_direct_call(call) ? a64_jump_target(call, return_address - A64_SIZE) : 0;
    if (!owner || owner < reader.region->start || owner >= reader.region->end)
        return 0;

    /* A stale record among the locals does not lie where its owner would put it. Behind a PLT the owner's code is out
     * of sight, and only gcc's usual place is taken, which is below the locals. */
    return slot == sp + (a64_frame_size(&reader, owner, 0, &size) ? size : 0) ? owner : 0;
}

static bool enter_caller_of_leaf(struct walker *walker, const struct cfi_rule *rule)
{
    if (rule->cfa_register != A64_SP)
        return false;
    uint64_t sp = walker->registers.values[A64_SP] + (uint64_t)rule->cfa_operand;
    for (uint64_t distance = 0; distance <= MAX_RECORD_DISTANCE; distance += RECORD_BYTES) {
        uint64_t owner = owner_of_record(walker, sp, sp + distance);
        if (owner) {
            registers_set(&walker->registers, A64_SP, sp);
            registers_set(&walker->registers, A64_FP, sp + distance);
            registers_set(&walker->registers, A64_PC, owner + 1);
            walker->interrupted = false;
            return true;
        }
    }
    return false;
}

/* perf has x0 to x30, sp and pc in a row. So has an mcontext_t, after one word: it reads this from the second on. */
static const uint8_t in_order[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33};

const struct unwind_cpu cpu_aarch64 = {
    .register_count = A64_PC + 1,
    .sp = A64_SP,
    .fp = A64_FP,
    .pc = A64_PC,
    .has_link_register = true,
    .link = A64_LINK,
    .overwritten_by_call = UINT64_C(1) << A64_LINK,
    .signs_return_addresses = true,
    .preserved = 0x3ff80000,  /* x19 to x29 */
    .handler_arguments = 0xf, /* x0 to x3 */
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .perf_mask = 0x1ffffffff,
    .from_perf = in_order,
    .word_in_context = in_order + 1,
    .signal_context_offset = 128 + 176, /* past a siginfo_t, and within a ucontext_t */
    .classify_return_site = classify_return_site,
    .starts_thread = starts_thread,
    .derive_rule = a64_derive_rule,
    .derive_from_start = a64_derive_from_start,
    .enters_handler = a64_enters_handler,
    .frame_size = a64_frame_size,
    .mend_rule = extend_to_return_address,
    .corrects_rule = a64_corrects_rule,
    .settle_stack_pointer = settle_stack_pointer,
    .enter_caller_of_leaf = enter_caller_of_leaf,
};
