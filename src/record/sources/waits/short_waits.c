#include "record/sources/waits/short_waits.h"

/* Chance gives now too many claims and now too few, so they are kept for a while. */
enum { MAX_CLAIMS = 64 };
#define CLAIM_LIFE_NS NS_PER_SECOND

/* Its length over its chance of being seen. One that was barely longer than the look must not outweigh all others. */
int64_t look_weight(struct look_odds odds, int64_t length_ns)
{
    const double least_visible_share = 0.25;
    double visible_share = 1 - (double)odds.duration_ns / (double)MAX(length_ns, 1);
    return (int64_t)((double)odds.interval_ns / MAX(visible_share, least_visible_share));
}

void claims_add(claim_list *claims, const struct wait_draft *seen, int64_t owed_ns)
{
    if (owed_ns <= 0 || seen->row.value <= 0)
        return;
    vector_remove(claims, 0, claims->count == MAX_CLAIMS);
    vector_push(claims, (struct claim){*seen, owed_ns});
}

void claims_pay(claim_list *claims, struct row_queue *queue, struct wait_draft unseen)
{
    struct row *rest = &unseen.row;
    size_t done = 0;
    for (; done < claims->count && rest->value > 0; done++) {
        struct claim *claim = &claims->items[done];
        if (rest->time_ns - claim->draft.row.time_ns > CLAIM_LIFE_NS)
            continue;

        /* It stands for as many waits like itself as fit. */
        struct wait_draft part = claim->draft;
        int64_t paid_ns = MIN(claim->owed_ns, rest->value), each_ns = part.row.value;
        part.row = (struct row){rest->time_ns, rest->thread, .value = paid_ns,
                                .samples = (uint64_t)((paid_ns + each_ns / 2) / each_ns)};
        row_queue_add(queue, &part);
        rest->time_ns += paid_ns;
        rest->value -= paid_ns;
        rest->samples -= MIN(rest->samples, part.row.samples);
        claim->owed_ns -= paid_ns;
        if (claim->owed_ns)
            break;
    }
    vector_remove(claims, 0, done);
    row_queue_add(queue, &unseen);
}
