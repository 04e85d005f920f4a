/* The words of the stack that decided a walk. Another walk from the same program counter, stack pointer and link
 * register, through the same code, gives the same frames if these few are the same. Checking that is many times faster
 * than walking. */
#pragma once

#include "unwind/walk.h"

struct stack_word {
    uint64_t address, value;
};

struct walk_dependencies {
    VECTOR(struct stack_word) words; /* leaf first */
    bool needs_frame_pointer;        /* the register's first value counts too */
};

/* For `frames` that walk_stack() found in `stack`, whole. False if a rule on the
 * way is too complex, or is a guess at a frame pointer. */
bool walk_dependencies_find(const struct unwind_cpu *cpu, struct stack_copy stack, const native_frame_vector *frames,
                            struct walk_dependencies *dependencies);
