/* Learns the shape of a frame from its code: see unwind/path_search.h. The PLT, the vDSO and much assembly have no
 * tables, and those of clang before version 15 hold only at calls. */
#include "unwind/aarch64/cpu.h"
#include "unwind/infer.h"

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

/* What one instruction does to the stack pointer, the frame pointer and the link register. A call counts as having
 * returned. */
static void apply(struct stack_state *state, uint32_t word)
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

enum { FRAME_SIZE_BUDGET = 8192, FROM_START_BUDGET = 512, CHECK_BUDGET = 256, HANDLER_BUDGET = 48 };

struct a64_search {
    struct path_search paths;
    uint32_t word; /* the instruction that the path is at */
    bool crosses_calls;
};

static bool decode(struct path_search *paths)
{
    struct a64_search *search = (struct a64_search *)paths;
    search->word = a64_read(paths->reader, paths->path.address);
    return search->word;
}

static bool search_start(struct a64_search *search, struct code_reader *reader, uint64_t address, unsigned budget)
{
    bool started = path_search_start(&search->paths, reader, decode, address, budget);
    search->paths.has_word_instructions = search->crosses_calls = true;
    return started;
}

/* Moves to the next instruction of this path, or of another. A path that runs over a call that does not return comes to
 * nothing, since the call has spoilt the link register for the next function. */
static bool search_next(struct a64_search *search)
{
    struct path_search *paths = &search->paths;
    uint32_t word = search->word;
    uint64_t address = paths->path.address, target = a64_branch_target(word, address);
    apply(&paths->path.state, word);
    if (a64_is_jump(word)) {
        path_search_branch(paths, a64_jump_target(word, address));
    } else if (target) {
        path_search_branch(paths, target);
        path_search_branch(paths, address + A64_SIZE);
    } else if (!a64_ends_path(word) && (search->crosses_calls || !a64_is_call(word))) {
        return path_search_advance(paths, A64_SIZE);
    }
    return path_search_backtrack(paths);
}

static uint32_t word_before(struct a64_search *search, uint64_t count)
{
    return a64_read(search->paths.reader, search->paths.path.address - count * A64_SIZE);
}

/* stp x29, x30, [sp, #-N]! */
static bool pushes_frame_record(uint32_t word)
{
    return (word & 0xffe07fff) == 0xa9a07bfd;
}

/* Whether a br leaves the function, and is no switch; and how much the function has left on the stack. */
static bool is_tail_call(struct a64_search *search, int64_t *pushed)
{
    if ((search->word & 0xfffffc1f) != 0xd61f0000)
        return false;
    uint64_t back = (word_before(search, 1) & 0xfffff01f) == A64_NOP ? 2 : 1; /* past a hint that authenticates */
    uint32_t before = word_before(search, back);
    if ((before & 0xffc003ff) == 0x91000210) { /* add x16, x16, #N: a PLT, whose first entry pushes x16 and x30 */
        *pushed = word_before(search, back + 3) == 0xa9bf7bf0 ? 16 : 0;
        return true;
    }
    struct stack_state released = STACK_STATE_AT_OUTSET;
    apply(&released, before);
    return tracked_value_is(released.sp, ORIGIN_SP) && released.sp.offset > 0;
}

/* The state once the function has returned, by its rule at this call. */
static bool return_by_rule(const struct cfi_rule *rule, struct stack_state *state)
{
    if ((rule->flags & ~RULE_THROWS) || (rule->cfa_register != A64_SP && rule->cfa_register != A64_FP))
        return false;
    state->sp = tracked_value_plus(rule->cfa_register == A64_SP ? state->sp : state->fp, rule->cfa_operand);
    state->link = UNKNOWN_VALUE;
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->count; saved++) {
        struct tracked_value slot =
            saved->kind == SAVED_AT_OFFSET ? tracked_value_plus(state->sp, saved->operand) : UNKNOWN_VALUE;
        if (saved->number == A64_FP || saved->number == A64_PC)
            *(saved->number == A64_FP ? &state->fp : &state->link) = stack_state_load(state, slot);
    }
    return true;
}

