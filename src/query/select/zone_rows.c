/* The rows of a metric that fall into the instances that --zone selects. A query then runs on these as on any rows. */
#include "base/u64_map.h"
#include "query/select/query_state.h"

static struct metric *create_like(const struct metric *model)
{
    struct metric *metric = memory_new(struct metric);
    *metric = (struct metric){.name = model->name, .unit = model->unit, .scale = model->scale, .flags = model->flags};
    return metric;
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

static struct error *cut_rows(const struct zone_filter *filter, const struct metric *all, struct metric *kept)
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
    const struct query *query;
    struct u64_map stacks; /* of the whole metric, by parent and name */
};

static stack_id find_stack(void *context, stack_id parent, span_kind_id kind)
{
    const struct remaker *remaker = context;
    string_id name = remaker->query->profile->span_kinds.items[kind].name;
    const struct u64_entry *entry = u64_map_find(&remaker->stacks, pack_ids(parent, name));
    return entry ? (stack_id)entry->value : 0;
}

static bool is_wanted(void *context, const struct span *span)
{
    return query_keeps_span(((const struct remaker *)context)->query, span);
}

/* The profile's rows of `zone` may be joined, and have no labels. So these come from the spans again. */
static void remake_zone_rows(const struct query *query, const struct metric *all, struct metric *kept)
{
    const struct profile *profile = query->profile;
    struct remaker remaker = {query};
    for (size_t row = 0; row < all->row_count; row++) {
        struct stack stack = profile->stacks.items[all->stacks[row]];
        function_id function = profile->symbols.items[profile->locations.items[stack.location].symbol].function;
        u64_map_insert(&remaker.stacks, pack_ids(stack.parent, profile->functions.items[function].name))->value =
            all->stacks[row];
    }
    const struct row_filter *filter = &query->state->filter;
    zone_rows_add(&(struct zone_row_maker){profile, &query_zone_index(query)->nesting, filter->from_ns, filter->to_ns,
                                           find_stack, is_wanted, &remaker},
                  kept);
    u64_map_deinit(&remaker.stacks);
}

struct error *zone_filter_replace_metric(struct zone_filter *filter, struct query *query)
{
    const struct query_metric *whole = query->metric;
    if (whole->part_count && !(whole->flags & METRIC_TIMED))
        return error_create(ERROR_FAILED, "cannot select by --zone: the rows of '%s' have no times", whole->name);
    filter->metric = *whole;
    for (size_t part = 0; part < whole->part_count; part++)
        filter->metric.parts[part] = create_like(whole->parts[part]);
    query->metric = &filter->metric;
    for (size_t part = 0; part < whole->part_count; part++) {
        struct metric *kept = (struct metric *)filter->metric.parts[part];
        if ((whole->flags & METRIC_DERIVED) && strcmp(whole->name, METRIC_NAME_ZONE) == 0)
            remake_zone_rows(query, whole->parts[part], kept);
        else
            TRY(cut_rows(filter, whole->parts[part], kept));
    }
    return NULL;
}
