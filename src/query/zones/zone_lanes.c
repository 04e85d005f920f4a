#include "query/zones/zone_lanes.h"

#include "query/select/query_state.h"

/* Detached spans past this many at once overlap in the last lane. */
enum { MAX_DETACHED_LANES = 32 };

enum { MIN_GUESSED_CROWD = 16 };

typedef VECTOR(struct lane) lane_vector;

struct lane_index {
    lane_vector lanes;
};

struct lane_builder {
    const struct profile *profile;
    VECTOR(u32_vector) of_kind[LANE_KIND_COUNT];
    int64_t detached_starts_ns[MAX_DETACHED_LANES]; /* of each lane's earliest span so far */
};

static inline void add_item(struct lane_builder *builder, enum lane_kind kind, size_t lane, uint32_t item)
{
    if (UNLIKELY(lane >= builder->of_kind[kind].count))
        vector_resize(&builder->of_kind[kind], lane + 1);
    vector_push(&builder->of_kind[kind].items[lane], item);
}

static void add_detached(struct lane_builder *builder, uint32_t index)
{
    const struct span *span = &builder->profile->spans.items[index];
    if (span_kind_is_frame(builder->profile, span->kind)) {
        add_item(builder, LANE_FRAMES, 0, index);
        return;
    }
    size_t lane = 0, count = MIN(builder->of_kind[LANE_DETACHED].count, MAX_DETACHED_LANES - 1);
    while (lane < count && builder->detached_starts_ns[lane] < span_end_ns(span))
        lane++;
    builder->detached_starts_ns[lane] = span->start_ns;
    add_item(builder, LANE_DETACHED, lane, index);
}

/* Items were added from the latest back. */
static void take_lanes(struct lane_builder *builder, thread_id thread, lane_vector *lanes)
{
    for (enum lane_kind kind = 0; kind < LANE_KIND_COUNT; kind++) {
        vector_for_each (list, &builder->of_kind[kind]) {
            for (size_t low = 0, high = list->count - 1; low < high; low++, high--) {
                uint32_t swapped = list->items[low];
                list->items[low] = list->items[high];
                list->items[high] = swapped;
            }
            uint32_t *items = memory_resize(list->items, list->count, sizeof *items);
            vector_push(lanes, (struct lane){thread, kind, items, list->count});
        }
        vector_deinit(&builder->of_kind[kind]);
    }
}

static int compare_marks(const void *left, const void *right)
{
    const struct marker *a = *(const struct marker *const *)left, *b = *(const struct marker *const *)right;
    return COMPARE(a->thread, b->thread) ?: COMPARE(b->time_ns, a->time_ns) ?: COMPARE(b, a);
}

static struct lane_index *lane_index_create(const struct profile *profile, const struct span_nesting *nesting)
{
    CLEANUP(vector_deinit) VECTOR(const struct marker *) marks = {0};
    vector_for_each (marker, &profile->markers)
        if (marker->kind == MARKER_TEXT)
            vector_push(&marks, marker);
    if (marks.count)
        qsort((void *)marks.items, marks.count, sizeof(const struct marker *), compare_marks);

    struct lane_index *index = memory_new(struct lane_index);
    struct lane_builder builder = {profile};
    size_t mark = 0;
    for (thread_id thread = 0; thread < profile->threads.count; thread++) {
        for (; mark < marks.count && marks.items[mark]->thread == thread; mark++)
            add_item(&builder, LANE_MARKS, 0, (uint32_t)(marks.items[mark] - profile->markers.items));
        for (size_t at = nesting->thread_starts[thread]; at < nesting->thread_starts[thread + 1]; at++) {
            if (nesting->depths[at] == SPAN_DETACHED)
                add_detached(&builder, nesting->order[at]);
            else
                add_item(&builder, LANE_NESTED, nesting->depths[at], nesting->order[at]);
        }
        take_lanes(&builder, thread, &index->lanes);
    }
    return index;
}

void lane_index_destroy(struct lane_index *index)
{
    if (!index)
        return;
    vector_for_each (lane, &index->lanes)
        memory_free(lane->items);
    vector_deinit(&index->lanes);
    memory_free(index);
}

const struct lane *query_lanes(const struct query *query, size_t *count)
{
    struct zone_index *zones = query_zone_index(query);
    if (!zones->lanes)
        zones->lanes = lane_index_create(query->profile, &zones->nesting);
    *count = zones->lanes->lanes.count;
    return zones->lanes->lanes.items;
}

bool query_keeps_thread(const struct query *query, thread_id thread)
{
    return !query->state->filter.threads || query->state->filter.threads[thread];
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
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (box_at(profile, lane, middle).end_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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
