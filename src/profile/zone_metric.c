/* Time runs backwards here, as the nesting's order does. */
#include "base/u64_map.h"
#include "profile/builder.h"
#include "profile/zone.h"

enum { MAX_EXACT_SPANS = 250000, MIN_JOINED_PIECES = 64, RECENT_STACKS = 1024 };

struct open_span {
    int64_t start_ns;
    stack_id stack;
    bool is_wanted;
};

struct span_sweep {
    const struct zone_row_maker *maker;
    struct metric *metric;
    thread_id thread;
    int64_t now_ns;
    VECTOR(struct open_span) open;

    size_t pieces_per_group, pieces;
    VECTOR(struct row) group;  /* one for each stack */
    u32_vector place_of_stack; /* in `group`, plus 1 */
    int64_t group_end_ns;

    struct recent_stack {
        uint64_t key;
        stack_id stack;
    } recent[RECENT_STACKS];
};

/* Only spans of centuries overflow the sum, and the row is then left out. */
static void add_row(struct span_sweep *sweep, struct row row)
{
    if (row.value || row.samples)
        error_destroy(metric_append(sweep->metric, row));
}

/* Lays the rows side by side, within the time that their pieces took. */
static void flush_group(struct span_sweep *sweep)
{
    int64_t time_ns = sweep->group_end_ns;
    vector_for_each (row, &sweep->group) {
        row->time_ns = time_ns -= row->value;
        add_row(sweep, *row);
        sweep->place_of_stack.items[row->stack] = 0;
    }
    sweep->group.count = sweep->pieces = 0;
}

static inline struct row *group_row(struct span_sweep *sweep, stack_id stack)
{
    if (UNLIKELY(stack >= sweep->place_of_stack.count))
        vector_resize(&sweep->place_of_stack, (size_t)stack + 1);
    if (!sweep->place_of_stack.items[stack]) {
        vector_push(&sweep->group, (struct row){.thread = sweep->thread, .stack = stack});
        sweep->place_of_stack.items[stack] = (uint32_t)sweep->group.count;
    }
    return &sweep->group.items[sweep->place_of_stack.items[stack] - 1];
}

static inline int64_t cut(const struct span_sweep *sweep, int64_t time_ns)
{
    return MAX(MIN(time_ns, sweep->maker->to_ns), sweep->maker->from_ns);
}

/* Gives the time back to `time_ns` to the innermost open span. */
static inline void advance(struct span_sweep *sweep, int64_t time_ns)
{
    const struct open_span *inner = sweep->open.count ? vector_last(&sweep->open) : NULL;
    if (inner && inner->is_wanted && time_ns < sweep->now_ns) {
        if (!sweep->group.count)
            sweep->group_end_ns = sweep->now_ns;
        group_row(sweep, inner->stack)->value += sweep->now_ns - time_ns;
        if (++sweep->pieces >= sweep->pieces_per_group)
            flush_group(sweep);
    } else if (sweep->pieces_per_group == 1 && time_ns < sweep->now_ns) {
        flush_group(sweep);
    }
    sweep->now_ns = MIN(sweep->now_ns, time_ns);
}

static inline void close_down_to(struct span_sweep *sweep, size_t depth)
{
    for (; sweep->open.count > depth; sweep->open.count--)
        advance(sweep, vector_last(&sweep->open)->start_ns);
}

static inline stack_id find_stack(struct span_sweep *sweep, stack_id parent, span_kind_id kind)
{
    uint64_t key = pack_ids(parent, kind) + 1;
    struct recent_stack *recent = &sweep->recent[(parent * 37 + kind) % RECENT_STACKS];
    if (recent->key != key)
        *recent = (struct recent_stack){key, sweep->maker->find_stack(sweep->maker->context, parent, kind)};
    return recent->stack;
}

