/* Splits x86-64 code into instructions: enough to tell their length, and what they do to the stack. The walk cannot
 * use a disassembler, since it is on the hot path and also runs inside the target. */
#pragma once

#include "base/macros.h"

enum { X86_MAX_LENGTH = 15 };

/* As instructions number them. */
enum { X86_RSP = 4, X86_RBP = 5, X86_RIP = 16, X86_NO_REGISTER = 17 };

/* Added to the opcode's last byte. */
enum { X86_MAP_0F = 0x100, X86_MAP_OTHER = 0x200 };

struct x86_instruction {
    unsigned length, opcode;
    bool wide;      /* has 64-bit operands, by REX.W */
    unsigned reg;   /* ModRM's register, or the one in the opcode */
    unsigned group; /* the same three bits, as part of the opcode */
    unsigned base;  /* the other operand: a register, or the base of an address */
    bool in_memory, indexed;
    int64_t displacement, immediate;
};

/* False for what is not a valid instruction. */
bool x86_decode(const uint8_t bytes[X86_MAX_LENGTH], struct x86_instruction *instruction);

/* jCC, loop and jrcxz */
static inline bool x86_is_conditional_jump(const struct x86_instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    return (opcode & ~0xfu) == 0x70 || (opcode & ~0xfu) == X86_MAP_0F + 0x80 || (opcode & ~3u) == 0xe0;
}
