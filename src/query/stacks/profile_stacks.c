#include "query/stacks/profile_stacks.h"

void profile_stacks_init(struct profile_stacks *stacks, const struct profile *profile)
{
    *stacks = (struct profile_stacks){0};
    if (!frame_table_init(&stacks->frames, profile))
        return;
    const uint32_t *firsts = stacks->frames.firsts;
    uint64_t count = NO_STACK_NODE + 1;
    for (size_t id = 1; id < profile->stacks.count; id++)
        count += firsts[profile->stacks.items[id].location + 1] - firsts[profile->stacks.items[id].location];
    if (count > MAX_FRAME_COUNT)
        return;

    AUTO_FREE uint32_t *parents = memory_new_array(uint32_t, (size_t)count);
    AUTO_FREE uint32_t *frames = memory_new_array(uint32_t, (size_t)count);
    uint32_t *nodes = memory_new_array(uint32_t, profile->stacks.count), next = NO_STACK_NODE + 1;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        uint32_t node = nodes[stack.parent];
        for (uint32_t frame = firsts[stack.location], end = firsts[stack.location + 1]; frame < end; frame++) {
            parents[next] = node;
            frames[next] = frame;
            node = next++;
        }
        nodes[id] = node;
    }
    nodes[0] = NO_STACK_NODE;
    stack_trie_arrange(&stacks->trie, next, parents, frames);
    AUTO_FREE uint32_t *places = stacks->trie.places;
    for (size_t id = 0; id < profile->stacks.count; id++)
        nodes[id] = places[nodes[id]];
    stacks->trie.places = nodes;
}

void profile_stacks_deinit(struct profile_stacks *stacks)
{
    frame_table_deinit(&stacks->frames);
    stack_trie_deinit(&stacks->trie);
    memory_free(stacks->spare_weights);
}

struct weight *profile_stacks_take_weights(struct profile_stacks *stacks)
{
    struct weight *weights = stacks->spare_weights;
    stacks->spare_weights = NULL;
    return weights ? weights : memory_resize(NULL, (size_t)stacks->trie.count + 1, sizeof *weights);
}

void profile_stacks_give_weights(struct profile_stacks *stacks, struct weight *weights)
{
    if (stacks->spare_weights)
        memory_free(weights);
    else
        stacks->spare_weights = weights;
}
