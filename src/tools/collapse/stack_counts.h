/* A sum for each distinct stack of names. A stack costs four bytes a frame, however long its names are. */
#pragma once

#include "base/decimal.h"
#include "base/error.h"
#include "base/string_table.h"

struct stack_counts {
    struct string_table names;
    struct string_table stacks; /* each is an array of name ids, root first */
    VECTOR(int64_t) sums;       /* by stack */
    unsigned scale;             /* decimals */
};

void stack_counts_init(struct stack_counts *counts);
void stack_counts_deinit(struct stack_counts *counts);

/* Appends to `stack` the id of each part of "NAME" or "NAME;NAME...". */
void stack_counts_push_names(struct stack_counts *counts, struct slice names, u32_vector *stack);

/* Fails if the sum would pass 63 bits. */
struct error *stack_counts_add(struct stack_counts *counts, const u32_vector *stack, struct decimal value) MUST_CHECK;

/* Adds the stacks of `from` whose first name is `root`, without that name. Each has another. */
struct error *stack_counts_merge_below(struct stack_counts *into, const struct stack_counts *from, string_id root)
    MUST_CHECK;

/* Hands "NAME;NAME SUM" lines to `write` in pieces, sorted bytewise by stack. */
struct error *stack_counts_write(const struct stack_counts *counts,
                                 struct error *(*write)(void *context, struct slice text), void *context) MUST_CHECK;
