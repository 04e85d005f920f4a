#include "unwind/cfi_program.h"

#include <dwarf.h>

/* Compilers remember one state at a time. */
enum { MAX_REMEMBERED_STATES = 8, NO_CFA = CFA_EXPRESSION + 1 };

struct cfi_row {
    unsigned cfa_register;
    int32_t cfa_offset, cfa_expression;
    uint64_t listed;   /* the registers whose rule is not SAVED_SAME */
    uint64_t on_stack; /* those whose slot has been above the stack pointer */
    struct saved_register saved[REGISTERS_MAX];
};

struct cfi_machine {
    const struct cfi_entry *entry;
    const struct unwind_cpu *cpu;
    struct cursor code;
    uint64_t address;
    struct cfi_row state, initial, remembered[MAX_REMEMBERED_STATES];
    size_t remembered_count;
    bool throws;
    cfi_row_handler *handler;
    void *context;
};

static int32_t scaled(struct cfi_machine *machine, int64_t value, int64_t factor)
{
    int32_t product;
    if (__builtin_mul_overflow(value, factor, &product))
        cursor_fail(&machine->code);
    return product;
}

static int32_t read_offset(struct cfi_machine *machine, int64_t factor)
{
    return scaled(machine, (int64_t)cursor_varint(&machine->code), factor);
}

static int32_t read_signed_offset(struct cfi_machine *machine)
{
    return scaled(machine, cursor_signed_varint(&machine->code), machine->entry->data_factor);
}

static int32_t read_expression(struct cfi_machine *machine)
{
    int32_t offset = scaled(machine, (int64_t)cursor_offset(&machine->code), 1);
    cursor_skip(&machine->code, cursor_varint(&machine->code));
    return offset;
}

static unsigned read_cfa_register(struct cfi_machine *machine)
{
    uint64_t number = cursor_varint(&machine->code);
    return number < machine->cpu->register_count ? (unsigned)number : NO_CFA;
}

/* Rules for vector and other registers are dropped. */
static void set_saved(struct cfi_machine *machine, uint64_t number, enum saved_kind kind, int32_t operand)
{
    if (number >= machine->cpu->register_count)
        return;
    struct cfi_row *state = &machine->state;
    uint64_t bit = UINT64_C(1) << number;
    state->saved[number] = (struct saved_register){(uint16_t)number, kind, operand};
    state->listed = kind == SAVED_SAME ? state->listed & ~bit : state->listed | bit;
    state->on_stack &= ~bit;
}

static void restore_saved(struct cfi_machine *machine, uint64_t number)
{
    if (number < machine->cpu->register_count)
        set_saved(machine, number, machine->initial.saved[number].kind, machine->initial.saved[number].operand);
}

/* A slot below the stack pointer is either in the red zone, or was on the stack and has been popped. */
static bool has_been_popped(const struct unwind_cpu *cpu, struct cfi_row *state, struct saved_register saved)
{
    uint64_t bit = UINT64_C(1) << saved.number;
    if (state->cfa_register == cpu->sp && (int64_t)saved.operand + state->cfa_offset < 0)
        return saved.number != cpu->pc && (state->on_stack & bit);
    state->on_stack |= bit;
    return false;
}

/* x86-64's tables give the return address the program counter's column. Arm's give it a register's. */
static bool has_usable_return_column(const struct unwind_cpu *cpu, const struct cfi_entry *entry)
{
    if (!cpu->has_link_register)
        return entry->return_column == cpu->pc;
    /* Where the vDSO's signal trampoline has a table, it leaves out the interrupted function. */
    return entry->return_column <= cpu->link && !entry->is_signal_frame;
}

