#include "query/select/zone_filter.h"

#include <fnmatch.h>

#include "base/u64_map.h"
#include "query/names/candidates.h"
#include "query/select/query_state.h"
#include "query/zones/zone_lanes.h"

struct zone_index *query_zone_index(const struct query *query)
{
    if (query->engine->zones)
        return query->engine->zones;
    const struct profile *profile = query->profile;
    struct zone_index *index = query->engine->zones = memory_new(struct zone_index);
    span_nesting_init(&index->nesting, profile);
    index->zone_of_kind = memory_new_array(span_kind_id, profile->span_kinds.count);
    CLEANUP(u64_map_deinit) struct u64_map firsts = {0};
    for (span_kind_id id = 1; id < profile->span_kinds.count; id++) {
        const struct span_kind *kind = &profile->span_kinds.items[id];
        struct u64_entry *first = u64_map_insert(&firsts, pack_ids(kind->category, kind->name));
        if (!first->value)
            first->value = id;
        index->zone_of_kind[id] = (span_kind_id)first->value;
    }
    return index;
}

void zone_index_destroy(struct zone_index *index)
{
    if (!index)
        return;
    span_nesting_deinit(&index->nesting);
    lane_index_destroy(index->lanes);
    memory_free(index->zone_of_kind);
    memory_free(index);
}

