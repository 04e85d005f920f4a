/* Our rules against libdw's, at the first and last byte of every row of the system's libraries. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <link.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "binary/elf/elf_image.h"
#include "support/check.h"
#include "unwind/cpu.h"
#include "unwind/expression.h"

enum { MEMORY_START = 0x100000, MEMORY_WORDS = 4096, MAX_DEPTH = 16 };

/* Expressions are compared by their results. Every register and word points into the first half of this memory. */
static uint64_t memory[MEMORY_WORDS];
static const uint64_t frame_address = MEMORY_START + 0x2468;

static uint64_t pointer_for(uint64_t seed)
{
    return MEMORY_START + 8 * (MEMORY_WORDS / 4 + hash_u64(seed) % (MEMORY_WORDS / 4));
}

static uint64_t register_value(uint64_t number, uint64_t address)
{
    return number == NATIVE_CPU->pc ? address : pointer_for(~number);
}

static uint64_t combine(uint8_t atom, uint64_t left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_shl:
        return left << right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        fail_msg("the test lacks operation 0x%x", atom);
        return 0;
    }
}

static uint64_t their_result(const Dwarf_Op *operations, size_t count, uint64_t address)
{
    uint64_t stack[MAX_DEPTH] = {0}, *top = stack;
    for (const Dwarf_Op *op = operations; op < operations + count; op++) {
        if (op->atom == DW_OP_call_frame_cfa)
            *++top = frame_address;
        else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
            *++top = op->atom - DW_OP_lit0;
        else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
            *++top = op->number;
        else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            *++top = register_value(op->atom - DW_OP_breg0, address) + op->number;
        else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
            *++top = register_value(op->number, address) + op->number2;
        else if (op->atom == DW_OP_plus_uconst)
            *top += op->number;
        else if (op->atom == DW_OP_deref)
            *top = memory[(*top - MEMORY_START) / 8 % MEMORY_WORDS];
        else if (op->atom == DW_OP_drop)
            top--;
        else if (op->atom != DW_OP_stack_value)
            top--, *top = combine(op->atom, top[0], top[1]);
    }
    return *top;
}

static uint64_t our_result(const struct cfi_rule *rule, int32_t expression, const uint64_t *initial, uint64_t address)
{
    struct registers registers = {0};
    for (unsigned number = 0; number < NATIVE_CPU->register_count; number++)
        registers_set(&registers, number, register_value(number, address));
    struct stack_copy copy = {&(struct stack_segment){MEMORY_START, memory, sizeof memory}, 1};
    uint64_t result = 0;
    assert_int_equal(expression_evaluate(rule->section, (uint64_t)expression, &registers, &copy, initial, &result),
                     EVALUATED);
    return result;
}

static bool same_frame_address(const struct cfi_rule *rule, Dwarf_Frame *frame, uint64_t address)
{
    Dwarf_Op *operations;
    size_t count;
    assert_int_equal(dwarf_frame_cfa(frame, &operations, &count), 0);
    uint64_t ours = rule->cfa_register == CFA_EXPRESSION
                        ? our_result(rule, rule->cfa_operand, NULL, address)
                        : register_value(rule->cfa_register, address) + (uint64_t)rule->cfa_operand;
    return ours == their_result(operations, count, address);
}

static bool same_register(const struct cfi_rule *rule, Dwarf_Frame *frame, unsigned number, uint64_t address)
{
    struct saved_register saved = {number, number == NATIVE_CPU->sp ? SAVED_IS_OFFSET : SAVED_SAME};
    for (size_t i = 0; i < rule->count; i++)
        if (rule->saved[i].number == number)
            saved = rule->saved[i];

    Dwarf_Op room[3], *operations;
    size_t count;
    assert_int_equal(dwarf_frame_register(frame, (int)number, room, &operations, &count), 0);
    /* Where the table is silent, libdw has the ABI's word on whether a register survives. */
    if (!count || saved.kind <= SAVED_UNDEFINED)
        return !count && (saved.kind == SAVED_SAME || (saved.kind == SAVED_UNDEFINED && operations));

    uint8_t last = operations[count - 1].atom;
    bool is_slot = saved.kind == SAVED_AT_OFFSET || saved.kind == SAVED_POPPED || saved.kind == SAVED_AT_EXPRESSION;
    uint64_t ours = saved.kind >= SAVED_AT_EXPRESSION ? our_result(rule, saved.operand, &frame_address, address)
                    : saved.kind == SAVED_IN_REGISTER ? register_value((uint64_t)saved.operand, address)
                                                      : frame_address + (uint64_t)saved.operand;
    return is_slot == (last != DW_OP_stack_value && last != DW_OP_regx) &&
           ours == their_result(operations, count, address);
}

