/* The frames' rules are read again, noting the slot that each register was last loaded from. A slot counts only once
 * its value is used, as a return address or as the base of a frame address. Most saved registers never are, and they
 * are the ones that differ from call to call. */
#include "unwind/dependencies.h"

#include "unwind/infer.h"

/* Where a register's value came from, if not from an address on the stack. */
enum { FROM_START, FROM_ELSEWHERE, ACCOUNTED_FOR };

static inline bool account_for(const struct unwind_cpu *cpu, struct stack_copy *stack, unsigned number,
                               uint64_t *origins, struct walk_dependencies *dependencies)
{
    uint64_t origin = origins[number], word; /* as on the stack, where a return address may be signed */
    origins[number] = ACCOUNTED_FOR;
    if (origin == FROM_START && number == cpu->fp)
        dependencies->needs_frame_pointer = true;
    else if (origin > ACCOUNTED_FOR && stack_copy_read(stack, origin, &word))
        vector_push(&dependencies->words, (struct stack_word){origin, word});
    else
        return origin == ACCOUNTED_FOR;
    return true;
}

bool walk_dependencies_find(const struct unwind_cpu *cpu, struct stack_copy stack, const native_frame_vector *frames,
                            struct walk_dependencies *dependencies)
{
    uint64_t origins[REGISTERS_MAX] = {0};
    origins[cpu->sp] = origins[cpu->pc] = ACCOUNTED_FOR;
    dependencies->words.count = 0;
    dependencies->needs_frame_pointer = false;
    vector_for_each (frame, frames) {
        const struct cfi_rule *rule = code_region_rule(frame->region, frame->address);
        bool is_caller = frame != frames->items;
        if (!rule && is_caller)
            rule = infer_kept_rule(frame->region, frame->address + 1);
        /* The function that a whole stack ends in is a root by its address, if it has no table that says otherwise. */
        bool is_last_caller = is_caller && frame == vector_last(frames) && !frame->region->generated;
        if (rule ? (rule->flags & RULE_ROOT) || (rule->flags == RULE_DERIVED && is_last_caller) : is_last_caller)
            return true;
        if (!rule || (rule->flags & ~RULE_DERIVED) || rule->cfa_register == CFA_EXPRESSION ||
            frame == vector_last(frames) || !account_for(cpu, &stack, rule->cfa_register, origins, dependencies))
            return false;
        for (size_t i = 0; i < rule->count; i++) {
            struct saved_register saved = rule->saved[i];
            if (saved.number == cpu->sp)
                return false;
            if (saved.kind == SAVED_AT_OFFSET)
                origins[saved.number] = frame[1].sp + (uint64_t)saved.operand;
            else /* Only the link register, which is known at the start alone, is copied by a rule without flags. */
                origins[saved.number] = saved.kind == SAVED_IN_REGISTER ? ACCOUNTED_FOR : FROM_ELSEWHERE;
        }
        if (!account_for(cpu, &stack, cpu->pc, origins, dependencies))
            return false;
    }
    return false;
}