size_t time_windows_find(const time_windows *windows, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = windows->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (windows->items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void *copy_of(const void *block, size_t size)
{
    return memcpy(memory_alloc(size), block, size);
}

/* A condition on a key that only rows have, such as wait=lock, says nothing about spans; and with --zone, one on a key
 * of spans selects instances, whose rows need not have it. */
static void share_conditions(struct zone_filter *filter, const struct query *query, bool rows_come_from_spans)
{
    const struct profile *profile = query->profile;
    struct row_filter *rows = &query->state->filter;
    filter->spans.label_lists = copy_of(rows->label_lists, profile->labels.count * sizeof *rows->label_lists);
    filter->spans.thread_labels = copy_of(rows->thread_labels, profile->threads.count * sizeof *rows->thread_labels);
    uint64_t of_spans = 0, of_threads = rows->label_lists[profile->run.labels].present;
    vector_for_each (span, &profile->spans)
        of_spans |= rows->label_lists[span->labels].present;
    vector_for_each (thread, &profile->threads)
        of_threads |= rows->label_lists[thread->labels].present;
    filter->spans.all_keys = of_spans | of_threads;
    if (!rows_come_from_spans)
        return;
    rows->all_keys &= ~of_spans;
    for (size_t id = 0; id < profile->labels.count; id++)
        rows->label_lists[id].wanted &= ~of_spans;
    for (size_t id = 0; id < profile->threads.count; id++)
        rows->thread_labels[id] &= ~of_spans;
}

/* A name such as [frame] is meant as it stands. */
static struct error *find_named_kinds(struct zone_filter *filter, const struct profile *profile, const char *glob)
{
    filter->named_kinds = memory_new_array(bool, profile->span_kinds.count);
    for (int as_glob = 0; as_glob <= 1; as_glob++) {
        bool found = false;
        for (span_kind_id id = 1; id < profile->span_kinds.count; id++) {
            const char *name = profile_text(profile, profile->span_kinds.items[id].name);
            found |= filter->named_kinds[id] = (as_glob ? fnmatch(glob, name, 0) : strcmp(glob, name)) == 0;
        }
        if (found)
            return NULL;
    }
    struct error *error = error_create(ERROR_FAILED, "no zone matches '%s'", glob);
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, slice_from_string(glob));
    vector_for_each (kind, &profile->span_kinds)
        candidates_offer(&candidates, profile_slice(profile, kind->name));
    if (!candidates.list.count)
        return error_advise(error, "This profile has no zones. They come from <sear/sear.h>, or from sear trace.");
    return candidates_advise(&candidates, error, "The zones are:", "The nearest are:");
}

static inline bool is_selected(const struct zone_filter *filter, const struct span *span)
{
    return filter->named_kinds[span->kind] && span->duration_ns >= filter->least_ns && zone_filter_passes(filter, span);
}

static void find_threshold(struct zone_filter *filter, const struct query *query)
{
    const struct slowness *slowness = &query->selection.slower_than;
    if (slowness->kind == SLOWER_THAN_LENGTH)
        filter->least_ns = MIN(slowness->amount, PROFILE_MAX_TIME_NS) + 1;
    if (slowness->kind != SLOWER_THAN_PERCENTILE)
        return;
    CLEANUP(vector_deinit) VECTOR(int64_t) lengths = {0};
    int64_t longest_ns = 0;
    vector_for_each (span, &query->profile->spans) {
        if (is_selected(filter, span)) {
            vector_push(&lengths, span->duration_ns);
            longest_ns = MAX(longest_ns, span->duration_ns);
        }
    }
    size_t rank = percentile_rank(lengths.count, (uint32_t)slowness->amount);
    int64_t threshold_ns = lengths.count ? select_length(lengths.items, lengths.count, rank) : 0;
    /* Among few instances a high percentile is the longest, which is then the answer. */
    filter->least_ns = MIN(threshold_ns + 1, longest_ns);
}

static int compare_windows(const void *left, const void *right)
{
    return COMPARE(((const struct time_window *)left)->start_ns, ((const struct time_window *)right)->start_ns);
}

static void join_windows(time_windows *windows)
{
    size_t in_order = 1, kept = 0;
    while (in_order < windows->count && windows->items[in_order - 1].start_ns <= windows->items[in_order].start_ns)
        in_order++;
    if (in_order < windows->count)
        vector_sort(windows, compare_windows);
    vector_for_each (window, windows) {
        if (kept && window->start_ns <= windows->items[kept - 1].end_ns)
            windows->items[kept - 1].end_ns = MAX(windows->items[kept - 1].end_ns, window->end_ns);
        else
            windows->items[kept++] = *window;
    }
    windows->count = kept;
}

static void find_windows(struct zone_filter *filter, const struct profile *profile)
{
    filter->windows = memory_new_array(time_windows, profile->threads.count);
    vector_for_each (span, &profile->spans) {
        if (!is_selected(filter, span))
            continue;
        struct time_window window = {span->start_ns, span_end_ns(span)};
        vector_push(&filter->windows[span->thread], window);
        thread_id other = span_ending_thread(profile, span);
        if (other != span->thread)
            vector_push(&filter->windows[other], window);
    }
    for (thread_id thread = 0; thread < profile->threads.count; thread++)
        join_windows(&filter->windows[thread]);
}

struct error *zone_filter_init(struct zone_filter *filter, struct query *query)
{
    const struct selection *selection = &query->selection;
    const struct row_filter *rows = &query->state->filter;
    *filter = (struct zone_filter){{rows->threads, rows->by_time, rows->from_ns, rows->to_ns}};
    if (selection->slower_than.kind && !selection->zone)
        return error_create(ERROR_USAGE, "--slower-than needs --zone NAME");
    bool is_zone_metric = (query->metric->flags & METRIC_DERIVED) && !strcmp(query->metric->name, METRIC_NAME_ZONE);
    if (rows->label_lists)
        share_conditions(filter, query, selection->zone || is_zone_metric);
    if (selection->zone) {
        TRY(find_named_kinds(filter, query->profile, selection->zone));
        find_threshold(filter, query);
        find_windows(filter, query->profile);
    }
    bool replaces = selection->zone || (is_zone_metric && (rows->by_time || rows->label_lists));
    return replaces ? zone_filter_replace_metric(filter, query) : NULL;
}

void zone_filter_deinit(struct zone_filter *filter, const struct profile *profile)
{
    memory_free(filter->spans.label_lists);
    memory_free(filter->spans.thread_labels);
    memory_free(filter->named_kinds);
    for (thread_id thread = 0; filter->windows && thread < profile->threads.count; thread++)
        vector_deinit(&filter->windows[thread]);
    memory_free(filter->windows);
    for (size_t part = 0; part < filter->metric.part_count; part++)
        metric_destroy((struct metric *)filter->metric.parts[part]);
}

bool query_keeps_span(const struct query *query, const struct span *span)
{
    const struct zone_filter *filter = &query->state->zones;
    if (!filter->windows)
        return zone_filter_passes(filter, span);
    if (filter->named_kinds[span->kind])
        return is_selected(filter, span);
    const time_windows *windows = &filter->windows[span->thread];
    size_t at = time_windows_find(windows, span_end_ns(span) - 1);
    return at < windows->count && windows->items[at].start_ns <= span->start_ns &&
           span->start_ns < filter->spans.to_ns && span_end_ns(span) > filter->spans.from_ns;
}

bool query_zone_reaches(const struct query *query, thread_id thread, span_kind_id kind, int64_t start_ns,
                        int64_t duration_ns)
{
    const struct zone_filter *filter = &query->state->zones;
    if (!filter->windows || filter->named_kinds[kind])
        return true;
    const time_windows *windows = &filter->windows[thread];
    size_t at = time_windows_find(windows, start_ns);
    return at < windows->count && windows->items[at].start_ns <= saturating_add(start_ns, duration_ns);
}

/* Within a selected instance, the conditions of --where have been met by that. */
bool query_keeps_moment(const struct query *query, thread_id thread, int64_t time_ns)
{
    struct zone_filter filter = query->state->zones;
    if (filter.windows)
        filter.spans.label_lists = NULL;
    return zone_filter_passes(&filter, &(struct span){time_ns, .thread = thread}) &&
           query_zone_reaches(query, thread, 0, time_ns, 0);
}

span_kind_id query_zone_of(const struct query *query, span_kind_id kind)
{
    return query_zone_index(query)->zone_of_kind[kind];
}

span_kind_id query_find_zone(const struct query *query, const char *name)
{
    for (span_kind_id id = 1; id < query->profile->span_kinds.count; id++)
        if (slice_is(profile_slice(query->profile, query->profile->span_kinds.items[id].name), name))
            return id;
    return 0;
}
