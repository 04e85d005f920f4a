#include "profile/zone.h"

thread_id span_ending_thread(const struct profile *profile, const struct span *span)
{
    const struct label *label = profile_find_label(profile, span->labels, LABEL_ENDED_ON);
    return label && label->kind == LABEL_THREAD ? (thread_id)label->value : span->thread;
}

static inline bool goes_before(const struct span *a, const struct span *b)
{
    return span_end_ns(a) != span_end_ns(b) ? span_end_ns(a) > span_end_ns(b) : a->start_ns < b->start_ns;
}

/* A stable merge sort that moves only what is out of place. A recording writes spans as they end, so little is. */
static void merge(const struct span *spans, uint32_t *items, size_t middle, size_t count, u32_vector *scratch)
{
    size_t first = middle;
    while (first && goes_before(&spans[items[middle]], &spans[items[first - 1]]))
        first--;
    if (first == middle)
        return;
    size_t moved = middle - first;
    vector_reserve(scratch, moved);
    const uint32_t *left = memcpy(scratch->items, items + first, moved * sizeof *items);
    for (size_t out = first, l = 0, r = middle; l < moved; out++)
        items[out] = r < count && goes_before(&spans[items[r]], &spans[left[l]]) ? items[r++] : left[l++];
}

static void sort_spans(const struct span *spans, uint32_t *items, size_t count)
{
    CLEANUP(vector_deinit) u32_vector scratch = {0};
    for (size_t end = 2; end <= count; end += 2)
        for (size_t size = 2; end % size == 0; size *= 2)
            merge(spans, items + end - size, size / 2, size, &scratch);
    /* What remains is a sorted run for each bit of `count`. */
    for (size_t sorted = 0, size = 1; sorted < count; size *= 2) {
        if (sorted && (count & size))
            merge(spans, items + count - sorted - size, size, size + sorted, &scratch);
        sorted += count & size;
    }
}

static void group_by_thread(struct span_nesting *nesting, const struct profile *profile)
{
    size_t *places = nesting->thread_starts = memory_new_array(size_t, profile->threads.count + 1);
    vector_for_each (span, &profile->spans)
        places[span->thread]++;
    for (size_t thread = 0; thread < profile->threads.count; thread++)
        places[thread + 1] += places[thread];
    nesting->order = memory_new_array(uint32_t, profile->spans.count);
    for (size_t index = 0; index < profile->spans.count; index++)
        nesting->order[--places[profile->spans.items[index].thread]] = (uint32_t)index;
}

static void find_depths(struct span_nesting *nesting, const struct profile *profile, thread_id thread,
                        const bool *ended_elsewhere)
{
    CLEANUP(vector_deinit) VECTOR(int64_t) starts = {0}; /* of the spans around this one */
    for (size_t at = nesting->thread_starts[thread]; at < nesting->thread_starts[thread + 1]; at++) {
        const struct span *span = &profile->spans.items[nesting->order[at]];
        nesting->depths[at] = SPAN_DETACHED;
        if (nesting->frame_kinds[span->kind] || ended_elsewhere[span->labels])
            continue;
        while (starts.count && *vector_last(&starts) >= span_end_ns(span) && *vector_last(&starts) > span->start_ns)
            starts.count--;
        if (starts.count == SPAN_DETACHED || (starts.count && span->start_ns < *vector_last(&starts)))
            continue;
        nesting->depths[at] = (uint16_t)starts.count;
        vector_push(&starts, span->start_ns);
    }
}

void span_nesting_init(struct span_nesting *nesting, const struct profile *profile)
{
    nesting->frame_kinds = memory_new_array(bool, profile->span_kinds.count);
    for (span_kind_id kind = 0; kind < profile->span_kinds.count; kind++)
        nesting->frame_kinds[kind] = span_kind_is_frame(profile, kind);
    AUTO_FREE bool *ended_elsewhere = memory_new_array(bool, profile->labels.count);
    for (labels_id id = 1; id < profile->labels.count; id++) {
        const struct label *label = &profile->labels.items[id];
        ended_elsewhere[id] =
            ended_elsewhere[label->rest] || slice_is(profile_slice(profile, label->key), LABEL_ENDED_ON);
    }

    group_by_thread(nesting, profile);
    nesting->depths = memory_new_array(uint16_t, profile->spans.count);
    for (thread_id thread = 0; thread < profile->threads.count; thread++) {
        size_t first = nesting->thread_starts[thread];
        sort_spans(profile->spans.items, nesting->order + first, nesting->thread_starts[thread + 1] - first);
        find_depths(nesting, profile, thread, ended_elsewhere);
    }
}

void span_nesting_deinit(struct span_nesting *nesting)
{
    memory_free(nesting->thread_starts);
    memory_free(nesting->order);
    memory_free(nesting->depths);
    memory_free(nesting->frame_kinds);
    *nesting = (struct span_nesting){0};
}
