#include "query/zones/zone_lanes.h"

#include "query/numeric/arrays.h"

enum { MIN_GUESSED_CROWD = 16 };

const struct lane *query_lanes(const struct query *query, size_t *count)
{
    const lane_vector *lanes = span_index_lanes(query_engine_spans(query->engine));
    *count = lanes->count;
    return lanes->items;
}

static inline struct lane_box box_at(const struct profile *profile, const struct lane *lane, size_t at)
{
    uint32_t item = lane->items[at];
    bool is_mark = lane->kind == LANE_MARKS;
    int64_t start_ns = is_mark ? profile->markers.items[item].time_ns : profile->spans.items[item].start_ns;
    start_ns -= profile->run.start_ns;
    return (struct lane_box){start_ns, start_ns + (is_mark ? 0 : profile->spans.items[item].duration_ns), item, 1};
}

/* The first item from `low` on that ends at `time_ns` or later. The steps double, since it is often near. */
static size_t find_item(const struct profile *profile, const struct lane *lane, size_t low, int64_t time_ns)
{
    size_t high = low;
    for (size_t step = 1; high < lane->count && box_at(profile, lane, high).end_ns < time_ns; step *= 2) {
        low = high + 1;
        high += MIN(step, lane->count - high);
    }
    return partition_point(at, low, high, box_at(profile, lane, at).end_ns < time_ns);
}

/* Whether the crowd from `at` to `next` is roughly as wide as the resolution. */
static bool is_good_crowd(const struct profile *profile, const struct lane *lane, size_t at, size_t next,
                          int64_t resolution_ns)
{
    if (next - at < MIN_GUESSED_CROWD || next > lane->count)
        return false;
    int64_t width_ns = box_at(profile, lane, next - 1).end_ns - box_at(profile, lane, at).start_ns;
    return width_ns >= resolution_ns / 2 && width_ns - resolution_ns <= resolution_ns / 2;
}

/* A search among millions misses the cache at every step, so a crowd is first guessed to be like the one before. */
void lane_draw(const struct profile *profile, const struct lane *lane, int64_t from_ns, int64_t to_ns,
               int64_t resolution_ns, lane_boxes *boxes)
{
    boxes->count = 0;
    for (size_t at = find_item(profile, lane, 0, from_ns), next; at < lane->count; at = next) {
        struct lane_box box = box_at(profile, lane, at);
        if (box.start_ns >= to_ns)
            break;
        next = at + (boxes->count ? vector_last(boxes)->count : 0);
        if (!is_good_crowd(profile, lane, at, next, resolution_ns))
            next = find_item(profile, lane, at + 1, saturating_add(box.start_ns, resolution_ns));
        box.end_ns = box_at(profile, lane, next - 1).end_ns;
        box.count = (uint32_t)(next - at);
        vector_push(boxes, box);
    }
}

const struct span *query_find_span(const struct query *query, thread_id thread, int64_t start_ns, int64_t duration_ns)
{
    size_t count;
    const struct lane *lanes = query_lanes(query, &count);
    int64_t end_ns = saturating_add(start_ns, duration_ns);
    for (size_t i = 0; i < count; i++) {
        if (lanes[i].thread != thread || lanes[i].kind == LANE_MARKS)
            continue;
        for (size_t at = find_item(query->profile, &lanes[i], 0, end_ns); at < lanes[i].count; at++) {
            struct lane_box box = box_at(query->profile, &lanes[i], at);
            if (box.end_ns != end_ns)
                break;
            if (box.start_ns == start_ns)
                return &query->profile->spans.items[box.item];
        }
    }
    return NULL;
}
