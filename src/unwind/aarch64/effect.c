/* What one instruction does to the stack pointer, the frame pointer and the link register. */
#include "unwind/aarch64/cpu.h"

/* For an operand in which 31 is the stack pointer. */
static struct tracked_value get(const struct stack_state *state, unsigned number)
{
    return number == A64_SP ? state->sp : number == A64_FP ? state->fp : UNKNOWN_VALUE;
}

/* For an operand in which 31 is the zero register. */
static void set_general(struct stack_state *state, unsigned number, struct tracked_value value)
{
    if (number == A64_FP)
        state->fp = value;
    else if (number == A64_LINK)
        state->link = value;
}

static void set(struct stack_state *state, unsigned number, struct tracked_value value)
{
    if (number == A64_SP)
        state->sp = value;
    set_general(state, number, value);
}

/* Moves one whole general register. */
static void transfer(struct stack_state *state, bool loads, unsigned number, struct tracked_value address)
{
    if (loads)
        set_general(state, number, stack_state_load(state, address));
    else if (number == A64_FP)
        state->stored_fp = (struct stored_value){address, state->fp};
    else if (number == A64_LINK)
        state->stored_link = (struct stored_value){address, state->link};
}

/* ldp and stp */
static void apply_pair(struct stack_state *state, uint32_t word)
{
    enum { POST_INDEX = 1 };
    unsigned size = a64_field(word, 30, 2), mode = a64_field(word, 23, 2), base = a64_field(word, 5, 5);
    bool is_vector = a64_field(word, 26, 1), loads = a64_field(word, 22, 1);
    unsigned scale = is_vector ? 4u << size : size == 2 ? 8 : size == 1 && !loads ? 16 : 4;
    struct tracked_value before = get(state, base),
                         after = tracked_value_plus(before, a64_signed_field(word, 15, 7) * scale);
    struct tracked_value address = size != 2 ? UNKNOWN_VALUE : mode == POST_INDEX ? before : after;
    if (!is_vector) {
        transfer(state, loads, a64_field(word, 0, 5), address);
        transfer(state, loads, a64_field(word, 10, 5), tracked_value_plus(address, 8));
    }
    if (mode & 1)
        set(state, base, after);
}

/* ldr and str, of any width */
static void apply_single(struct stack_state *state, uint32_t word)
{
    enum { POST_INDEX = 1 };
    unsigned mode = a64_field(word, 10, 2), base = a64_field(word, 5, 5), operation = a64_field(word, 22, 2);
    bool is_scaled = a64_field(word, 24, 1), has_immediate = is_scaled || !a64_field(word, 21, 1);
    bool writes_back = !is_scaled && has_immediate && (mode & 1);
    int64_t offset = is_scaled ? (int64_t)a64_field(word, 10, 12) * 8 : a64_signed_field(word, 12, 9);
    struct tracked_value before = get(state, base), after = tracked_value_plus(before, offset);
    bool is_whole = a64_field(word, 30, 2) == 3 && operation < 2 && has_immediate;
    if (!a64_field(word, 26, 1))
        transfer(state, operation, a64_field(word, 0, 5),
                 !is_whole                           ? UNKNOWN_VALUE
                 : writes_back && mode == POST_INDEX ? before
                                                     : after);
    if (writes_back)
        set(state, base, after);
}

/* add and sub of an immediate, which is also how the stack pointer is moved to and from another register */
static void apply_addition(struct stack_state *state, uint32_t word)
{
    int64_t amount = (int64_t)a64_field(word, 10, 12) << 12 * a64_field(word, 22, 1);
    struct tracked_value sum =
        tracked_value_plus(get(state, a64_field(word, 5, 5)), a64_field(word, 30, 1) ? -amount : amount);
    set(state, a64_field(word, 0, 5), sum);
}

/* and, orr and eor of an immediate; add and sub of an extended register; SVE's addvl and addpl */
static bool may_compute_sp(uint32_t word)
{
    return ((word & 0x1f800000) == 0x12000000 && a64_field(word, 29, 2) != 3) || (word & 0x3fe00000) == 0x0b200000 ||
           (word & 0xffa0f000) == 0x04205000;
}

/* Vector structures with a post-index, and memory tags with either index. */
static bool moves_base_otherwise(uint32_t word)
{
    return (word & 0xbe800000) == 0x0c800000 || (word & 0xff200400) == 0xd9200400;
}

void a64_apply(struct stack_state *state, uint32_t word)
{
    if (a64_is_call(word))
        state->link = UNKNOWN_VALUE;
    else if ((word & 0x3a000000) == 0x28000000)
        apply_pair(state, word);
    else if ((word & 0x3a000000) == 0x38000000)
        apply_single(state, word);
    else if ((word & 0xbf800000) == 0x91000000)
        apply_addition(state, word);
    else if (may_compute_sp(word))
        set(state, a64_field(word, 0, 5), UNKNOWN_VALUE);
    else if (moves_base_otherwise(word))
        set(state, a64_field(word, 5, 5), UNKNOWN_VALUE);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000) /* any other arithmetic */
        set_general(state, a64_field(word, 0, 5), UNKNOWN_VALUE);
}
