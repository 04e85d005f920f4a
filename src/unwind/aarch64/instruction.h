/* The A64 instructions that shape a frame or leave a function. */
#pragma once

#include "unwind/code.h"

enum { A64_SIZE = 4 };

#define A64_NOP UINT32_C(0xd503201f)
#define A64_BTI_C UINT32_C(0xd503245f)
#define A64_SVC UINT32_C(0xd4000001)

static inline uint32_t a64_field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((UINT32_C(1) << width) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return (a64_field(word, lowest, width) ^ sign) - sign;
}

/* mov x8, #NUMBER */
static inline uint32_t a64_choose_system_call(uint32_t number)
{
    return 0xd2800008 | number << 5;
}

/* bl */
static inline bool a64_is_direct_call(uint32_t word)
{
    return word >> 26 == 0x25;
}

/* bl, blr, and the forms of blr that authenticate */
static inline bool a64_is_call(uint32_t word)
{
    return a64_is_direct_call(word) || (word & 0xfefff000) == 0xd63f0000;
}

/* b */
static inline bool a64_is_jump(uint32_t word)
{
    return word >> 26 == 0x05;
}

/* Of b and bl. */
static inline uint64_t a64_jump_target(uint32_t word, uint64_t address)
{
    return address + (uint64_t)(a64_signed_field(word, 0, 26) * A64_SIZE);
}

/* The target of b.COND, cbz, cbnz, tbz and tbnz; 0 for any other instruction. */
static inline uint64_t a64_branch_target(uint32_t word, uint64_t address)
{
    bool tests_bit = (word & 0x7e000000) == 0x36000000;
    if (!tests_bit && word >> 24 != 0x54 && (word & 0x7e000000) != 0x34000000)
        return 0;
    return address + (uint64_t)(a64_signed_field(word, 5, tests_bit ? 14 : 19) * A64_SIZE);
}

/* ret, retaa and retab */
static inline bool a64_is_return(uint32_t word)
{
    return word == 0xd65f03c0 || (word & ~UINT32_C(0x400)) == 0xd65f0bff;
}

/* br, a return through any register, brk, hlt and udf */
static inline bool a64_ends_path(uint32_t word)
{
    return (word >> 25 == 0x6b && !a64_is_call(word)) || word >> 21 == 0x6a1 || word >> 21 == 0x6a2 || !(word >> 16);
}

/* 0, which is no instruction, where the code is not at hand. */
static inline uint32_t a64_read(struct code_reader *reader, uint64_t address)
{
    uint32_t word;
    return address % A64_SIZE == 0 && code_reader_get(reader, address, (uint8_t *)&word, sizeof word) ? word : 0;
}
