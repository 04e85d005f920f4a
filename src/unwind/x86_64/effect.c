/* What one instruction does to the stack pointer and the frame pointer. */
#include "unwind/x86_64/cpu.h"

static struct tracked_value value_of(const struct stack_state *state, unsigned number, int64_t offset)
{
    return tracked_value_plus(number == X86_RSP ? state->sp : number == X86_RBP ? state->fp : UNKNOWN_VALUE, offset);
}

static struct tracked_value address_of(const struct stack_state *state, const struct x86_instruction *instruction)
{
    return instruction->indexed ? UNKNOWN_VALUE : value_of(state, instruction->base, instruction->displacement);
}

static void assign(struct stack_state *state, unsigned number, struct tracked_value value)
{
    if (number == X86_RSP)
        state->sp = value;
    else if (number == X86_RBP)
        state->fp = value;
}

/* Only the caller's frame pointer is worth finding again. */
static void store(struct stack_state *state, unsigned number, struct tracked_value slot)
{
    if (number == X86_RBP && tracked_value_is(state->fp, ORIGIN_FP) && !state->fp.offset)
        state->stored_fp = (struct stored_value){slot, state->fp};
}

static void load(struct stack_state *state, unsigned number, struct tracked_value slot)
{
    assign(state, number, number == X86_RBP ? stack_state_load(state, slot) : UNKNOWN_VALUE);
}

static void push(struct stack_state *state, unsigned number)
{
    state->sp = tracked_value_plus(state->sp, -8);
    store(state, number, state->sp);
}

static void pop(struct stack_state *state, unsigned number)
{
    struct tracked_value slot = state->sp;
    state->sp = tracked_value_plus(slot, 8);
    load(state, number, slot);
}

/* The general register that an instruction writes, as far as it could be rsp or rbp. */
static unsigned written_register(const struct x86_instruction *instruction)
{
    unsigned opcode = instruction->opcode, other = instruction->in_memory ? X86_NO_REGISTER : instruction->base;
    switch (opcode) {
    case 0x00 ... 0x37: /* the arithmetic before cmp */
        return opcode % 8 == 1 ? other : opcode % 8 == 3 ? instruction->reg : X86_NO_REGISTER;
    case 0x81:
    case 0x83:
        return instruction->group == 7 ? X86_NO_REGISTER : other;
    case 0xf7:
        return instruction->group == 2 || instruction->group == 3 ? other : X86_NO_REGISTER;
    case 0xff:
        return instruction->group < 2 ? other : X86_NO_REGISTER;
    case 0x89:
    case 0xc1:
    case 0xc7:
    case 0xd1:
    case 0xd3:
        return other;
    case 0x87: /* xchg */
        return other == X86_RSP || other == X86_RBP ? other : instruction->reg;
    case 0x63:
    case 0x69:
    case 0x6b:
    case 0x8b:
    case 0x8d:
    case 0x91 ... 0x97:
    case 0xb8 ... 0xbf:
    case X86_MAP_0F + 0x40 ... X86_MAP_0F + 0x4f:
    case X86_MAP_0F + 0xaf:
    case X86_MAP_0F + 0xb6 ... X86_MAP_0F + 0xb8:
    case X86_MAP_0F + 0xbc ... X86_MAP_0F + 0xbf:
        return instruction->reg;
    default:
        return X86_NO_REGISTER;
    }
}

/* mov, lea, add and sub of 64 bits. */
static bool apply_exactly(struct stack_state *state, const struct x86_instruction *instruction)
{
    unsigned reg = instruction->reg, base = instruction->base;
    switch (instruction->opcode) {
    case 0x89:
        if (instruction->in_memory)
            store(state, reg, address_of(state, instruction));
        else
            assign(state, base, value_of(state, reg, 0));
        return true;
    case 0x8b:
        if (instruction->in_memory)
            load(state, reg, address_of(state, instruction));
        else
            assign(state, reg, value_of(state, base, 0));
        return true;
    case 0x8d:
        assign(state, reg, address_of(state, instruction));
        return true;
    case 0x81:
    case 0x83:
        if (instruction->in_memory || (instruction->group != 0 && instruction->group != 5))
            return false;
        assign(state, base,
               value_of(state, base, instruction->group ? -instruction->immediate : instruction->immediate));
        return true;
    default:
        return false;
    }
}

void x86_apply(struct stack_state *state, const struct x86_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    if (opcode >= 0x50 && opcode <= 0x57) {
        push(state, instruction->reg);
    } else if (opcode >= 0x58 && opcode <= 0x5f) {
        pop(state, instruction->reg);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c || (opcode == 0xff && instruction->group == 6)) {
        push(state, X86_NO_REGISTER);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        pop(state, X86_NO_REGISTER);
    } else if (opcode == 0xc9) { /* leave */
        state->sp = value_of(state, X86_RBP, 0);
        pop(state, X86_RBP);
    } else if (opcode == 0xc8) { /* enter */
        state->sp = state->fp = UNKNOWN_VALUE;
    } else if (!instruction->wide || !apply_exactly(state, instruction)) {
        assign(state, written_register(instruction), UNKNOWN_VALUE);
    }
}
