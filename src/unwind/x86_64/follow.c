/* Learns the shape of a frame from its code: see unwind/path_search.h. GMP's and many codecs' assembly, the PLT of lld
 * and of static programs, and the C runtime's start-up code have no tables. */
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

/* What one instruction does to the stack pointer and the frame pointer. A call counts as having returned. */
static void apply(struct stack_state *state, const struct x86_instruction *instruction)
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

enum { FRAME_SIZE_BUDGET = 8192, FROM_START_BUDGET = 512, HANDLER_BUDGET = 256 };

struct x86_search {
    struct path_search paths;
    struct x86_instruction instruction;
    uint8_t bytes[X86_MAX_LENGTH];
};

static bool decode(struct path_search *paths)
{
    struct x86_search *search = (struct x86_search *)paths;
    const struct code_region *region = paths->reader->region;
    uint64_t address = paths->path.address;
    return address >= region->start && address < region->end &&
           code_reader_get(paths->reader, address, search->bytes, sizeof search->bytes) &&
           x86_decode(search->bytes, &search->instruction);
}

static bool is_return(const struct x86_instruction *instruction)
{
    return instruction->opcode == 0xc3 || instruction->opcode == 0xc2;
}

static bool is_indirect(const struct x86_instruction *instruction, unsigned group)
{
    return instruction->opcode == 0xff && instruction->group == group;
}

enum { GROUP_CALL = 2, GROUP_JUMP = 4 };

static bool ends_path(const struct x86_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    return is_return(instruction) || is_indirect(instruction, GROUP_JUMP) || opcode == 0xcc || opcode == 0xf4 ||
           opcode == 0xca || opcode == 0xcb || opcode == 0xcf || opcode == X86_MAP_0F + 0x0b;
}

/* Moves to the next instruction of this path, or of another. Nothing tells a call that never returns, and the code
 * after one is another function's. So paths without calls come first. */
static bool search_next(struct x86_search *search)
{
    struct path_search *paths = &search->paths;
    struct code_path *path = &paths->path;
    const struct x86_instruction *instruction = &search->instruction;
    unsigned opcode = instruction->opcode;
    uint64_t next = path->address + instruction->length, target = next + (uint64_t)instruction->immediate;
    apply(&path->state, instruction);

    if (opcode == 0xe9 || opcode == 0xeb) {
        path_search_branch(paths, target);
    } else if (x86_is_conditional_jump(instruction)) {
        path_search_branch(paths, target);
        path_search_branch(paths, next);
    } else if (opcode == 0xe8 || is_indirect(instruction, GROUP_CALL)) {
        int32_t sp = path->state.sp.origin == ORIGIN_SP ? path->state.sp.offset : INT32_MIN;
        path->sp_at_call = path->calls++ ? MAX(path->sp_at_call, sp) : sp;
        path_search_branch_last(paths, next);
    } else if (!ends_path(instruction)) {
        return path_search_advance(paths, instruction->length);
    }
    return path_search_backtrack(paths);
}

static bool starts_with(const struct x86_search *search, const char *bytes)
{
    return memcmp(search->bytes, bytes, strlen(bytes)) == 0;
}

/* push %rbp; mov %rsp, %rbp, in either encoding. */
static bool at_prologue(const struct x86_search *search)
{
    return starts_with(search, "\x55\x48\x89\xe5") || starts_with(search, "\x55\x48\x8b\xec");
}

/* A function that makes a call has a frame, if only to align the stack. A path that finds none has run over a call that
 * does not return, into the next function. */
static bool has_left_function(const struct code_path *path)
{
    return path->calls && path->state.sp.origin == ORIGIN_SP && path->state.sp.offset <= path->sp_at_call;
}

/* How far above the stack pointer the return address is at this instruction, if the instruction tells. A return does,
 * and so does the prologue that a tail call arrives at. */
static bool locate_return_address(struct x86_search *search, int32_t *offset)
{
    const struct x86_instruction *instruction = &search->instruction;
    const struct stack_state *state = &search->paths.path.state;
    *offset = 0;
    if (is_indirect(instruction, GROUP_JUMP) && instruction->base == X86_RIP) {
        /* A tail call through the GOT. The PLT's first entry has pushed two words for the lazy binder. */
        uint8_t before[2];
        if (code_reader_get(search->paths.reader, search->paths.path.address - 6, before, 2) &&
            memcmp(before, "\xff\x35", 2) == 0)
            *offset = 16;
        return true;
    }
    /* Once a frame record is popped, JIT code may go on to move the return address. */
    bool popped_record = state->fp.is_loaded && state->fp.origin == ORIGIN_FP && !state->fp.offset &&
                         state->sp.origin == ORIGIN_FP && state->sp.offset == 8;
    return is_return(instruction) || popped_record || at_prologue(search);
}

/* The rule at the outset, from the state where the return address lies `return_offset` above the stack pointer. The
 * caller's frame pointer is the one that was loaded from the frame, or else the one that was never touched. */
