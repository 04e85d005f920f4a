/* How to get from one frame's registers to its caller's. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/registers.h"

enum saved_kind {
    SAVED_SAME, /* never listed in a rule */
    SAVED_UNDEFINED,
    SAVED_AT_OFFSET, /* in memory, `operand` bytes from the frame address */
    SAVED_POPPED,    /* was there, and the epilogue has put it back. Compilers do not say so */
    SAVED_IS_OFFSET, /* is the frame address plus `operand` */
    SAVED_IN_REGISTER,
    SAVED_AT_EXPRESSION, /* `operand` is the expression's offset in the section */
    SAVED_IS_EXPRESSION,
};

struct saved_register {
    uint16_t number;
    uint16_t kind; /* enum saved_kind */
    int32_t operand;
};

/* For `cfa_register`, when `cfa_operand` is the offset of an expression. */
enum { CFA_EXPRESSION = REGISTERS_MAX };

enum rule_flags {
    RULE_ROOT = 1 << 0,    /* there is no caller */
    RULE_SIGNAL = 1 << 1,  /* the "caller" was interrupted, so its address is no return address */
    RULE_BROKEN = 1 << 2,  /* cannot be followed */
    RULE_COMPLEX = 1 << 3, /* some register depends on another */
    RULE_DERIVED = 1 << 4, /* read from the machine code, and silent about all but the frame pointer */
    RULE_THROWS = 1 << 5,  /* the function may be one that enters exception handlers, by rewriting the stack */
    RULE_LOW_CFA = 1 << 6, /* from a frame record, which on Arm may lie anywhere in its frame: a lower bound only */
};

/* The frame address (CFA) is the caller's stack pointer. The return address is listed as the program counter. Rules are
 * compared as bytes, so there is no padding, and a stored one ends after `count` registers. */
struct cfi_rule {
    const struct cfi_section *section; /* of its expressions, if it has any */
    int32_t cfa_operand;
    uint16_t cfa_register;
    uint8_t flags; /* enum rule_flags */
    uint8_t count;
    struct saved_register saved[];
};

/* Room for any rule. */
union rule_storage {
    struct cfi_rule rule;
    char bytes[sizeof(struct cfi_rule) + REGISTERS_MAX * sizeof(struct saved_register)];
};

static inline size_t rule_size(const struct cfi_rule *rule)
{
    return sizeof *rule + rule->count * sizeof rule->saved[0];
}

static inline void rule_add(struct cfi_rule *rule, unsigned number, enum saved_kind kind, int32_t operand)
{
    rule->saved[rule->count++] = (struct saved_register){number, kind, operand};
}

static inline const struct saved_register *rule_find(const struct cfi_rule *rule, unsigned number)
{
    for (size_t i = 0; i < rule->count; i++)
        if (rule->saved[i].number == number)
            return &rule->saved[i];
    return NULL;
}

/* What was worked out for an address that has no rule of its own is kept in the table too, apart from the others. */
const struct cfi_rule *cfi_table_derived_rule(const struct cfi_table *table, uint64_t address);
const struct cfi_rule *cfi_table_add_derived_rule(struct cfi_table *table, uint64_t address,
                                                  const struct cfi_rule *rule);
