/* The parts of AArch64's table that follow.c has. unwind/cpu.h has their contracts. */
#pragma once

#include "unwind/aarch64/instruction.h"
#include "unwind/cpu.h"
#include "unwind/path_search.h"

/* As instructions, DWARF and perf all number them. */
enum { A64_X0 = 0, A64_FP = 29, A64_LINK = 30, A64_SP = 31, A64_PC = 32 };

enum { A64_SYS_EXIT = 93, A64_SYS_RT_SIGRETURN = 139, A64_SYS_CLONE = 220, A64_SYS_CLONE3 = 435 };

/* a64_frame_size() also takes an `address` of 0, for the function's first call. */
bool a64_derive_rule(struct code_reader *reader, uint64_t address, bool after_call, unsigned budget,
                     union rule_storage *storage);
bool a64_corrects_rule(struct code_reader *reader, uint64_t address, const struct cfi_rule *rule,
                       union rule_storage *storage);
enum frame_verdict a64_derive_from_start(struct code_reader *reader, uint64_t start, uint64_t address,
                                         union rule_storage *storage);
bool a64_enters_handler(struct code_reader *reader, uint64_t address);
bool a64_frame_size(struct code_reader *reader, uint64_t start, uint64_t address, uint64_t *size);
