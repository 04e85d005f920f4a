#include "query/causes/attribution.h"

#include "query/numeric/arrays.h"

enum { NODES_AHEAD = 32 };

/* What the walk needs to know of a function. */
struct role {
    uint8_t cause;
    bool is_own, is_named, is_placed; /* placed: known to be in the user's binary */
    bool is_entry;                    /* the kernel's way in to every system call */
    module_id module;
};

static struct role *find_roles(const struct query *query)
{
    struct role *roles = memory_new_array(struct role, query->functions->count);
    for (function_id id = 0; id < query->functions->count; id++) {
        const struct function *function = &query->profile->functions.items[id];
        enum cause cause = cause_of_function(query, id);
        bool is_own = !cause && query_function_is_own(query, id);
        roles[id] = (struct role){
            .cause = (uint8_t)cause,
            .is_own = is_own,
            .is_named = !(function->flags & FUNCTION_UNNAMED),
            .is_placed = is_own && function->module,
            .is_entry = cause == CAUSE_SYSCALL &&
                        name_is_among(plain_call_name(query, id), "entry_* do_syscall_64 system_call* el0_* syscall"),
            .module = function->module,
        };
    }
    return roles;
}

/* The outer cause holds: mmap within malloc is allocation. But the kernel's own work is told apart wherever it is. */
static bool takes_over(enum cause inner, enum cause outer)
{
    if (inner == CAUSE_KERNEL_COPY)
        return outer == CAUSE_SYSCALL;
    if (inner == CAUSE_PAGE_FAULT)
        return outer != inner && outer != CAUSE_MPI;
    return inner && (outer <= CAUSE_LIBRARY || (inner == CAUSE_INTERRUPT && outer != inner));
}

/* Runtimes call back into the user's code, and a signal's handler may run within a system call. */
static bool ends_cause(struct role role, enum cause cause)
{
    if (cause == CAUSE_OPENMP)
        return role.is_own && (role.is_placed || role.is_named);
    return role.is_placed && (cause == CAUSE_SYSCALL || cause == CAUSE_MPI);
}

static struct blame descend(const struct role *roles, const uint32_t *functions, struct blame above, uint32_t frame)
{
    function_id function = functions[frame];
    struct role role = roles[function], site = roles[functions[above.site]];
    if (above.cause == CAUSE_LOCKING && (role.cause == CAUSE_CONTENTION || role.cause == CAUSE_SYSCALL))
        return (struct blame){above.site, above.call, CAUSE_CONTENTION};
    if (takes_over(role.cause, above.cause)) {
        bool keeps_call = role.cause == CAUSE_KERNEL_COPY || role.cause == CAUSE_PAGE_FAULT;
        return (struct blame){above.site, keeps_call ? above.call : role.is_entry ? 0 : function, role.cause};
    }
    if (above.cause > CAUSE_LIBRARY && !ends_cause(role, above.cause)) {
        if (!above.call && above.cause == CAUSE_SYSCALL && role.cause == CAUSE_SYSCALL && !role.is_entry)
            above.call = function;
        return above;
    }
    if (role.is_own && (role.is_named || !above.site || !site.is_named))
        return (struct blame){frame, 0, CAUSE_NONE};
    if (!role.is_own && above.site && above.cause == CAUSE_NONE && role.module == site.module)
        return (struct blame){above.site, above.call ? above.call : function, CAUSE_NONE};
    return (struct blame){above.site, function, CAUSE_LIBRARY};
}

static uint64_t key_of(struct blame blame)
{
    /* An engine has fewer than 2^28 frames. */
    return pack_ids(blame.site | (uint32_t)blame.cause << 28, blame.call);
}