/* The state once the function has returned, if this instruction tells. A return and a tail call do. So does a call that
 * has a rule, since even the tables that hold nowhere else must hold where an exception can pass. */
static bool find_state_at_return(struct a64_search *search, struct stack_state *state)
{
    const struct code_region *region = search->paths.reader->region;
    const struct cfi_rule *rule =
        a64_is_call(search->word) ? code_region_rule(region, search->paths.path.address) : NULL;
    int64_t pushed = 0;
    *state = search->paths.path.state;
    if (rule)
        return return_by_rule(rule, state);
    if (is_tail_call(search, &pushed)) {
        state->sp = tracked_value_plus(state->sp, pushed);
        return true;
    }
    /* Generated functions start with their frame record, and are followed only a short way. */
    if (region->generated && search->word == 0x910003fd &&
        pushes_frame_record(word_before(search, 1))) { /* mov x29, sp */
        state->sp = tracked_value_plus(state->sp, -8 * a64_signed_field(word_before(search, 1), 15, 7));
        return true;
    }
    return a64_is_return(search->word);
}

static bool add_saved(struct cfi_rule *rule, unsigned number, struct tracked_value value, struct tracked_value cfa)
{
    bool is_in_frame = value.is_loaded && value.origin == cfa.origin && value.offset < cfa.offset;
    if (is_in_frame)
        rule_add(rule, number, SAVED_AT_OFFSET, value.offset - cfa.offset);
    return is_in_frame;
}

/* The rule at the outset, from the state after the return. The return address and the caller's frame pointer are each
 * in the slot that they were loaded from, or else still in their registers. */
static bool make_rule(const struct stack_state *state, struct cfi_rule *rule)
{
    struct tracked_value cfa = state->sp;
    if ((!tracked_value_is(cfa, ORIGIN_SP) && !tracked_value_is(cfa, ORIGIN_FP)) || cfa.offset < 0)
        return false;
    *rule = (struct cfi_rule){.cfa_operand = cfa.offset, .flags = RULE_DERIVED};
    rule->cfa_register = cfa.origin == ORIGIN_SP ? A64_SP : A64_FP;
    if ((!tracked_value_is(state->fp, ORIGIN_FP) || state->fp.offset) && !add_saved(rule, A64_FP, state->fp, cfa))
        rule_add(rule, A64_FP, SAVED_UNDEFINED, 0);
    if (!tracked_value_is(state->link, ORIGIN_LINK))
        return add_saved(rule, A64_PC, state->link, cfa);
    rule_add(rule, A64_PC, SAVED_IN_REGISTER, A64_LINK);
    return true;
}

static bool search_for_rule(struct a64_search *search, struct cfi_rule *rule)
{
    struct stack_state state;
    while (!find_state_at_return(search, &state) || !make_rule(&state, rule))
        if (!search_next(search))
            return false;
    return true;
}

bool a64_derive_rule(struct code_reader *reader, uint64_t address, bool after_call, unsigned budget,
                     union rule_storage *storage)
{
    uint32_t sigreturn = a64_choose_system_call(A64_SYS_RT_SIGRETURN);
    if (a64_read(reader, address) == sigreturn || a64_read(reader, address - A64_SIZE) == sigreturn) {
        infer_signal_return_rule(&cpu_aarch64, storage);
        return true;
    }
    /* Past that system call, the kernel is halfway through changing the registers. */
    struct a64_search search;
    if (a64_read(reader, address - 2 * (uint64_t)A64_SIZE) == sigreturn ||
        !search_start(&search, reader, address, budget))
        return false;
    if (after_call)
        search.paths.path.state.link = UNKNOWN_VALUE;
    return search_for_rule(&search, &storage->rule);
}

/* A prologue stores the link register before any call has spoilt it. A path that runs over a call that does not return
 * comes to the next function's, which stores what is then unknown. */