static bool make_rule(const struct stack_state *state, int32_t return_offset, struct cfi_rule *rule)
{
    int32_t cfa = state->sp.offset + return_offset + 8;
    if (!state->sp.origin || cfa < 8)
        return false;
    *rule = (struct cfi_rule){.cfa_operand = cfa, .flags = RULE_DERIVED};
    rule->cfa_register = state->sp.origin == ORIGIN_SP ? X86_DWARF_SP : X86_DWARF_FP;
    if (state->fp.is_loaded && state->fp.origin == state->sp.origin && state->fp.offset >= 0 && state->fp.offset < cfa)
        rule_add(rule, X86_DWARF_FP, SAVED_AT_OFFSET, state->fp.offset - cfa);
    else if (!tracked_value_is(state->fp, ORIGIN_FP) || state->fp.offset)
        rule_add(rule, X86_DWARF_FP, SAVED_UNDEFINED, 0);
    rule_add(rule, X86_DWARF_PC, SAVED_AT_OFFSET, -8);
    return true;
}

bool x86_derive_rule(struct code_reader *reader, uint64_t address, bool after_call, unsigned budget,
                     union rule_storage *storage)
{
    struct x86_search search;
    bool more = path_search_start(&search.paths, reader, decode, address, budget);
    search.paths.path.calls = after_call;

    /* Between the two instructions of a prologue. */
    uint8_t before;
    if (more && (starts_with(&search, "\x48\x89\xe5") || starts_with(&search, "\x48\x8b\xec")) &&
        code_reader_get(reader, address - 1, &before, 1) && before == 0x55)
        return make_rule(&search.paths.path.state, 8, &storage->rule);

    while (more) {
        int32_t offset;
        if (!locate_return_address(&search, &offset))
            more = search_next(&search);
        else if (has_left_function(&search.paths.path) || !make_rule(&search.paths.path.state, offset, &storage->rule))
            more = path_search_backtrack(&search.paths);
        else
            return true;
    }
    return false;
}

static bool is_subtraction_from_sp(const struct x86_instruction *instruction)
{
    return (instruction->opcode == 0x81 || instruction->opcode == 0x83) && instruction->group == 5 &&
           !instruction->in_memory && instruction->base == X86_RSP;
}

/* A prologue is pushes and then a subtraction, before any call, and leaves the stack aligned. Pushes after a
 * subtraction are arguments: they look like a frame, whose return address would be a stale one in the padding. */
enum frame_verdict x86_derive_from_start(struct code_reader *reader, uint64_t start, uint64_t address,
                                         union rule_storage *storage)
{
    struct x86_search search;
    const struct code_path *path = &search.paths.path;
    bool has_subtracted = false, has_arguments = false;
    for (bool more = path_search_start(&search.paths, reader, decode, start, FROM_START_BUDGET); more;) {
        struct stack_state state = path->state;
        apply(&state, &search.instruction);
        bool is_known = tracked_value_is(state.sp, ORIGIN_SP), grows = state.sp.offset < path->state.sp.offset;
        if (!is_known || (grows && path->calls) || (!grows && path->address == start)) {
            more = path_search_backtrack(&search.paths);
            continue;
        }
        has_arguments |= grows && has_subtracted;
        has_subtracted |= is_subtraction_from_sp(&search.instruction);
        if (path->address + search.instruction.length != address) {
            more = search_next(&search);
            continue;
        }
        if (has_arguments)
            return FRAME_UNSURE;
        if (state.sp.offset % 16 != -8)
            break;
        struct cfi_rule *rule = &storage->rule;
        *rule =
            (struct cfi_rule){.cfa_operand = 8 - state.sp.offset, .cfa_register = X86_DWARF_SP, .flags = RULE_DERIVED};
        if (!stack_state_add_stored(rule, X86_DWARF_FP, ORIGIN_FP, &state.stored_fp, 8) &&
            (!tracked_value_is(state.fp, ORIGIN_FP) || state.fp.offset))
            rule_add(rule, X86_DWARF_FP, SAVED_UNDEFINED, 0);
        rule_add(rule, X86_DWARF_PC, SAVED_AT_OFFSET, -8);
        return FRAME_FOUND;
    }
    return FRAME_NOT_MADE_HERE;
}

/* __builtin_eh_return ends with mov %rcx, %rsp, and then a return, or a pop and a jump. */
bool x86_enters_handler(struct code_reader *reader, uint64_t address)
{
    static const char switch_stack[] = "\x48\x89\xcc";
    uint8_t before[4];
    if (code_reader_get(reader, address - sizeof before, before, sizeof before) &&
        memmem(before, sizeof before, switch_stack, strlen(switch_stack)))
        return true;
    struct x86_search search;
    for (bool more = path_search_start(&search.paths, reader, decode, address, HANDLER_BUDGET); more;
         more = search_next(&search))
        if (search.paths.path.calls > 1 || starts_with(&search, switch_stack))
            return search.paths.path.calls <= 1;
    return false;
}

bool x86_frame_size(struct code_reader *reader, uint64_t start, uint64_t address, uint64_t *size)
{
    /* Code behind a jump table is out of reach, but the frame has the size that it had at the jump. */
    bool found = false;
    struct x86_search search;
    for (bool more = path_search_start(&search.paths, reader, decode, start, FRAME_SIZE_BUDGET); more;
         more = search_next(&search)) {
        const struct stack_state *state = &search.paths.path.state;
        bool arrived = address - search.paths.path.address < search.instruction.length;
        bool known = state->sp.origin == ORIGIN_SP && tracked_value_is(state->fp, ORIGIN_SP);
        if (known && (arrived || is_indirect(&search.instruction, GROUP_JUMP))) {
            *size = (uint64_t)((int64_t)state->fp.offset - state->sp.offset);
            found = true;
        }
        if (arrived || !state->sp.origin)
            return arrived && known;
    }
    return found;
}
