#include "query/timeline/counters.h"

#include <math.h>

#include "query/numeric/arrays.h"
#include "query/numeric/saturating.h"

enum { BLOCK_POINTS = 128 };

static const struct value_range no_range = {INFINITY, -INFINITY};

static inline void widen(struct value_range *range, struct value_range more)
{
    range->least = MIN(range->least, more.least);
    range->most = MAX(range->most, more.most);
}

static int compare_points(const void *left, const void *right)
{
    return COMPARE(((const struct counter_point *)left)->time_ns, ((const struct counter_point *)right)->time_ns);
}

static void prepare(struct counter *counter)
{
    vector_sort_if_needed(&counter->points, compare_points);
    const struct counter_point *points = counter->points.items;
    size_t count = counter->points.count;
    counter->range = no_range;
    counter->blocks = memory_new_array(struct value_range, count / BLOCK_POINTS + 1);
    for (size_t at = 0; at < count; at++) {
        struct value_range point = {points[at].value, points[at].value};
        if (at % BLOCK_POINTS == 0)
            counter->blocks[at / BLOCK_POINTS] = point;
        widen(&counter->blocks[at / BLOCK_POINTS], point);
        widen(&counter->range, point);
    }
}

void counter_list_init(counter_list *counters, const struct profile *profile)
{
    *counters = (counter_list){0};
    CLEANUP(u64_map_deinit) struct u64_map places = {0};
    vector_for_each (value, &profile->counter_values) {
        if (!isfinite(value->value))
            continue;
        uint32_t pid = profile->threads.items[value->thread].pid;
        struct counter *counter = vector_intern(counters, &places, pack_ids(pid, value->name), {value->name, pid});
        vector_push(&counter->points, (struct counter_point){value->time_ns - profile->run.start_ns, value->value});
    }
    vector_for_each (counter, counters)
        prepare(counter);
}

void counter_list_deinit(counter_list *counters)
{
    vector_for_each (counter, counters) {
        vector_deinit(&counter->points);
        memory_free(counter->blocks);
    }
    vector_deinit(counters);
}

/* The first point from `low` on that is at `time_ns` or later. */
static size_t find_point(const struct counter *counter, size_t low, int64_t time_ns)
{
    return partition_point(at, low, counter->points.count, counter->points.items[at].time_ns < time_ns);
}

static struct value_range range_between(const struct counter *counter, size_t at, size_t end)
{
    struct value_range range = no_range;
    while (at < end) {
        double value = counter->points.items[at].value;
        bool is_whole_block = at % BLOCK_POINTS == 0 && end - at >= BLOCK_POINTS;
        widen(&range, is_whole_block ? counter->blocks[at / BLOCK_POINTS] : (struct value_range){value, value});
        at += is_whole_block ? BLOCK_POINTS : 1;
    }
    return range;
}

void counter_draw(const struct counter *counter, int64_t from_ns, int64_t to_ns, int64_t resolution_ns,
                  counter_steps *steps)
{
    const struct counter_point *points = counter->points.items;
    size_t first = find_point(counter, 0, from_ns);
    steps->count = 0;
    for (size_t at = first ? first - 1 : 0, end; at < counter->points.count && points[at].time_ns < to_ns; at = end) {
        end = find_point(counter, at + 1, saturating_add(points[at].time_ns, resolution_ns));
        vector_push(steps,
                    (struct counter_step){points[at].time_ns, points[end - 1].value, range_between(counter, at, end)});
    }
}