enum frame_verdict a64_derive_from_start(struct code_reader *reader, uint64_t start, uint64_t address,
                                         union rule_storage *storage)
{
    struct stack_state first = STACK_STATE_AT_OUTSET;
    apply(&first, start % A64_SIZE ? 0 : a64_read(reader, start));
    struct a64_search search;
    bool more = first.sp.offset < 0 && search_start(&search, reader, start, FROM_START_BUDGET);
    while (more && search.paths.path.address + A64_SIZE != address)
        more = search_next(&search);
    const struct stack_state *state = &search.paths.path.state;
    if (!more || !tracked_value_is(state->sp, ORIGIN_SP))
        return FRAME_NOT_MADE_HERE;
    struct cfi_rule *rule = &storage->rule;
    *rule = (struct cfi_rule){.cfa_operand = -state->sp.offset, .cfa_register = A64_SP, .flags = RULE_DERIVED};
    if (!stack_state_add_stored(rule, A64_FP, ORIGIN_FP, &state->stored_fp, 0) &&
        (!tracked_value_is(state->fp, ORIGIN_FP) || state->fp.offset))
        rule_add(rule, A64_FP, SAVED_UNDEFINED, 0);
    return stack_state_add_stored(rule, A64_PC, ORIGIN_LINK, &state->stored_link, 0) ? FRAME_FOUND
                                                                                     : FRAME_NOT_MADE_HERE;
}

/* The code is followed to the nearest call or return, whose rule is sure, and that is carried back to `address`. The
 * table stays unless the two plainly disagree, since it knows of more registers. */
bool a64_corrects_rule(struct code_reader *reader, uint64_t address, const struct cfi_rule *rule,
                       union rule_storage *storage)
{
    struct a64_search search;
    struct cfi_rule *derived = &storage->rule;
    if (!search_start(&search, reader, address, CHECK_BUDGET))
        return false;
    search.crosses_calls = false;
    if (!search_for_rule(&search, derived))
        return false;
    if (rule->cfa_register == derived->cfa_register && rule->cfa_operand != derived->cfa_operand)
        return true;

    /* An epilogue has given the frame pointer back to the caller, or a prologue has taken it. */
    bool is_callers = !rule_find(derived, A64_FP);
    if (rule->cfa_register == A64_FP)
        return is_callers;
    return rule->cfa_register == A64_SP && !is_callers && !rule_find(rule, A64_FP);
}

/* add sp, sp, xN */
static bool switches_stack(uint32_t word)
{
    return (word & 0xffe0ffff) == 0x8b2063ff;
}

/* __builtin_eh_return ends by switching the stack. Ordinary returns share that epilogue, but come to it by a branch. */
bool a64_enters_handler(struct code_reader *reader, uint64_t address)
{
    if (switches_stack(a64_read(reader, address - A64_SIZE)))
        return true;
    for (unsigned calls = 0, budget = HANDLER_BUDGET; calls <= 1 && budget; budget--) {
        uint32_t word = a64_read(reader, address);
        if (switches_stack(word))
            return true;
        if (a64_ends_path(word) || a64_branch_target(word, address))
            return false;
        calls += a64_is_call(word);
        address = a64_is_jump(word) ? a64_jump_target(word, address) : address + A64_SIZE;
    }
    return false;
}

bool a64_frame_size(struct code_reader *reader, uint64_t start, uint64_t address, uint64_t *size)
{
    struct a64_search search;
    for (bool more = search_start(&search, reader, start, FRAME_SIZE_BUDGET); more; more = search_next(&search)) {
        const struct stack_state *state = &search.paths.path.state;
        if (address ? address - search.paths.path.address < A64_SIZE : a64_is_call(search.word)) {
            *size = (uint64_t)((int64_t)state->fp.offset - state->sp.offset);
            return tracked_value_is(state->sp, ORIGIN_SP) && tracked_value_is(state->fp, ORIGIN_SP);
        }
    }
    return false;
}
