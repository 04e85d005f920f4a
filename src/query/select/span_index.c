#include "query/select/span_index.h"

#include "query/numeric/arrays.h"

/* Detached spans past this many at once overlap in the last lane. */
enum { MAX_DETACHED_LANES = 32 };

void span_index_init(struct span_index *index, const struct profile *profile)
{
    *index = (struct span_index){profile};
    span_nesting_init(&index->nesting, profile);
    index->zone_of_kind = memory_new_array(span_kind_id, profile->span_kinds.count);
    CLEANUP(u64_map_deinit) struct u64_map firsts = {0};
    for (span_kind_id id = 1; id < profile->span_kinds.count; id++) {
        const struct span_kind *kind = &profile->span_kinds.items[id];
        index->zone_of_kind[id] = first_with_key(&firsts, pack_ids(kind->category, kind->name), id);
    }
}

void span_index_deinit(struct span_index *index)
{
    span_nesting_deinit(&index->nesting);
    memory_free(index->zone_of_kind);
    vector_for_each (lane, &index->lanes)
        memory_free(lane->items);
    vector_deinit(&index->lanes);
}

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
            vector_reverse(list);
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

const lane_vector *span_index_lanes(struct span_index *index)
{
    if (index->has_lanes)
        return &index->lanes;
    const struct profile *profile = index->profile;
    const struct span_nesting *nesting = &index->nesting;
    CLEANUP(vector_deinit) VECTOR(const struct marker *) marks = {0};
    vector_for_each (marker, &profile->markers)
        if (marker->kind == MARKER_TEXT)
            vector_push(&marks, marker);
    if (marks.count)
        qsort((void *)marks.items, marks.count, sizeof(const struct marker *), compare_marks);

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
    index->has_lanes = true;
    return &index->lanes;
}
