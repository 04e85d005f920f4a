#include "formats/import/timelines/trace_slices.h"

#include "formats/import/importer.h"

/* How far a search for a partner goes, and how many slices can outlast their parent. It keeps the work linear. */
enum { REACH = 64 };

void trace_slices_deinit(struct trace_slices *slices)
{
    vector_deinit(&slices->whole);
    vector_deinit(&slices->begins);
    vector_deinit(&slices->ends);
}

/* Outer slices first. */
static int compare_slices(const void *left, const void *right)
{
    const struct trace_slice *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(a->order, b->order);
}

static bool same_name(const struct profile *profile, location_id a, location_id b)
{
    const struct symbol *symbols = profile->symbols.items;
    return profile->functions.items[symbols[profile->locations.items[a].symbol].function].name ==
           profile->functions.items[symbols[profile->locations.items[b].symbol].function].name;
}

/* The innermost open slice that `end` names, or NULL. */
static struct trace_slice *find_open(const struct profile *profile, trace_slice_vector *open,
                                     const struct trace_slice *end)
{
    for (size_t depth = 1; depth <= MIN(open->count, REACH); depth++)
        if (!end->frame || same_name(profile, open->items[open->count - depth].frame, end->frame))
            return &open->items[open->count - depth];
    return NULL;
}

size_t trace_slices_pair(struct trace_slices *slices, const struct profile *profile, int64_t last_time)
{
    vector_sort(&slices->begins, compare_slices);
    vector_sort(&slices->ends, compare_slices);
    CLEANUP(vector_deinit) trace_slice_vector open = {0};
    const struct trace_slice *begins = slices->begins.items;
    size_t next = 0, count = slices->begins.count, unpaired = 0;
    vector_for_each (end, &slices->ends) {
        while (next < count && (begins[next].start < end->start ||
                                (begins[next].start == end->start && begins[next].order < end->order)))
            vector_push(&open, begins[next++]);
        struct trace_slice *partner = find_open(profile, &open, end);
        /* An empty slice may have its end listed first. */
        while (!partner && next < count && begins[next].start == end->start) {
            vector_push(&open, begins[next++]);
            partner = find_open(profile, &open, end);
        }
        /* The format does not ask that the names match, so where the counts do, they are not held to it. */
        if (!partner && open.count && count == slices->ends.count)
            partner = vector_last(&open);
        if (!partner) {
            unpaired++;
            continue;
        }
        partner->end = end->start;
        vector_push(&slices->whole, *partner);
        vector_remove(&open, (size_t)(partner - open.items), 1);
    }
    while (next < count)
        vector_push(&open, begins[next++]);
    vector_for_each (slice, &open) {
        slice->end = last_time;
        vector_push(&slices->whole, *slice);
    }
    return unpaired + open.count;
}

struct stacked_slice {
    const struct trace_slice *slice;
    int64_t until; /* its end, or that of an outer slice if that comes first */
    stack_id stack;
};

struct slice_sweep {
    struct profile *profile;
    struct metric *metric;
    thread_id thread;
    int64_t now;
    VECTOR(struct stacked_slice) open;
};

static void open_slice(struct slice_sweep *sweep, const struct trace_slice *slice)
{
    struct stacked_slice outer =
        sweep->open.count ? *vector_last(&sweep->open) : (struct stacked_slice){.until = INT64_MAX};
    stack_id stack = profile_intern_stack(sweep->profile, outer.stack, slice->frame);
    vector_push(&sweep->open, (struct stacked_slice){slice, MIN(outer.until, slice->end), stack});
}

/* Slices need not nest. When one ends, so do all that were stacked on it; those of them that last longer are then
 * opened again, on what remains. */
static void close_slices(struct slice_sweep *sweep)
{
    const struct trace_slice *outlasting[REACH];
    size_t count = 0;
    while (sweep->open.count && vector_last(&sweep->open)->until <= sweep->now) {
        const struct trace_slice *slice = vector_pop(&sweep->open).slice;
        if (slice->end > sweep->now && count < REACH)
            outlasting[count++] = slice;
        else if (slice->end > sweep->now && slice->end > outlasting[REACH - 1]->end)
            outlasting[REACH - 1] = slice;
    }
    while (count)
        open_slice(sweep, outlasting[--count]);
}

static struct error *advance(struct slice_sweep *sweep, int64_t time)
{
    while (sweep->open.count && sweep->now < time) {
        struct stacked_slice inner = *vector_last(&sweep->open);
        int64_t until = MIN(inner.until, time);
        TRY(import_add_row(sweep->metric, (struct row){sweep->now, sweep->thread, inner.stack, until - sweep->now}));
        sweep->now = until;
        close_slices(sweep);
    }
    sweep->now = time;
    return NULL;
}

struct error *trace_slices_add_rows(struct trace_slices *slices, struct profile *profile, struct metric *metric,
                                    thread_id thread)
{
    struct slice_sweep sweep = {profile, metric, thread, INT64_MIN};
    struct error *error = NULL;
    vector_sort(&slices->whole, compare_slices);
    for (size_t at = 0; at < slices->whole.count && !error; at++) {
        const struct trace_slice *slice = &slices->whole.items[at];
        error = advance(&sweep, slice->start) ?: import_check_depth(sweep.open.count + 1);
        if (slice->end > slice->start)
            open_slice(&sweep, slice);
    }
    error = error ?: advance(&sweep, INT64_MAX);
    vector_deinit(&sweep.open);
    return error;
}
