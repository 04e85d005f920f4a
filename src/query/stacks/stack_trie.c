#include "query/stacks/stack_trie.h"

#include "base/memory.h"

void stack_trie_deinit(struct stack_trie *trie)
{
    memory_free(trie->parents);
    memory_free(trie->frames);
    memory_free(trie->ends);
    memory_free(trie->before);
    memory_free(trie->folds);
    memory_free(trie->places);
    *trie = (struct stack_trie){0};
}

void stack_trie_sum_weights(const struct stack_trie *trie)
{
    struct weight sum = {0}, *before = trie->before;
    for (uint32_t node = 0, count = trie->count; node < count; node++) {
        struct weight own = before[node];
        before[node] = sum;
        weight_add(&sum, own);
    }
    before[trie->count] = sum;
}

void stack_trie_arrange(struct stack_trie *trie, uint32_t count, const uint32_t *parents, const uint32_t *frames)
{
    *trie = (struct stack_trie){
        .count = count,
        .parents = memory_new_array(uint32_t, count),
        .frames = memory_new_array(uint32_t, count),
        .ends = memory_new_array(uint32_t, count),
    };
    /* Going backwards, each place is first found as a distance from the end of the parent's subtree. */
    AUTO_FREE uint32_t *descendants = memory_new_array(uint32_t, count);
    uint32_t *places = trie->places = memory_new_array(uint32_t, count);
    for (uint32_t node = count; node-- > 1;)
        places[node] = descendants[parents[node]] += descendants[node] + 1;
    trie->ends[0] = count;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t parent = places[parents[node]], place = parent + descendants[parents[node]] + 1 - places[node];
        places[node] = place;
        trie->parents[place] = parent;
        trie->frames[place] = frames[node];
        trie->ends[place] = place + descendants[node] + 1;
    }
}
