/* Where the tables are silent, a step is inferred in one of three ways, the surest first.
 *
 * A function must undo its frame before it returns. So following its code forward from the program counter, and noting
 * what each instruction does to the stack pointer, tells where the return address lies now (unwind/path_search.h).
 * That needs neither the function's start nor a symbol, and holds in the middle of a prologue or an epilogue too.
 *
 * A small function that never returns, such as those that start musl's programs and threads, is followed from its
 * prologue to the call instead. That is the place shortly before from which the frame comes out largest.
 *
 * Where neither tells, as in a loop without an exit or behind a jump table, the frame pointer is followed.
 * It may be an outer function's, which would leave out callers and still look sound, so the stack is searched for
 * signs of that first.
 *
 * In each case the walk takes the step only if it leads to an address that a call could have left. */
#include "unwind/infer.h"

enum {
    FILE_CODE_BUDGET = 20000,   /* instructions; the result is kept */
    GENERATED_CODE_BUDGET = 12, /* enough to tell a prologue or an epilogue */
    PROLOGUE_DISTANCE = 512,
    MAX_UNTABLED_FRAME_BYTES = 1 << 16,
};

enum return_site infer_return_site(const struct walker *walker, uint64_t address)
{
    const struct code_region *region = code_source_find(walker->code, address - 1);
    if (!region)
        return SITE_NONE;
    /* A system call for each frame would cost too much, and the code may have been replaced by now. */
    if (region->generated)
        return SITE_AFTER_CALL;
    struct code_reader reader = {walker->code, region};
    return walker->cpu->classify_return_site(&reader, address);
}

/* For cfi_table_derived_rule(). A return address differs from an instruction that is interrupted there. */
static uint64_t key_of(const struct code_region *region, uint64_t address, bool is_interrupted)
{
    return (address - region->bias) << 1 | is_interrupted;
}

static uint64_t derived_key(const struct walker *walker)
{
    return key_of(walker->region, walker_pc(walker), walker->interrupted);
}

const struct cfi_rule *infer_kept_rule(const struct code_region *region, uint64_t return_address)
{
    return region->cfi ? cfi_table_derived_rule(region->cfi, key_of(region, return_address, false)) : NULL;
}

/* Two kinds of table mislead. libgcc's _Unwind_RaiseException and _Unwind_Resume end with two calls. The first
 * overwrites their return address and saved registers with the handler's, and from then on the tables lead to a chain
 * of calls that never was. And Arm tables from clang before version 15 hold only at calls, not where a sample falls. */
const struct cfi_rule *infer_checked_rule(const struct walker *walker, const struct cfi_rule *rule)
{
    struct cfi_table *table = walker->region->cfi;
    const struct cfi_rule *known = cfi_table_derived_rule(table, derived_key(walker));
    if (known)
        return known;
    struct code_reader reader = {walker->code, walker->region};
    union rule_storage storage = {.rule.flags = RULE_BROKEN};
    bool is_wrong = rule->flags & RULE_THROWS ? walker->cpu->enters_handler(&reader, walker_pc(walker))
                                              : walker->cpu->corrects_rule(&reader, walker->address, rule, &storage);
    return cfi_table_add_derived_rule(table, derived_key(walker), is_wrong ? &storage.rule : rule);
}

static bool derive_from_prologue(const struct walker *walker, struct code_reader *reader, union rule_storage *storage)
{
    uint64_t address = walker_pc(walker), best_start = 0;
    int32_t largest = 0;
    for (uint64_t back = 1; back <= MIN((uint64_t)PROLOGUE_DISTANCE, address - walker->region->start); back++) {
        enum frame_verdict verdict = walker->cpu->derive_from_start(reader, address - back, address, storage);
        if (verdict == FRAME_UNSURE)
            return false;
        if (verdict == FRAME_FOUND && storage->rule.cfa_operand > largest) {
            largest = storage->rule.cfa_operand;
            best_start = address - back;
        }
    }
    return largest && walker->cpu->derive_from_start(reader, best_start, address, storage) == FRAME_FOUND;
}

/* Generated code changes, so nothing about it is kept, and each read of it costs a system call. It keeps a frame
 * pointer at its calls. So it is followed only where it was interrupted, and just far enough to tell whether the frame
 * pointer is its own yet, or still. */
