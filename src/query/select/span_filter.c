#include "query/select/span_filter.h"

#include <fnmatch.h>

#include "query/names/candidates.h"
#include "query/numeric/arrays.h"
#include "query/numeric/percentile.h"

/* The index of the first that ends after `time_ns`. */
static size_t time_windows_find(const time_windows *windows, int64_t time_ns)
{
    return partition_point(at, 0, windows->count, windows->items[at].end_ns <= time_ns);
}

/* A condition on a key that only rows have, such as wait=lock, says nothing about spans; and with --zone, one on a key
 * of spans selects instances, whose rows need not have it. */
static void share_conditions(struct span_filter *filter, struct row_filter *rows, bool rows_come_from_spans)
{
    const struct profile *profile = filter->profile;
    uint64_t of_spans = 0, of_threads = rows->label_lists[profile->run.labels].present;
    vector_for_each (span, &profile->spans)
        of_spans |= rows->label_lists[span->labels].present;
    vector_for_each (thread, &profile->threads)
        of_threads |= rows->label_lists[thread->labels].present;
    filter->conditions.all_keys = of_spans | of_threads;
    if (rows_come_from_spans)
        rows->all_keys &= ~of_spans;
}

/* A name such as [frame] is meant as it stands. */
static struct error *find_named_kinds(struct span_filter *filter, const struct profile *profile, const char *glob)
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

/* By thread, time and labels alone. */
static inline bool passes(const struct row_filter *conditions, const struct span *span)
{
    return span_is_in_range(span, conditions->from_ns, conditions->to_ns) &&
           row_filter_admits(conditions, span->thread, span->labels);
}

static inline bool is_selected(const struct span_filter *filter, const struct span *span)
{
    return filter->named_kinds[span->kind] && span->duration_ns >= filter->least_ns &&
           passes(&filter->conditions, span);
}

static void find_threshold(struct span_filter *filter, const struct slowness *slowness)
{
    if (slowness->kind == SLOWER_THAN_LENGTH)
        filter->least_ns = MIN(slowness->amount, PROFILE_MAX_TIME_NS) + 1;
    if (slowness->kind != SLOWER_THAN_PERCENTILE)
        return;
    CLEANUP(vector_deinit) VECTOR(int64_t) lengths = {0};
    int64_t longest_ns = 0;
    vector_for_each (span, &filter->profile->spans) {
        if (is_selected(filter, span)) {
            vector_push(&lengths, span->duration_ns);
            longest_ns = MAX(longest_ns, span->duration_ns);
        }
    }
    size_t rank = percentile_rank(lengths.count, (uint32_t)slowness->amount);
    int64_t threshold_ns = lengths.count ? select_rank(lengths.items, lengths.count, rank) : 0;
    /* Among few instances a high percentile is the longest, which is then the answer. */
    filter->least_ns = MIN(threshold_ns + 1, longest_ns);
}

static int compare_windows(const void *left, const void *right)
{
    return COMPARE(((const struct time_window *)left)->start_ns, ((const struct time_window *)right)->start_ns);
}

static void join_windows(time_windows *windows)
{
    vector_sort_if_needed(windows, compare_windows);
    size_t kept = 0;
    vector_for_each (window, windows) {
        if (kept && window->start_ns <= windows->items[kept - 1].end_ns)
            windows->items[kept - 1].end_ns = MAX(windows->items[kept - 1].end_ns, window->end_ns);
        else
            windows->items[kept++] = *window;
    }
    windows->count = kept;
}

static void find_windows(struct span_filter *filter, const struct profile *profile)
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

struct error *span_filter_init(struct span_filter *filter, const struct profile *profile,
                               const struct selection *selection, const struct query_metric *metric,
                               struct row_filter *rows)
{
    *filter = (struct span_filter){profile, *rows};
    if (selection->slower_than.kind && !selection->zone)
        return error_create(ERROR_USAGE, "--slower-than needs --zone NAME");
    if (rows->label_lists)
        share_conditions(filter, rows, selection->zone || query_metric_is_zone(metric));
    if (selection->zone) {
        TRY(find_named_kinds(filter, profile, selection->zone));
        find_threshold(filter, &selection->slower_than);
        find_windows(filter, profile);
    }
    return NULL;
}

void span_filter_deinit(struct span_filter *filter)
{
    memory_free(filter->named_kinds);
    for (thread_id thread = 0; filter->windows && thread < filter->profile->threads.count; thread++)
        vector_deinit(&filter->windows[thread]);
    memory_free(filter->windows);
}

