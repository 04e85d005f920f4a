/* The parts of x86-64's table that follow.c has. unwind/cpu.h has their contracts. */
#pragma once

#include "unwind/cpu.h"
#include "unwind/path_search.h"
#include "unwind/x86_64/instruction.h"

/* As DWARF numbers them, which is not as instructions do. */
enum { X86_DWARF_RAX = 0, X86_DWARF_FP = 6, X86_DWARF_SP = 7, X86_DWARF_PC = 16 };

bool x86_derive_rule(struct code_reader *reader, uint64_t address, bool after_call, unsigned budget,
                     union rule_storage *storage);
enum frame_verdict x86_derive_from_start(struct code_reader *reader, uint64_t start, uint64_t address,
                                         union rule_storage *storage);
bool x86_enters_handler(struct code_reader *reader, uint64_t address);
bool x86_frame_size(struct code_reader *reader, uint64_t start, uint64_t address, uint64_t *size);
