/* A position in a stack: one frame's registers, with the code and the memory that they point into. It moves to the
 * caller by whatever rule it is given. Choosing the rule is the job of unwind/walk.h and unwind/infer.h. */
#pragma once

#include "unwind/cpu.h"
#include "unwind/expression.h"

struct walker {
    const struct unwind_cpu *cpu;
    const struct code_source *code;
    uint64_t address_mask; /* takes the signature off a return address */
    struct stack_copy stack;
    const struct code_region *region; /* this and `address` are set by walker_locate() */
    uint64_t address;                 /* as struct native_frame has it */
    bool interrupted;                 /* the program counter is no return address */
    struct registers registers;
};

/* At the leaf. */
void walker_init(struct walker *walker, const struct code_source *code, const struct registers *registers,
                 struct stack_copy stack);

static inline uint64_t walker_pc(const struct walker *walker)
{
    return walker->registers.values[walker->cpu->pc];
}

static inline uint64_t walker_sp(const struct walker *walker)
{
    return walker->registers.values[walker->cpu->sp];
}

/* Finds the code of the current frame. False if there is none. A call that never returns may be its function's last
 * instruction, so a caller is looked up one byte before its return address. */
static inline bool walker_locate(struct walker *walker)
{
    const struct code_region *region = walker->region;
    walker->address = walker_pc(walker) - !walker->interrupted;
    if (!region || walker->address - region->start >= region->end - region->start)
        walker->region = code_source_find(walker->code, walker->address);
    return walker->region;
}

/* Turns the registers into the caller's. It fails if the frame address or the return address cannot be had; any other
 * register just becomes unknown. On failure the registers are spoilt, unless one that the frame address needs was
 * unknown. A register that the rule does not list keeps its value: assembly relies on that across its own calls. */
enum evaluation walker_step(struct walker *walker, const struct cfi_rule *rule);
