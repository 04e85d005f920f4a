/* Every stack of a profile as one trie, with inlined calls as frames. All other tries are made from it. */
#pragma once

#include "query/stacks/frame_table.h"
#include "query/stacks/stack_trie.h"

/* The node of the rows that have no frame, here and in a pruned copy. */
enum { NO_STACK_NODE = 1 };

struct profile_stacks {
    struct frame_table frames;
    struct stack_trie trie;       /* without weights or keys, and with `places` by stack_id */
    struct weight *spare_weights; /* kept for reuse: fresh pages cost more than the work done in them */
};

/* The trie is empty if the frames or the nodes would pass MAX_FRAME_COUNT. */
void profile_stacks_init(struct profile_stacks *stacks, const struct profile *profile);
void profile_stacks_deinit(struct profile_stacks *stacks);

/* Room for a weight for each node, and one more. It is not cleared. */
struct weight *profile_stacks_take_weights(struct profile_stacks *stacks);
void profile_stacks_give_weights(struct profile_stacks *stacks, struct weight *weights);
