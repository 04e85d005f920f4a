/* Stacks for one thread's short waits. Their sum is known, but only some are seen, each with a chance in proportion to
 * its length. One that is seen therefore gets a weight, the time of the like waits that were not, as a sample of CPU
 * time stands for a period. Weights take time out of the sum, and never add any. The rest keeps FRAME_SHORT_WAITS. */
#pragma once

#include "record/sources/waits/row_queue.h"

struct weighted_wait {
    struct pending_wait wait;
    int64_t weight_ns; /* what it has not taken yet */
};

typedef VECTOR(struct weighted_wait) weighted_waits;

/* How much waiting a wait of this length stands for, if a snapshot has seen it. */
int64_t snapshot_weight(struct snapshot_odds odds, int64_t length_ns);

/* `seen` stands for `weight_ns` of other waits. */
void short_waits_add_seen(weighted_waits *list, const struct pending_wait *seen, int64_t weight_ns);

/* Writes the time of `unseen`, under the stacks of the list as far as their weights go. */
void short_waits_write(weighted_waits *list, struct row_queue *queue, struct pending_wait unseen);