void attribution_init(struct attribution *attribution, const struct query *query)
{
    const struct stack_trie *trie = &query->trie;
    struct blame *blames = memory_new_array(struct blame, trie->count);
    *attribution = (struct attribution){query, blames};
    AUTO_FREE struct role *roles = find_roles(query);
    CLEANUP(u64_map_deinit) struct u64_map places = {0};
    /* Most stacks end in the user's own code, and those need no hashing. */
    AUTO_FREE struct weight *own = memory_new_array(struct weight, query->frames->count);
    for (uint32_t node = 1; node < trie->count; node++)
        blames[node] = descend(roles, query->trie.keys, blames[trie->parents[node]], trie->frames[node]);
    for (uint32_t node = 1; node < trie->count; node++) {
        struct blame ahead = blames[MIN(node + NODES_AHEAD, trie->count - 1)];
        if (ahead.cause || ahead.call)
            u64_map_prefetch(&places, key_of(ahead));
        struct weight self = stack_trie_self(trie, node);
        if (weight_is_zero(self))
            continue;
        if (blames[node].cause == CAUSE_SYSCALL && roles[stack_trie_function(trie, node)].cause)
            attribution->call_overhead += self.value;
        if (!blames[node].cause && !blames[node].call)
            weight_add(&own[blames[node].site], self);
        else
            weight_add(&vector_intern(&attribution->charges, &places, key_of(blames[node]), {blames[node]})->weight,
                       self);
    }
    for (uint32_t frame = 0; frame < query->frames->count; frame++)
        if (!weight_is_zero(own[frame]))
            vector_push(&attribution->charges, (struct charge){{frame}, own[frame]});
    vector_for_each (charge, &attribution->charges)
        weight_add(&attribution->by_cause[charge->blame.cause], charge->weight);
}

void attribution_deinit(struct attribution *attribution)
{
    memory_free(attribution->blames);
    vector_deinit(&attribution->charges);
}

struct code_site attribution_site(const struct attribution *attribution, uint32_t frame)
{
    if (!frame)
        return (struct code_site){0};
    const struct symbol *symbol = frame_symbol(attribution->query->frames, frame);
    return (struct code_site){attribution_function(attribution, frame), symbol->file, symbol->line};
}

struct top_site attribution_top_site(const struct attribution *attribution, const struct tally *frames)
{
    CLEANUP(tally_deinit) struct tally functions = {0};
    CLEANUP(tally_deinit) struct tally lines = {0};
    u64_map_for_each (frame, &frames->sums)
        if (frame->key)
            tally_add(&functions, attribution_function(attribution, (uint32_t)frame->key), (int64_t)frame->value);
    struct tallied function = tally_largest(&functions);
    u64_map_for_each (frame, &frames->sums) {
        struct code_site site = attribution_site(attribution, (uint32_t)frame->key);
        if (site.function == function.key && site.line)
            tally_add(&lines, pack_ids(site.file, site.line), (int64_t)frame->value);
    }
    struct tallied line = tally_largest(&lines);
    struct code_site site = {(function_id)function.key, (string_id)(line.key >> 32), (uint32_t)line.key};
    return (struct top_site){site, function.value, line.value, functions.sums.count};
}

struct charge_sum attribution_sum(const struct attribution *attribution, unsigned causes, function_id call,
                                  function_id function)
{
    struct charge_sum sum = {0};
    CLEANUP(tally_deinit) struct tally frames = {0};
    CLEANUP(tally_deinit) struct tally calls = {0};
    vector_for_each (charge, &attribution->charges) {
        struct blame blame = charge->blame;
        if (!(causes & CAUSE_BIT(blame.cause)) || (call && blame.call != call) ||
            (function && attribution_function(attribution, blame.site) != function))
            continue;
        weight_add(&sum.weight, charge->weight);
        tally_add(&frames, blame.site, charge->weight.value);
        if (blame.call)
            tally_add(&calls, blame.call, charge->weight.value);
    }
    sum.top = attribution_top_site(attribution, &frames);
    tally_top(&calls, sum.calls, CHARGED_CALLS);
    return sum;
}

struct top_site query_top_site(const struct query *query)
{
    CLEANUP(attribution_deinit) struct attribution attribution;
    attribution_init(&attribution, query);
    return attribution_sum(&attribution, ~0U, 0, 0).top;
}
