/* Runs machine code in the abstract, along every branch, to learn the shape of its frame.
 *
 * Only the registers that unwinding needs are tracked, each as an offset from the value that one of them had where the
 * search began. At a return the stack pointer is the frame address, so its offset there is the rule at the outset; and
 * a return address or frame pointer that was loaded on the way tells its slot. Whatever else an instruction does to a
 * tracked register makes it unknown, and the path is then of no use unless the register is restored from another.
 *
 * A frame has one shape at an instruction, however it is reached. So no condition is evaluated, a branch's target is
 * entered only once, and the first path that reaches a return decides. Each CPU's follow.c decodes and applies the
 * instructions, and drives the search. */
#pragma once

#include "unwind/code.h"
#include "unwind/rule.h"

enum origin { ORIGIN_UNKNOWN, ORIGIN_SP, ORIGIN_FP, ORIGIN_LINK };

/* A register at the outset plus `offset`; or, if `is_loaded`, the word that lay at that address then. */
struct tracked_value {
    int32_t offset;
    uint8_t origin; /* enum origin */
    bool is_loaded;
};

#define UNKNOWN_VALUE ((struct tracked_value){0})

static inline bool tracked_value_is(struct tracked_value value, enum origin origin)
{
    return value.origin == origin && !value.is_loaded;
}

struct tracked_value tracked_value_plus(struct tracked_value value, int64_t offset);

struct stored_value {
    struct tracked_value address, value;
};

struct stack_state {
    struct tracked_value sp, fp, link;
    struct stored_value stored_fp, stored_link; /* so that a prologue and its epilogue cancel out */
};

#define STACK_STATE_AT_OUTSET ((struct stack_state){{0, ORIGIN_SP}, {0, ORIGIN_FP}, {0, ORIGIN_LINK}})

struct tracked_value stack_state_load(const struct stack_state *state, struct tracked_value address);

/* For a state whose outset is a function's start: adds to `rule` where the register `number` of the caller was stored.
 * False if it was not stored in the frame. `cfa` is the frame address, from the stack pointer at the outset. */
bool stack_state_add_stored(struct cfi_rule *rule, unsigned number, enum origin origin,
                            const struct stored_value *stored, int32_t cfa);

struct code_path {
    uint64_t address;
    struct stack_state state;
    unsigned calls;     /* crossed so far, on a CPU that counts them */
    int32_t sp_at_call; /* the highest offset at any of them */
};

enum { MAX_PENDING_PATHS = 64, VISITED_SLOTS = 1024 };

/* The first member of a CPU's own type, which holds the instruction that `decode` reads at the path's address. */
struct path_search {
    struct code_reader *reader;
    bool (*decode)(struct path_search *search);
    unsigned budget;            /* of instructions */
    bool has_word_instructions; /* 4 bytes each; to be set after the start */
    struct code_path path;
    struct code_path pending[MAX_PENDING_PATHS];
    size_t pending_count;
    uint32_t visited[VISITED_SLOTS]; /* branch targets; after a collision one is entered again */
};

/* These three are true if the path is then at an instruction. The second moves on to the next one, and the third gives
 * the path up. Where a path cannot go on, both take the newest that is pending. */
bool path_search_start(struct path_search *search, struct code_reader *reader, bool decode(struct path_search *),
                       uint64_t address, unsigned budget);
bool path_search_advance(struct path_search *search, size_t length);
bool path_search_backtrack(struct path_search *search);

/* Leaves a copy of the path pending at `address`. False if that has been visited, or there is no room. */
bool path_search_branch(struct path_search *search, uint64_t address);

/* The same, but the copy waits for all the others. */
void path_search_branch_last(struct path_search *search, uint64_t address);
