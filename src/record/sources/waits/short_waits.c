#include "record/sources/waits/short_waits.h"

/* Chance gives now too much weight and now too little, so what is left is kept for a while. */
enum { MAX_WEIGHTED = 64 };
#define WEIGHT_LIFE_NS NS_PER_SECOND

/* Its length over its chance of being seen. One that was barely longer than the snapshot must not outweigh the rest. */
int64_t snapshot_weight(struct snapshot_odds odds, int64_t length_ns)
{
    const double least_visible_share = 0.25;
    double visible_share = 1 - (double)odds.duration_ns / (double)MAX(length_ns, 1);
    return (int64_t)((double)odds.interval_ns / MAX(visible_share, least_visible_share));
}

void short_waits_add_seen(weighted_waits *list, const struct pending_wait *seen, int64_t weight_ns)
{
    if (weight_ns <= 0 || seen->row.value <= 0)
        return;
    vector_remove(list, 0, list->count == MAX_WEIGHTED);
    vector_push(list, (struct weighted_wait){*seen, weight_ns});
}

void short_waits_write(weighted_waits *list, struct row_queue *queue, struct pending_wait unseen)
{
    struct row *rest = &unseen.row;
    size_t done = 0;
    for (; done < list->count && rest->value > 0; done++) {
        struct weighted_wait *seen = &list->items[done];
        if (rest->time_ns - seen->wait.row.time_ns > WEIGHT_LIFE_NS)
            continue;

        /* It stands for as many waits like itself as fit. */
        struct pending_wait part = seen->wait;
        int64_t part_ns = MIN(seen->weight_ns, rest->value), each_ns = part.row.value;
        part.row = (struct row){rest->time_ns, rest->thread, .value = part_ns,
                                .samples = (uint64_t)((part_ns + each_ns / 2) / each_ns)};
        row_queue_add(queue, &part);
        rest->time_ns += part_ns;
        rest->value -= part_ns;
        rest->samples -= MIN(rest->samples, part.row.samples);
        seen->weight_ns -= part_ns;
        if (seen->weight_ns)
            break;
    }
    vector_remove(list, 0, done);
    row_queue_add(queue, &unseen);
}
