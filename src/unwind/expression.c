#include "unwind/expression.h"

#include <dwarf.h>

#include "base/cursor.h"

enum { MAX_DEPTH = 32, MAX_STEPS = 256 };

struct evaluator {
    struct cursor code;
    const struct registers *registers;
    struct stack_copy *memory;
    enum evaluation outcome;
    size_t depth;
    uint64_t values[MAX_DEPTH];
};

static void fail(struct evaluator *evaluator, enum evaluation outcome)
{
    if (evaluator->outcome == EVALUATED)
        evaluator->outcome = outcome;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth < MAX_DEPTH)
        evaluator->values[evaluator->depth++] = value;
    else
        fail(evaluator, EVALUATION_INVALID);
}

static uint64_t peek(struct evaluator *evaluator, size_t below_top)
{
    if (below_top < evaluator->depth)
        return evaluator->values[evaluator->depth - 1 - below_top];
    fail(evaluator, EVALUATION_INVALID);
    return 0;
}

static uint64_t pop(struct evaluator *evaluator)
{
    uint64_t value = peek(evaluator, 0);
    evaluator->depth -= evaluator->depth > 0;
    return value;
}

static void push_register(struct evaluator *evaluator, uint64_t number)
{
    uint64_t offset = (uint64_t)cursor_signed_varint(&evaluator->code);
    if (number < REGISTERS_MAX && registers_has(evaluator->registers, (unsigned)number))
        push(evaluator, evaluator->registers->values[number] + offset);
    else
        fail(evaluator, EVALUATION_UNKNOWN_REGISTER);
}

static void load(struct evaluator *evaluator, unsigned size)
{
    uint64_t value = 0;
    if (!size || size > sizeof value)
        fail(evaluator, EVALUATION_INVALID);
    else if (stack_copy_read(evaluator->memory, pop(evaluator), &value))
        push(evaluator, value & (UINT64_MAX >> (64 - 8 * size)));
    else
        fail(evaluator, EVALUATION_OUTSIDE_COPY);
}

/* DW_OP_const1u to DW_OP_const8s: each size, unsigned and then signed. */
static void push_constant(struct evaluator *evaluator, unsigned variant)
{
    unsigned size = 1u << (variant / 2), unused_bits = 64 - 8 * size;
    uint64_t value = cursor_uint(&evaluator->code, size);
    push(evaluator, variant % 2 ? (uint64_t)((int64_t)(value << unused_bits) >> unused_bits) : value);
}

static void branch(struct evaluator *evaluator, bool taken)
{
    int16_t distance = (int16_t)cursor_u16(&evaluator->code);
    if (taken)
        cursor_seek(&evaluator->code, cursor_offset(&evaluator->code) + (uint64_t)distance);
}

/* Moves the top value beneath the next `count`. */
static void sink_top(struct evaluator *evaluator, size_t count)
{
    peek(evaluator, count);
    if (evaluator->outcome != EVALUATED)
        return;
    uint64_t *lowest = &evaluator->values[evaluator->depth - 1 - count], top = lowest[count];
    memmove(lowest + 1, lowest, count * sizeof top);
    *lowest = top;
}

static uint64_t combine(struct evaluator *evaluator, uint8_t opcode, uint64_t a, uint64_t b)
{
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        break;
    }
    if (opcode == DW_OP_mod && b)
        return a % b;
    if (opcode == DW_OP_div && b)
        return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
    fail(evaluator, EVALUATION_INVALID);
    return 0;
}

static void run_arithmetic(struct evaluator *evaluator, uint8_t opcode)
{
    uint64_t top = pop(evaluator);
    if (opcode == DW_OP_plus_uconst)
        push(evaluator, top + cursor_varint(&evaluator->code));
    else if (opcode == DW_OP_not)
        push(evaluator, ~top);
    else if (opcode == DW_OP_neg || opcode == DW_OP_abs)
        push(evaluator, opcode == DW_OP_neg || (int64_t)top < 0 ? -top : top);
    else
        push(evaluator, combine(evaluator, opcode, pop(evaluator), top));
}

static void run_operation(struct evaluator *evaluator, uint8_t opcode)
{
    struct cursor *code = &evaluator->code;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(evaluator, opcode - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s:
        push_constant(evaluator, opcode - DW_OP_const1u);
        break;
    case DW_OP_constu:
    case DW_OP_consts:
        push(evaluator, opcode == DW_OP_constu ? cursor_varint(code) : (uint64_t)cursor_signed_varint(code));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(evaluator, opcode - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(evaluator, cursor_varint(code));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        load(evaluator, opcode == DW_OP_deref ? sizeof(uint64_t) : cursor_u8(code));
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(evaluator, peek(evaluator, opcode == DW_OP_pick ? cursor_u8(code) : opcode == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(evaluator);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink_top(evaluator, opcode == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(evaluator, opcode == DW_OP_skip || pop(evaluator));
        break;
    case DW_OP_nop:
        break;
    default:
        run_arithmetic(evaluator, opcode);
    }
}

enum evaluation expression_evaluate(const struct cfi_section *section, uint64_t offset,
                                    const struct registers *registers, struct stack_copy *memory,
                                    const uint64_t *initial, uint64_t *result)
{
    struct cursor stored = cursor_over(section->data, section->size);
    cursor_seek(&stored, offset);
    struct slice code = cursor_slice(&stored, cursor_varint(&stored));

    struct evaluator evaluator = {cursor_over(code.data, code.size), registers, memory};
    if (initial)
        push(&evaluator, *initial);
    for (unsigned steps = 0; steps < MAX_STEPS && evaluator.outcome == EVALUATED; steps++) {
        if (!cursor_remaining(&evaluator.code))
            break;
        run_operation(&evaluator, cursor_u8(&evaluator.code));
    }
    if (stored.failed || evaluator.code.failed || cursor_remaining(&evaluator.code))
        fail(&evaluator, EVALUATION_INVALID);
    *result = pop(&evaluator);
    return evaluator.outcome;
}