static void visit(struct span_sweep *sweep, const struct span *span, uint16_t depth)
{
    const struct zone_row_maker *maker = sweep->maker;
    bool is_wanted = !maker->is_wanted || maker->is_wanted(maker->context, span);
    int64_t start_ns = cut(sweep, span->start_ns), end_ns = cut(sweep, span_end_ns(span));
    if (depth == SPAN_DETACHED) {
        if (is_wanted && !maker->nesting->frame_kinds[span->kind])
            add_row(sweep,
                    (struct row){start_ns, sweep->thread, find_stack(sweep, 0, span->kind), end_ns - start_ns, 1});
        return;
    }
    close_down_to(sweep, depth);
    advance(sweep, end_ns);
    stack_id stack = find_stack(sweep, sweep->open.count ? vector_last(&sweep->open)->stack : 0, span->kind);
    vector_push(&sweep->open, (struct open_span){start_ns, stack, is_wanted});
    if (!is_wanted)
        return;
    if (!sweep->group.count)
        sweep->group_end_ns = end_ns;
    group_row(sweep, stack)->samples++;
}

void zone_rows_add(const struct zone_row_maker *maker, struct metric *metric)
{
    const struct profile *profile = maker->profile;
    const struct span_nesting *nesting = maker->nesting;
    size_t count = 0;
    vector_for_each (span, &profile->spans)
        count += span_is_in_range(span, maker->from_ns, maker->to_ns);
    struct span_sweep sweep = {maker, metric};
    sweep.pieces_per_group = count <= MAX_EXACT_SPANS ? 1 : MIN_JOINED_PIECES * (count / MAX_EXACT_SPANS);

    for (; sweep.thread < profile->threads.count; sweep.thread++) {
        sweep.now_ns = INT64_MAX;
        for (size_t at = nesting->thread_starts[sweep.thread]; at < nesting->thread_starts[sweep.thread + 1]; at++)
            if (span_is_in_range(&profile->spans.items[nesting->order[at]], maker->from_ns, maker->to_ns))
                visit(&sweep, &profile->spans.items[nesting->order[at]], nesting->depths[at]);
        close_down_to(&sweep, 0);
        flush_group(&sweep);
    }
    vector_deinit(&sweep.open);
    vector_deinit(&sweep.group);
    vector_deinit(&sweep.place_of_stack);
}

struct frame_maker {
    struct profile *profile;
    struct u64_map locations; /* by name: zones of one name are one function, wherever they stand */
};

static stack_id intern_stack(void *context, stack_id parent, span_kind_id id)
{
    struct frame_maker *maker = context;
    struct profile *profile = maker->profile;
    struct span_kind kind = profile->span_kinds.items[id];
    struct u64_entry *location = u64_map_insert(&maker->locations, kind.name);
    if (!location->value) {
        module_id module = profile_intern_module(profile, SLICE(MODULE_NAME_ZONES), SLICE(""), MODULE_USER);
        function_id function = profile_intern_function(
            profile, (struct function){.module = module, .name = kind.name, .file = kind.file, .line = kind.line});
        symbol_id symbol = profile_intern_symbol(profile, (struct symbol){0, function, kind.file, kind.line});
        location->value = profile_intern_location(profile, module, 0, symbol);
    }
    return profile_intern_stack(profile, parent, (location_id)location->value);
}

void profile_derive_zone_metric(struct profile *profile)
{
    struct metric *metric = profile_find_metric(profile, METRIC_NAME_ZONE);
    if (!profile->spans.count || (metric && !(metric->flags & METRIC_DERIVED)))
        return;
    metric = profile_intern_metric(profile, SLICE(METRIC_NAME_ZONE), SLICE(UNIT_NANOSECONDS),
                                   METRIC_DERIVED | METRIC_TIMED | METRIC_INTERVALS);
    metric->row_count = 0;
    metric->total = 0;
    metric->total_samples = metric->magnitude = 0;

    CLEANUP(span_nesting_deinit) struct span_nesting nesting;
    span_nesting_init(&nesting, profile);
    struct frame_maker frames = {profile};
    zone_rows_add(&(struct zone_row_maker){profile, &nesting, INT64_MIN, INT64_MAX, intern_stack, .context = &frames},
                  metric);
    u64_map_deinit(&frames.locations);
}
