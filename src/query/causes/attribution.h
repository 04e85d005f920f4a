/* A query's cost by cause, and by the line of the user's code that led to it. */
#pragma once

#include "query/causes/causes.h"
#include "query/numeric/tally.h"

/* What the rows that end at a node of the query's trie are spent on. */
struct blame {
    uint32_t site; /* the frame of the nearest own code, with a name if any has one; or 0 */
    /* For CAUSE_NONE, the template that the site called, or 0; for CAUSE_LIBRARY, the leaf; else the call that began
     * the cause, such as malloc, or 0 if that is not known. */
    function_id call;
    enum cause cause;
};

struct charge {
    struct blame blame;
    struct weight weight;
};

struct attribution {
    const struct query *query;
    struct blame *blames;          /* by node of the query's trie */
    VECTOR(struct charge) charges; /* the same, summed */
    struct weight by_cause[CAUSE_COUNT];
    int64_t call_overhead; /* the part of CAUSE_SYSCALL that is only the way into the kernel and out */
};

void attribution_init(struct attribution *attribution, const struct query *query);
void attribution_deinit(struct attribution *attribution);

/* All zeros for frame 0. */
struct code_site attribution_site(const struct attribution *attribution, uint32_t frame);

static inline function_id attribution_function(const struct attribution *attribution, uint32_t frame)
{
    return attribution->query->trie.keys[frame];
}

/* The function that has the most in a tally of frames, and its line that has. */
struct top_site {
    struct code_site site;
    int64_t value, line_value;
    size_t function_count; /* of all in the tally */
};

struct top_site attribution_top_site(const struct attribution *attribution, const struct tally *frames);

enum { CHARGED_CALLS = 3 };

struct charge_sum {
    struct weight weight;
    struct top_site top;
    struct tallied calls[CHARGED_CALLS]; /* the costliest, by function */
};

/* Of the charges that have one of `causes`, a set of CAUSE_BIT(), and where these are not 0, that call and that site's
 * function. */
struct charge_sum attribution_sum(const struct attribution *attribution, unsigned causes, function_id call,
                                  function_id function);

/* Of all the rows of a query that has no attribution yet. */
struct top_site query_top_site(const struct query *query);
