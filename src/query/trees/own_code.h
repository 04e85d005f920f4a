/* Cost charged to the innermost frame of the user's own code, with the library calls that it went into. */
#pragma once

#include "query/select/query.h"

enum { OWN_COST_CALLEES = 3 };

struct own_cost {
    function_id function; /* 0 for the stacks that have none of the user's code */
    int64_t value;
    int64_t in_library; /* the part of `value` that is not its own instructions */
    string_id file;     /* of the costliest line */
    uint32_t line;

    /* The costliest first, with templates merged. For function 0, they are the stacks' leaves. */
    struct own_callee {
        function_id function;
        int64_t value;
    } callees[OWN_COST_CALLEES];
    size_t callee_count;
};

typedef VECTOR(struct own_cost) own_cost_table;

/* Replaces the table's content with the `limit` costliest. Callees are costly to rank, so only the first
 * `with_callees` rows and function 0 get theirs. */
void query_own_costs(const struct query *query, size_t limit, size_t with_callees, own_cost_table *table);

/* The nearest function of the user's that has a name, above most of this one's cost; or 0. */
function_id query_named_caller(const struct query *query, function_id function);
