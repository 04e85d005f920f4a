/* The parts of x86-64's table. unwind/cpu.h has their contracts. */
#pragma once

#include "unwind/cpu.h"
#include "unwind/path_search.h"
#include "unwind/x86_64/instruction.h"

/* As DWARF numbers them, which is not as instructions do. */
enum { X86_DWARF_RAX = 0, X86_DWARF_FP = 6, X86_DWARF_SP = 7, X86_DWARF_PC = 16 };

/* effect.c. A call counts as having returned. */
void x86_apply(struct stack_state *state, const struct x86_instruction *instruction);

/* follow.c */
bool x86_derive_rule(struct code_reader *reader, uint64_t address, bool after_call, unsigned budget,
                     union rule_storage *storage);
bool x86_enters_handler(struct code_reader *reader, uint64_t address);
bool x86_frame_size(struct code_reader *reader, uint64_t start, uint64_t address, uint64_t *size);

/* return_site.c */
enum return_site x86_classify_return_site(struct code_reader *reader, uint64_t address);
bool x86_starts_thread(struct code_reader *reader, const struct registers *registers);
