/* A sum for each distinct stack of names. */
#pragma once

#include "base/decimal.h"
#include "render/text/folded.h"
#include "tools/stacks/name_tree.h"

struct stack_counts {
    struct name_tree tree;
    VECTOR(struct stack_sum {
        int64_t value;
        bool is_counted; /* a stack ends here, even if its sum is 0 */
    }) sums;             /* by node; it may lack the last ones */
    unsigned scale;      /* decimals */
};

void stack_counts_init(struct stack_counts *counts);
void stack_counts_deinit(struct stack_counts *counts);

/* Adds to the stack that ends in the tree's `node`. Fails if the sum would pass 63 bits. */
struct error *stack_counts_add(struct stack_counts *counts, uint32_t node, struct decimal value) MUST_CHECK;

/* Adds the stacks of `from` whose first name is `root`, without that name. Each has another. */
struct error *stack_counts_merge_below(struct stack_counts *into, const struct stack_counts *from, string_id root)
    MUST_CHECK;

/* Hands "NAME;NAME SUM" lines to `write` in pieces, sorted bytewise by stack. */
struct error *stack_counts_write(const struct stack_counts *counts, folded_sink *write, void *context) MUST_CHECK;
