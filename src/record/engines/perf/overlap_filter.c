#include "record/engines/perf/overlap_filter.h"

#define PERIOD_NS (5 * NS_PER_SECOND)

void overlap_filter_deinit(struct overlap_filter *filter)
{
    u64_map_deinit(&filter->current);
    u64_map_deinit(&filter->previous);
}

bool overlap_filter_accepts(struct overlap_filter *filter, uint32_t tid, uint32_t cpu, size_t event, uint64_t id,
                            int64_t time_ns)
{
    if (time_ns - filter->period_start_ns > PERIOD_NS) {
        u64_map_deinit(&filter->previous);
        *filter = (struct overlap_filter){.previous = filter->current, .period_start_ns = time_ns};
    }
    uint64_t key = pack_ids(tid, cpu << 8 | (uint32_t)event);
    const struct u64_entry *chosen = u64_map_find(&filter->current, key);
    if (chosen)
        return chosen->value == id;
    chosen = u64_map_find(&filter->previous, key);
    if (chosen && chosen->value != id)
        return false;
    u64_map_insert(&filter->current, key)->value = id;
    return true;
}