static const struct cfi_rule *derive_rule(const struct walker *walker, union rule_storage *storage)
{
    const struct unwind_cpu *cpu = walker->cpu;
    const struct code_region *region = walker->region;
    struct code_reader reader = {walker->code, region};
    if (region->generated) {
        bool derived =
            walker->interrupted && cpu->derive_rule(&reader, walker_pc(walker), false, GENERATED_CODE_BUDGET, storage);
        return derived ? &storage->rule : NULL;
    }
    if (!region->cfi)
        return NULL;

    const struct cfi_rule *rule = cfi_table_derived_rule(region->cfi, derived_key(walker));
    if (!rule) {
        if (!cpu->derive_rule(&reader, walker_pc(walker), !walker->interrupted, FILE_CODE_BUDGET, storage) &&
            (walker->interrupted || !derive_from_prologue(walker, &reader, storage)))
            storage->rule = (struct cfi_rule){.flags = RULE_BROKEN};
        rule = cfi_table_add_derived_rule(region->cfi, derived_key(walker), &storage->rule);
    }
    return rule->flags & RULE_BROKEN ? NULL : rule;
}

/* Code that keeps no frame pointer leaves an outer function's in the register, and following that would skip callers.
 * The outer function's own return site then lies between the stack pointer and its frame. On x86-64 the tables tell
 * which functions keep a frame pointer. On Arm they do not, so any function with a table counts. */
static bool frame_pointer_is_anothers(struct walker *walker, uint64_t sp, uint64_t fp)
{
    const struct unwind_cpu *cpu = walker->cpu;
    for (uint64_t slot = sp, word; slot < fp && stack_copy_read(&walker->stack, slot, &word); slot += sizeof word) {
        word &= walker->address_mask;
        const struct code_region *region = code_source_find(walker->code, word - 1);
        if (!region || region->generated || infer_return_site(walker, word) != SITE_AFTER_CALL)
            continue;
        const struct cfi_rule *rule = code_region_rule(region, word - 1);
        if ((rule && (cpu->has_link_register || rule->cfa_register == cpu->fp)) || (slot == sp && walker->interrupted))
            return true;
    }
    return false;
}

static bool frame_pointer_is_usable(struct walker *walker)
{
    uint64_t sp = walker_sp(walker), fp = walker->registers.values[walker->cpu->fp];
    if (!registers_has(&walker->registers, walker->cpu->fp) || fp % sizeof fp || fp < sp)
        return false;
    /* A leaf leaves no sign on the stack that the frame pointer is its caller's. */
    if (walker->cpu->has_link_register && walker->interrupted)
        return walker->region->generated;
    return walker->region->generated ||
           (walker->region->cfi && fp - sp <= MAX_UNTABLED_FRAME_BYTES && !frame_pointer_is_anothers(walker, sp, fp));
}

const struct cfi_rule *infer_rule(struct walker *walker, union rule_storage *storage)
{
    const struct cfi_rule *rule = derive_rule(walker, storage);
    return rule || !frame_pointer_is_usable(walker) ? rule : infer_frame_pointer_rule(walker->cpu, storage);
}

/* A blocked thread comes with its stack pointer and program counter alone, and a function that keeps a frame pointer
 * has its rule in terms of that. Unless the function calls alloca, the two pointers are a fixed distance apart. */
bool infer_frame_pointer(struct walker *walker)
{
    const struct code_region *region = walker->region;
    struct code_reader reader = {walker->code, region};
    uint64_t start, end, size;
    if (registers_has(&walker->registers, walker->cpu->fp) || !region->cfi ||
        !cfi_table_function(region->cfi, walker->address - region->bias, &start, &end) ||
        !walker->cpu->frame_size(&reader, start + region->bias, walker->address, &size))
        return false;
    registers_set(&walker->registers, walker->cpu->fp, walker_sp(walker) + size);
    return true;
}

const struct cfi_rule *infer_frame_pointer_rule(const struct unwind_cpu *cpu, union rule_storage *storage)
{
    storage->rule = (struct cfi_rule){.cfa_register = cpu->fp, .cfa_operand = 16, .flags = RULE_DERIVED};
    storage->rule.flags |= cpu->has_link_register ? RULE_LOW_CFA : 0;
    rule_add(&storage->rule, cpu->fp, SAVED_AT_OFFSET, -16);
    rule_add(&storage->rule, cpu->pc, SAVED_AT_OFFSET, -8);
    return &storage->rule;
}

const struct cfi_rule *infer_signal_return_rule(const struct unwind_cpu *cpu, union rule_storage *storage)
{
    storage->rule = (struct cfi_rule){.cfa_register = cpu->sp, .flags = RULE_SIGNAL};
    for (unsigned number = 0; number < cpu->register_count; number++)
        rule_add(&storage->rule, number, SAVED_AT_OFFSET,
                 cpu->signal_context_offset + 8 * cpu->word_in_context[number]);
    return &storage->rule;
}