bool span_filter_keeps(const struct span_filter *filter, const struct span *span)
{
    if (!filter->windows)
        return passes(&filter->conditions, span);
    if (filter->named_kinds[span->kind])
        return is_selected(filter, span);
    const time_windows *windows = &filter->windows[span->thread];
    size_t at = time_windows_find(windows, span_end_ns(span) - 1);
    return at < windows->count && windows->items[at].start_ns <= span->start_ns &&
           span->start_ns < filter->conditions.to_ns && span_end_ns(span) > filter->conditions.from_ns;
}

bool span_filter_reaches(const struct span_filter *filter, thread_id thread, span_kind_id kind, int64_t start_ns,
                         int64_t duration_ns)
{
    if (!filter->windows || filter->named_kinds[kind])
        return true;
    const time_windows *windows = &filter->windows[thread];
    size_t at = time_windows_find(windows, start_ns);
    return at < windows->count && windows->items[at].start_ns <= saturating_add(start_ns, duration_ns);
}

/* Within a selected instance, the conditions of --where have been met by that. */
bool span_filter_keeps_moment(const struct span_filter *filter, thread_id thread, int64_t time_ns)
{
    struct row_filter conditions = filter->conditions;
    if (filter->windows)
        conditions.label_lists = NULL;
    return passes(&conditions, &(struct span){time_ns, .thread = thread}) &&
           span_filter_reaches(filter, thread, 0, time_ns, 0);
}

/* An interval leaves a piece in each window that it reaches. Its samples are shared out by length, rounding up. */
static struct error *add_pieces(struct metric *kept, struct row row, const time_windows *windows, size_t at)
{
    int64_t end_ns = saturating_add(row.time_ns, row.value);
    struct row piece = row;
    uint64_t given = 0;
    for (int64_t covered_ns = 0; at < windows->count && windows->items[at].start_ns < end_ns; at++) {
        piece.time_ns = MAX(row.time_ns, windows->items[at].start_ns);
        covered_ns += piece.value = MIN(end_ns, windows->items[at].end_ns) - piece.time_ns;
        double share = (double)covered_ns / (double)row.value;
        uint64_t due = row.samples - (uint64_t)((double)row.samples * (1 - share));
        piece.samples = due - given;
        given = due;
        TRY(metric_append(kept, piece));
    }
    return NULL;
}

struct error *span_filter_cut_rows(const struct span_filter *filter, const struct metric *all, struct metric *kept)
{
    for (size_t index = 0; index < all->row_count; index++) {
        const time_windows *windows = &filter->windows[all->threads[index]];
        size_t at = time_windows_find(windows, all->times_ns[index]);
        if (at == windows->count)
            continue;
        if ((all->flags & METRIC_INTERVALS) && all->values[index] > 0)
            TRY(add_pieces(kept, metric_row(all, index), windows, at));
        else if (windows->items[at].start_ns <= all->times_ns[index])
            TRY(metric_append(kept, metric_row(all, index)));
    }
    return NULL;
}

struct remaker {
    const struct span_filter *filter;
    struct u64_map stacks; /* of the whole metric, by parent and name */
};

static stack_id find_stack(void *context, stack_id parent, span_kind_id kind)
{
    const struct remaker *remaker = context;
    string_id name = remaker->filter->profile->span_kinds.items[kind].name;
    const struct u64_entry *entry = u64_map_find(&remaker->stacks, pack_ids(parent, name));
    return entry ? (stack_id)entry->value : 0;
}

static bool is_wanted(void *context, const struct span *span)
{
    return span_filter_keeps(((const struct remaker *)context)->filter, span);
}

void span_filter_make_zone_rows(const struct span_filter *filter, const struct span_nesting *nesting,
                                const struct metric *all, struct metric *kept)
{
    const struct profile *profile = filter->profile;
    struct remaker remaker = {filter};
    for (size_t row = 0; row < all->row_count; row++) {
        struct stack stack = profile->stacks.items[all->stacks[row]];
        function_id function = profile_location_function(profile, stack.location);
        u64_map_insert(&remaker.stacks, pack_ids(stack.parent, profile->functions.items[function].name))->value =
            all->stacks[row];
    }
    zone_rows_add(&(struct zone_row_maker){profile, nesting, filter->conditions.from_ns, filter->conditions.to_ns,
                                           find_stack, is_wanted, &remaker},
                  kept);
    u64_map_deinit(&remaker.stacks);
}
