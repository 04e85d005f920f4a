#include "unwind/walker.h"

/* Pointer authentication puts a signature in the bits of a return address that the kernel's address size leaves unused.
 * That size, 39 to 52 bits, is in no recording. But no code needs more bits than the highest code does, so those above
 * are cleared. This does no harm to an address that is not signed, so nothing need track which ones are. */
void walker_init(struct walker *walker, const struct code_source *code, const struct registers *registers,
                 struct stack_copy stack)
{
    walker->cpu = code->cpu;
    walker->code = code;
    walker->address_mask = UINT64_MAX;
    if (code->cpu->signs_return_addresses)
        walker->address_mask >>= __builtin_clzll(code->highest_address | 1);
    walker->stack = stack;
    walker->region = NULL;
    walker->interrupted = true;
    walker->registers = *registers;
}

static enum evaluation find_frame_address(const struct cfi_rule *rule, const struct registers *registers,
                                          struct stack_copy *memory, uint64_t *cfa)
{
    if (UNLIKELY(rule->cfa_register == CFA_EXPRESSION))
        return expression_evaluate(rule->section, (uint64_t)rule->cfa_operand, registers, memory, NULL, cfa);
    if (UNLIKELY(!registers_has(registers, rule->cfa_register)))
        return EVALUATION_UNKNOWN_REGISTER;
    *cfa = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_operand;
    return EVALUATED;
}

static bool copy_register(const struct registers *registers, int32_t number, uint64_t *value)
{
    if (number >= REGISTERS_MAX || !registers_has(registers, (unsigned)number))
        return false;
    *value = registers->values[number];
    return true;
}

/* `callee` is needed only by the kinds that make a rule complex. */
static __attribute__((noinline)) bool recover(struct walker *walker, const struct cfi_rule *rule,
                                              struct saved_register saved, const struct registers *callee, uint64_t cfa,
                                              uint64_t *value)
{
    const struct unwind_cpu *cpu = walker->cpu;
    struct stack_copy *memory = &walker->stack;
    switch (saved.kind) {
    case SAVED_AT_OFFSET:
        return stack_copy_read(memory, cfa + (uint64_t)saved.operand, value);
    case SAVED_POPPED:
        return copy_register(callee, saved.number, value);
    case SAVED_IS_OFFSET:
        *value = cfa + (uint64_t)saved.operand;
        return true;
    case SAVED_IN_REGISTER:
        return copy_register(callee, saved.operand, value);
    case SAVED_IS_EXPRESSION:
        return expression_evaluate(rule->section, (uint64_t)saved.operand, callee, memory, &cfa, value) == EVALUATED;
    case SAVED_AT_EXPRESSION: {
        uint64_t slot;
        if (expression_evaluate(rule->section, (uint64_t)saved.operand, callee, memory, &cfa, &slot) != EVALUATED)
            return false;
        /* In the epilogue of a realigned frame, gcc still gives slots relative to the frame pointer that it has popped.
         * They then lie outside the frame, and the registers are back already. */
        bool outside = slot >= cfa || slot < callee->values[cpu->sp];
        bool relative_to_popped = rule->cfa_register != CFA_EXPRESSION && (cpu->preserved >> saved.number & 1);
        if (outside && relative_to_popped && !(rule->flags & RULE_SIGNAL))
            return copy_register(callee, saved.number, value);
        return stack_copy_read(memory, slot, value);
    }
    default:
        return false;
    }
}

enum evaluation walker_step(struct walker *walker, const struct cfi_rule *rule)
{
    const struct unwind_cpu *cpu = walker->cpu;
    struct registers *registers = &walker->registers;
    struct stack_copy *memory = &walker->stack;
    uint64_t cfa;
    enum evaluation outcome = find_frame_address(rule, registers, memory, &cfa);
    if (UNLIKELY(outcome != EVALUATED))
        return outcome;

    struct registers unchanged;
    const struct registers *callee = registers;
    if (UNLIKELY(rule->flags & RULE_COMPLEX)) {
        unchanged = *registers;
        callee = &unchanged;
    }
    registers->values[cpu->sp] = cfa;

    uint64_t known = registers->known & ~cpu->overwritten_by_call;
    if (UNLIKELY(rule->flags & RULE_DERIVED))
        known &= UINT64_C(1) << cpu->fp | UINT64_C(1) << cpu->sp;

    /* Nearly every slot lies in the same piece of the copy as the last one did. */
    struct stack_segment near = memory->count ? memory->segments[memory->recent] : (struct stack_segment){0};
    uint64_t cfa_offset = cfa - near.address, offsets_end = MAX(near.size, sizeof cfa - 1) - (sizeof cfa - 1);
    for (const struct saved_register *saved = rule->saved, *end = saved + rule->count; saved < end; saved++) {
        uint64_t *value = &registers->values[saved->number], bit = UINT64_C(1) << saved->number;
        uint64_t offset = cfa_offset + (uint64_t)saved->operand;
        known |= bit;
        if (LIKELY(saved->kind == SAVED_AT_OFFSET && offset < offsets_end))
            memcpy(value, (const char *)near.data + offset, sizeof *value);
        else if (!recover(walker, rule, *saved, callee, cfa, value))
            known &= ~bit;
    }
    registers->known = known;
    registers->values[cpu->pc] &= walker->address_mask;
    return registers_has(registers, cpu->pc) && registers_has(registers, cpu->sp) ? EVALUATED : EVALUATION_OUTSIDE_COPY;
}