static void list_saved(struct cfi_machine *machine, struct cfi_rule *rule)
{
    const struct unwind_cpu *cpu = machine->cpu;
    struct cfi_row *state = &machine->state;
    unsigned return_column = (unsigned)machine->entry->return_column;
    uint64_t listed = state->listed;
    if (cpu->has_link_register)
        listed &= ~(UINT64_C(1) << cpu->pc);
    if (!(listed >> return_column & 1)) {
        rule_add(rule, cpu->pc, SAVED_IN_REGISTER, (int32_t)return_column);
        rule->flags |= return_column == cpu->link ? 0 : RULE_COMPLEX;
    }
    for (uint64_t left = listed; left; left &= left - 1) {
        struct saved_register saved = state->saved[__builtin_ctzll(left)];
        if (saved.number == return_column)
            saved.number = cpu->pc;
        if (saved.kind == SAVED_AT_OFFSET && has_been_popped(cpu, state, saved))
            saved.kind = SAVED_POPPED;
        if (saved.kind >= SAVED_IN_REGISTER)
            rule->flags |= RULE_COMPLEX;
        if (saved.kind >= SAVED_AT_EXPRESSION)
            rule->section = machine->entry->section;
        rule_add(rule, saved.number, saved.kind, saved.operand);
    }
}

static void emit_row(struct cfi_machine *machine)
{
    const struct unwind_cpu *cpu = machine->cpu;
    const struct cfi_row *state = &machine->state;
    union rule_storage storage;
    struct cfi_rule *rule = &storage.rule;
    *rule = (struct cfi_rule){.flags = RULE_BROKEN};

    enum saved_kind return_kind = state->saved[MIN(machine->entry->return_column, cpu->pc)].kind;
    if (machine->code.failed || !has_usable_return_column(cpu, machine->entry)) {
        /* Broken. */
    } else if (return_kind == SAVED_UNDEFINED) {
        rule->flags = RULE_ROOT;
    } else if ((cpu->has_link_register || return_kind != SAVED_SAME) && state->cfa_register != NO_CFA) {
        bool computed = state->cfa_register == CFA_EXPRESSION;
        machine->throws |= (state->listed & cpu->handler_arguments) == cpu->handler_arguments;
        rule->flags = machine->entry->is_signal_frame ? RULE_SIGNAL : machine->throws ? RULE_THROWS : 0;
        rule->cfa_register = (uint16_t)state->cfa_register;
        rule->cfa_operand = computed ? state->cfa_expression : state->cfa_offset;
        rule->section = computed ? machine->entry->section : NULL;
        list_saved(machine, rule);
        if (cpu->mend_rule)
            cpu->mend_rule(rule);
    }
    machine->handler(machine->context, machine->address, rule);
}

static void move_to(struct cfi_machine *machine, uint64_t address)
{
    if (address < machine->address)
        cursor_fail(&machine->code);
    if (machine->code.failed || address == machine->address)
        return;
    emit_row(machine);
    machine->address = address;
}

static void advance(struct cfi_machine *machine, uint64_t steps)
{
    move_to(machine, machine->address + steps * machine->entry->code_factor);
}

static bool run_cfa_instruction(struct cfi_machine *machine, uint8_t opcode)
{
    struct cfi_row *state = &machine->state;
    switch (opcode) {
    case DW_CFA_def_cfa:
        state->cfa_register = read_cfa_register(machine);
        state->cfa_offset = read_offset(machine, 1);
        return true;
    case DW_CFA_def_cfa_sf:
        state->cfa_register = read_cfa_register(machine);
        state->cfa_offset = read_signed_offset(machine);
        return true;
    case DW_CFA_def_cfa_register: /* OpenSSL uses it after an expression, and means the offset from before that */
        state->cfa_register = read_cfa_register(machine);
        return true;
    case DW_CFA_def_cfa_offset:
        state->cfa_offset = read_offset(machine, 1);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        state->cfa_offset = read_signed_offset(machine);
        return true;
    case DW_CFA_def_cfa_expression:
        state->cfa_register = CFA_EXPRESSION;
        state->cfa_expression = read_expression(machine);
        return true;
    default:
        return false;
    }
}

