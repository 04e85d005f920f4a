/* Stacks for one thread's short waits. Their sum is known, but only some are seen, each with a chance in proportion to
 * its length. One that is seen therefore claims a share of the sum, as a sample of CPU time stands for a period. What
 * nobody claims keeps FRAME_SHORT_WAITS, and claims never add time. */
#pragma once

#include "record/sources/waits/row_queue.h"

struct claim {
    struct wait_draft draft; /* its row is the wait that was seen */
    int64_t owed_ns;
};

typedef VECTOR(struct claim) claim_list;

/* How much waiting a wait of this length stands for, if a look has seen it. */
int64_t look_weight(struct look_odds odds, int64_t length_ns);

/* `seen` stands for `owed_ns` of other waits. */
void claims_add(claim_list *claims, const struct wait_draft *seen, int64_t owed_ns);

/* Writes the time of `unseen`, for the claims as far as they go. */
void claims_pay(claim_list *claims, struct row_queue *queue, struct wait_draft unseen);
