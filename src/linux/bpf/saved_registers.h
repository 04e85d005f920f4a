/* The kernel's struct pt_regs, in which it keeps a thread's registers, as an array of words. BPF programs and their
 * readers both include this. */
#pragma once

#include <linux/types.h>

#if defined(__aarch64__)

enum {
    PT_RESULT = 0,
    PT_LINK = 30,
    PT_SP = 31,
    PT_PC = 32,
    PT_STATE = 33,
    PT_FIRST_ARGUMENT = 34,
    PT_SYSCALL = 35, /* the lower half; negative outside a system call */
    PT_WORDS = 36,
};

/* Of a system call, and of a function. */
#define PT_ARGUMENTS PT_FIRST_ARGUMENT, 1, 2, 3, 4, 5
#define PT_FUNCTION_ARGUMENTS 0, 1, 2, 3, 4, 5

/* In the order in which DWARF numbers them. */
#define PT_REGISTERS                                                                                                   \
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,  \
        PT_SP, PT_PC

static inline int pt_is_64_bit_user(const __u64 *words)
{
    return words[PT_PC] && !(words[PT_STATE] & 0x1f);
}

#else

enum {
    PT_RESULT = 10,
    PT_FIRST_ARGUMENT = 14,
    PT_SYSCALL = 15,
    PT_PC = 16,
    PT_CODE_SEGMENT = 17,
    PT_SP = 19,
    PT_WORDS = 21,
};

#define PT_ARGUMENTS PT_FIRST_ARGUMENT, 13, 12, 7, 9, 8
#define PT_FUNCTION_ARGUMENTS 14, 13, 12, 11, 9, 8
#define PT_REGISTERS 10, 12, 11, 5, 13, 14, 4, PT_SP, 9, 8, 7, 6, 3, 2, 1, 0, PT_PC

static inline int pt_is_64_bit_user(const __u64 *words)
{
    return (__u16)words[PT_CODE_SEGMENT] == 0x33;
}

#endif
