/* From registers and a copy of the stack to the chain of callers. No I/O.
 *
 * Each step follows the code's call frame information. Where there is none, it follows the frame pointer or the shape
 * of the code, and then only to an address that a call instruction could have pushed. A caller is never guessed: the
 * walk stops instead, and says why. */
#pragma once

#include "base/vector.h"
#include "unwind/cpu.h"
#include "unwind/stack_copy.h"

enum { WALK_MAX_FRAMES = 32768 };

struct native_frame {
    uint64_t address;                 /* within the instruction: for a caller, the return address minus 1 */
    const struct code_region *region; /* NULL only for a first frame in unknown code */
    uint64_t sp;                      /* the stack pointer there */
};

typedef VECTOR(struct native_frame) native_frame_vector;

enum walk_end {
    WALK_ROOT,        /* the stack is whole */
    WALK_STACK_COPY,  /* the next frame lies outside the copy */
    WALK_NO_RULE,     /* code with neither unwind tables nor a usable frame pointer */
    WALK_NO_MAPPING,  /* an address outside any known code */
    WALK_BAD_RULE,    /* a rule is damaged, needs an unknown register, or leads to no caller */
    WALK_DEPTH_LIMIT, /* WALK_MAX_FRAMES */
};

struct walk_result {
    enum walk_end end;
    bool inferred; /* some step had no rule to follow, or had to recover the frame pointer */
};

/* Replaces `frames` with the stack, leaf first. Only the stack pointer and the program counter need be known. */
struct walk_result walk_stack(const struct code_source *code, const struct registers *registers,
                              struct stack_copy stack, native_frame_vector *frames);
