/* A tower of recursion. */
#include "query/findings/rule.h"

#define LEAST_SHARE 0.2

/* Dividing a billion things in halves takes fewer calls than this. */
enum { LEAST_CALLS = 32 };

struct tower {
    int64_t value;    /* of the stacks that hold the function at least LEAST_CALLS times */
    uint32_t calls;   /* on the stack that the walk is at */
    uint32_t deepest; /* the most of those */
    uint32_t node;    /* the widest of the calls halfway to that depth */
};

static void measure_towers(const struct query *cpu, struct tower *towers)
{
    const struct stack_trie *trie = &cpu->trie;
    const uint32_t *functions = cpu->trie.keys;
    for (uint32_t node = 1, last = 0; node < trie->count;) {
        for (; last != trie->parents[node]; last = trie->parents[last])
            towers[functions[trie->frames[last]]].calls--;
        int64_t total = stack_trie_total(trie, node).value;
        if (!total) {
            node = trie->ends[node];
            continue;
        }
        struct tower *tower = &towers[functions[trie->frames[node]]];
        if (++tower->calls == LEAST_CALLS)
            tower->value += total;
        if (tower->calls == LEAST_CALLS / 2 && (!tower->node || total > stack_trie_total(trie, tower->node).value))
            tower->node = node;
        tower->deepest = MAX(tower->deepest, tower->calls);
        last = node++;
    }
}

/* Of the functions of one cycle, the user's own is the one to name. */
static bool is_taller(const struct query *cpu, const struct tower *towers, function_id a, function_id b)
{
    bool a_is_own = query_function_kind(cpu, a) == FRAME_KIND_USER;
    if (a_is_own != (query_function_kind(cpu, b) == FRAME_KIND_USER))
        return a_is_own;
    return towers[a].value > towers[b].value;
}

void find_recursion(const struct finding_context *context)
{
    const struct query *cpu = context->cpu;
    if (!cpu)
        return;
    AUTO_FREE struct tower *towers = memory_new_array(struct tower, cpu->functions->count);
    measure_towers(cpu, towers);
    function_id found = 0;
    for (function_id id = 1; id < cpu->functions->count; id++)
        if (finding_is_large(context, towers[id].value, LEAST_SHARE) &&
            query_function_kind(cpu, id) != FRAME_KIND_SYNTHETIC && (!found || is_taller(cpu, towers, id, found)))
            found = id;
    if (!found)
        return;

    const struct tower *tower = &towers[found];
    struct code_site site = attribution_site(&context->attribution, context->attribution.blames[tower->node].site);
    struct draft draft = draft_for_share(context, FINDING_RECURSION, tower->value, site, " is in deep recursion of ");
    draft_say_site(&draft, &draft.text, site.function == found ? site : (struct code_site){found});
    if (site.function != found)
        draft_say_known_site(&draft, &draft.text, site, ", under ");
    buffer_printf(&draft.evidence, "It is on those stacks %d to %s times", LEAST_CALLS,
                  format_count(tower->deepest).text);
    draft_next_report(&draft, "--view tree --collapse-recursion", 0);
    draft_submit(&draft, "Keep results that are computed again, balance the structure, or use a loop");
}
