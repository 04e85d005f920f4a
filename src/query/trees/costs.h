/* Flat tables of cost: by function, source line, address and module. Each entry counts once for each stack that has it,
 * however often it recurs. The tables ignore --collapse-recursion and --invert. */
#pragma once

#include "query/select/pattern.h"

/* Fields that do not apply to a table are 0. */
struct cost {
    int64_t self, total;
    uint64_t self_samples, total_samples;
    uint64_t address;
    function_id function;
    module_id module;
    string_id file;
    uint32_t line; /* 0 if unknown */
    bool inlined;  /* in every call */
};

/* Each function below replaces the table's content. Free it with vector_deinit(). */
typedef VECTOR(struct cost) cost_table;

/* In no set order. `self` sums to the query's total. `file` and `line` tell where the function is defined. */
void query_function_costs(const struct query *query, cost_table *table);

/* By function, file and line, and in that order; of the functions in `only`, or of all if that is NULL. A function's
 * lines share out its `self`; time in a callee, inlined or not, is in the `total` of the call's line. */
void query_line_costs(const struct query *query, const struct function_set *only, cost_table *table);

/* By module and address, and in that order, wherever one of `functions` runs, inlined or not. `self` is the cost of
 * the instruction, even if it belongs to a function inlined further in. `function` owns the machine code; `file` and
 * `line` are within `functions`. A caller's address is the last byte of its call. */
void query_address_costs(const struct query *query, const struct function_set *functions, cost_table *table);

/* By the module's name, in no set order. */
void query_module_costs(const struct query *query, cost_table *table);

/* The cost of the stacks that hold any of `functions`, and as `self` of those that end in one: a search's share. */
struct cost query_set_cost(const struct query *query, const struct function_set *functions);

enum cost_order { COST_BY_SELF, COST_BY_TOTAL, COST_BY_SAMPLES, COST_BY_NAME, COST_BY_MODULE };

/* Largest first, or from A to Z. Ties are broken by name, so the order does not depend on ids. */
void cost_table_sort(cost_table *table, const struct query *query, enum cost_order order);