static bool run_register_instruction(struct cfi_machine *machine, uint8_t opcode)
{
    int64_t factor = machine->entry->data_factor;
    uint64_t number = cursor_varint(&machine->code);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_val_offset:
        set_saved(machine, number, opcode == DW_CFA_val_offset ? SAVED_IS_OFFSET : SAVED_AT_OFFSET,
                  read_offset(machine, factor));
        return true;
    case DW_CFA_offset_extended_sf:
    case DW_CFA_val_offset_sf:
        set_saved(machine, number, opcode == DW_CFA_val_offset_sf ? SAVED_IS_OFFSET : SAVED_AT_OFFSET,
                  read_signed_offset(machine));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        set_saved(machine, number, SAVED_AT_OFFSET, scaled(machine, read_offset(machine, factor), -1));
        return true;
    case DW_CFA_restore_extended:
        restore_saved(machine, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_saved(machine, number, opcode == DW_CFA_undefined ? SAVED_UNDEFINED : SAVED_SAME, 0);
        return true;
    case DW_CFA_register: {
        uint64_t other = cursor_varint(&machine->code);
        set_saved(machine, number, SAVED_IN_REGISTER, (int32_t)MIN(other, INT32_MAX));
        return true;
    }
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set_saved(machine, number, opcode == DW_CFA_expression ? SAVED_AT_EXPRESSION : SAVED_IS_EXPRESSION,
                  read_expression(machine));
        return true;
    default:
        return false;
    }
}

static bool run_extended_instruction(struct cfi_machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;
    switch (opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_AARCH64_negate_ra_state:     /* signed or not, every return address is masked: see walker_init() */
    case DW_CFA_AARCH64_negate_ra_state - 1: /* the same, "with_pc" */
        return machine->cpu->signs_return_addresses;
    case DW_CFA_GNU_args_size:
        cursor_varint(code);
        return true;
    case DW_CFA_set_loc:
        move_to(machine, cfi_read_pointer(code, machine->entry->section, machine->entry->address_encoding));
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, cursor_uint(code, (size_t)1 << (opcode - DW_CFA_advance_loc1)));
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED_STATES)
            return false;
        machine->remembered[machine->remembered_count++] = machine->state;
        return true;
    case DW_CFA_restore_state:
        if (!machine->remembered_count)
            return false;
        machine->state = machine->remembered[--machine->remembered_count];
        return true;
    default:
        return run_cfa_instruction(machine, opcode) || run_register_instruction(machine, opcode);
    }
}

static void run(struct cfi_machine *machine, struct cursor code)
{
    machine->code = code;
    while (cursor_remaining(&machine->code) && machine->address < machine->entry->end) {
        uint8_t opcode = cursor_u8(&machine->code), operand = opcode & 0x3f;
        switch (opcode & 0xc0) {
        case DW_CFA_advance_loc:
            advance(machine, operand);
            break;
        case DW_CFA_offset:
            set_saved(machine, operand, SAVED_AT_OFFSET, read_offset(machine, machine->entry->data_factor));
            break;
        case DW_CFA_restore:
            restore_saved(machine, operand);
            break;
        default:
            if (!run_extended_instruction(machine, opcode))
                cursor_fail(&machine->code);
        }
    }
}

void cfi_program_run(const struct cfi_entry *entry, const struct unwind_cpu *cpu, cfi_row_handler *handler,
                     void *context)
{
    /* Field by field, so as not to clear the remembered states. */
    struct cfi_machine machine;
    machine.entry = entry;
    machine.cpu = cpu;
    machine.address = entry->start;
    machine.state = machine.initial = (struct cfi_row){.cfa_register = NO_CFA};
    machine.remembered_count = 0;
    machine.throws = false;
    machine.handler = handler;
    machine.context = context;

    run(&machine, entry->common_program);
    machine.initial = machine.state;
    if (!machine.code.failed)
        run(&machine, entry->program);
    if (machine.address < entry->end)
        emit_row(&machine);
}
