/* All that the unwinder knows of one CPU, as a table. Each has a folder that fills one in, with no help from the
 * compiler's target or the system's headers, so any machine unwinds any CPU's stacks. */
#pragma once

#include "base/slice.h"
#include "unwind/code.h"
#include "unwind/rule.h"

struct walker;

enum return_site {
    SITE_UNREADABLE,
    SITE_NONE,          /* nothing returns here */
    SITE_AFTER_CALL,    /* the usual */
    SITE_SIGNAL_RETURN, /* planted by the kernel, with the interrupted registers above it */
    SITE_STACK_BOTTOM,  /* planted at the bottom of a fiber's or a goroutine's stack */
};

enum frame_verdict {
    FRAME_NOT_MADE_HERE,
    FRAME_FOUND,
    FRAME_UNSURE, /* a later start would seem right, and not be */
};

struct unwind_cpu {
    uint8_t register_count, sp, fp, pc;

    /* On such a CPU a call leaves its return address in register `link`, and a leaf function never stores it. */
    bool has_link_register;
    uint8_t link;
    uint64_t overwritten_by_call; /* that register, as a mask */

    bool signs_return_addresses; /* in their unused upper bits */
    uint64_t preserved;          /* the registers that a call preserves */
    uint64_t handler_arguments;  /* an exception's handler is given these, so a function that enters one saves them */

    const char *name; /* as uname() and perf.data have it */
    uint16_t elf_machine;
    uint64_t perf_mask;       /* for perf_event_attr.sample_regs_user: all the registers */
    const uint8_t *from_perf; /* the register for each bit of that mask */

    const uint8_t *word_in_context; /* where an mcontext_t has each register */
    uint16_t signal_context_offset; /* from the stack pointer to that, once a signal's handler has returned */

    /* What the machine code tells where the tables are silent: see unwind/infer.c. */

    enum return_site (*classify_return_site)(struct code_reader *reader, uint64_t address);

    /* Whether these are the first instructions of a new thread, whose stack is empty. */
    bool (*starts_thread)(struct code_reader *reader, const struct registers *registers);

    /* Works out a rule by following the code from `address` until it returns, for at most `budget` instructions. */
    bool (*derive_rule)(struct code_reader *reader, uint64_t address, bool after_call, unsigned budget,
                        union rule_storage *storage);

    /* Works out the rule at the call before `address`, supposing that its function begins to make its frame at `start`.
     * Any answer but FRAME_FOUND spoils `storage`. */
    enum frame_verdict (*derive_from_start)(struct code_reader *reader, uint64_t start, uint64_t address,
                                            union rule_storage *storage);

    /* Whether the code at `address` goes on to enter an exception's handler, after at most one more call. */
    bool (*enters_handler)(struct code_reader *reader, uint64_t address);

    /* How far above the stack pointer the frame pointer is at `address`, by following its function from `start`. */
    bool (*frame_size)(struct code_reader *reader, uint64_t start, uint64_t address, uint64_t *size);

    /* The rest are for a CPU with a link register. */

    /* Corrects a rule of the tables, where its form alone shows it to be wrong. */
    void (*mend_rule)(struct cfi_rule *rule);

    /* Whether the code from `address` on contradicts the table's `rule`. If so, `storage` has the true one. */
    bool (*corrects_rule)(struct code_reader *reader, uint64_t address, const struct cfi_rule *rule,
                          union rule_storage *storage);

    /* After a RULE_LOW_CFA step, finds the stack pointer if `rule` needs it, from where `rule` has the frame record. */
    bool (*settle_stack_pointer)(struct registers *registers, const struct cfi_rule *rule);

    /* /proc gives a blocked thread's stack pointer and program counter, and no link register. This steps from a leaf to
     * the start of the function that made the frame record above it, and points the frame pointer there. */
    bool (*enter_caller_of_leaf)(struct walker *walker, const struct cfi_rule *rule);
};

extern const struct unwind_cpu cpu_x86_64, cpu_aarch64;

#if defined(__x86_64__)
#define NATIVE_CPU (&cpu_x86_64)
#elif defined(__aarch64__)
#define NATIVE_CPU (&cpu_aarch64)
#else
#error "sear has no unwinder for this CPU"
#endif

/* NULL for a CPU that has no table. */
const struct unwind_cpu *unwind_cpu_named(struct slice name);

/* Going by the sample_regs_user with which perf asks for all of a CPU's registers. NULL likewise. */
const struct unwind_cpu *unwind_cpu_of_perf_mask(uint64_t mask);