static void compare_row(const struct cfi_rule *rule, Dwarf_Frame *frame, uint64_t address)
{
    if (!rule || (rule->flags & RULE_BROKEN)) {
        fail_msg("0x%lx has no usable rule", address);
        return;
    }
    Dwarf_Op room[3], *operations;
    size_t count;
    bool is_signal;
    assert_int_equal(dwarf_frame_info(frame, NULL, NULL, &is_signal), NATIVE_CPU->pc);
    assert_int_equal(dwarf_frame_register(frame, NATIVE_CPU->pc, room, &operations, &count), 0);
    if (!count != !!(rule->flags & RULE_ROOT))
        fail_msg("0x%lx is a root to only one of us", address);
    if (!count)
        return;
    if (is_signal != !!(rule->flags & RULE_SIGNAL) || !same_frame_address(rule, frame, address))
        fail_msg("0x%lx: the frames differ", address);
    for (unsigned number = 0; number < NATIVE_CPU->register_count; number++)
        if (!same_register(rule, frame, number, address))
            fail_msg("0x%lx: the rules for register %u differ", address, number);
}

/* libdw leads through all the code, so a function that we miss shows too. Returns the number of rows. */
static size_t compare_code(struct cfi_table *table, Dwarf_CFI *theirs, uint64_t start, uint64_t end)
{
    size_t rows = 0;
    for (uint64_t address = start, next; address < end; address = next) {
        Dwarf_Frame *frame;
        next = address + 1;
        if (dwarf_cfi_addrframe(theirs, address, &frame) != 0) {
            if (cfi_table_rule(table, address))
                fail_msg("0x%lx has a rule, and none for libdw", address);
            continue;
        }
        dwarf_frame_info(frame, NULL, &next, NULL);
        compare_row(cfi_table_rule(table, address), frame, address);
        compare_row(cfi_table_rule(table, next - 1), frame, next - 1);
        free(frame);
        rows++;
    }
    return rows;
}

static size_t compare_image(struct elf_image *image, bool uses_linker_table)
{
    const struct elf_facts *facts = elf_image_facts(image);
    struct cfi_sections sections = elf_image_unwind_tables(image);
    sections.entry = 0;
    if (!uses_linker_table)
        sections.eh_frame_hdr.size = 0;
    struct cfi_table *table = cfi_table_create(&sections, NATIVE_CPU);
    elf_version(EV_CURRENT);
    char *copy = memcpy(test_malloc(facts->bytes.size), facts->bytes.data, facts->bytes.size);
    Elf *elf = elf_memory(copy, facts->bytes.size);
    Dwarf_CFI *theirs = dwarf_getcfi_elf(elf);
    assert_non_null(theirs);

    size_t rows = 0;
    for (const struct elf_segment *code = facts->segments; code < facts->segments + facts->segment_count; code++)
        if (code->type == PT_LOAD && (code->flags & PF_X))
            rows += compare_code(table, theirs, code->address, code->address + code->file_size);
    dwarf_cfi_end(theirs);
    elf_end(elf);
    test_free(copy);
    cfi_table_destroy(table);
    return rows;
}

static void compare_library(const char *name, size_t least_rows)
{
    void *library = dlopen(name, RTLD_LAZY);
    struct link_map *map;
    assert_non_null(library);
    assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    assert_ok(elf_image_open(map->l_name, &image));
    size_t rows = compare_image(image, true);
    print_message("%s: %zu rows\n", map->l_name, rows);
    assert_true(rows >= least_rows);
    assert_int_equal(compare_image(image, false), rows);
}

static void test_libc(UNUSED void **state)
{
    compare_library("libc.so.6", 10000);
}

static void test_libstdcxx(UNUSED void **state)
{
    compare_library("libstdc++.so.6", 10000);
}

static void test_the_loader(UNUSED void **state)
{
    compare_library("ld-linux-x86-64.so.2", 1000);
}

int main(void)
{
    for (size_t i = 0; i < MEMORY_WORDS; i++)
        memory[i] = pointer_for(i);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_libc),
        cmocka_unit_test(test_libstdcxx),
        cmocka_unit_test(test_the_loader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
