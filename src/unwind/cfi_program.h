/* Runs the instructions of a function's entry, and gives its rules in order of address. */
#pragma once

#include "unwind/cfi_entry.h"
#include "unwind/cpu.h"

/* `rule` holds from `address` until the next call's, and lasts only for the call. */
typedef void cfi_row_handler(void *context, uint64_t address, const struct cfi_rule *rule);

/* The first row is at the function's start. From any damage on, the rule is RULE_BROKEN. */
void cfi_program_run(const struct cfi_entry *entry, const struct unwind_cpu *cpu, cfi_row_handler *handler,
                     void *context);
