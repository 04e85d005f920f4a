/* The stacks that a lane has walked lately, each with the words that decided it: see unwind/dependencies.h. */
#pragma once

#include "runtime/heap/stacks.h"
#include "unwind/dependencies.h"

enum { MEMO_SET_BITS = 10, MEMO_WAYS = 8, MEMO_MAX_WORDS = 512 };

struct memo_entry {
    struct heap_caller caller;
    uint32_t id;
    uint16_t count;
    bool needs_frame_pointer;
    struct stack_word words[];
};

/* All zeros is empty. Each set is in order of last use. */
struct stack_memo {
    struct memo_entry *sets[1 << MEMO_SET_BITS][MEMO_WAYS];
};

void stack_memo_clear(struct stack_memo *memo);

/* Any thread may find it later: each word is read only once those before it have shown that its frame exists. */
void stack_memo_add(struct stack_memo *memo, const struct heap_caller *caller,
                    const struct walk_dependencies *dependencies, uint32_t id);

bool stack_memo_find(struct stack_memo *memo, const struct heap_caller *caller, uint32_t *id);
