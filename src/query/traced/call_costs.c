#include "query/numeric/arrays.h"
#include "query/traced/calls.h"

const char *const call_histogram_keys[] = {"latency", "size", "arg0", "arg1", "arg2", "arg3", "arg4", "arg5", NULL};

enum { STEP_BITS = 3, LATENCY_BINS = 64 << STEP_BITS };

bool query_keeps_call_sum(const struct query *query, const struct call_sum *sum)
{
    const struct row_filter *filter = &query->rows;
    int64_t middle_ns = sum->start_ns + sum->duration_ns / 2;
    return sum->count && middle_ns >= filter->from_ns && middle_ns < filter->to_ns &&
           row_filter_admits(filter, sum->thread, sum->labels);
}

static unsigned bit_length(int64_t value)
{
    return value > 0 ? 64 - (unsigned)__builtin_clzll((uint64_t)value) : 0;
}

static unsigned latency_bin(int64_t length_ns)
{
    unsigned shift = MAX(bit_length(length_ns), STEP_BITS + 1) - STEP_BITS - 1;
    return (shift << STEP_BITS) + (unsigned)(length_ns >> shift);
}

/* A kind of call while its sums are being gone through. */
struct gathering {
    struct call_cost cost;
    struct u64_map file_places, error_places;
    struct {
        int64_t count, total_ns;
    } bins[LATENCY_BINS];
    int64_t timed;
};

static void add_to(int64_t *sum, int64_t value)
{
    *sum = saturating_add(*sum, value);
}

static void add_figures(struct call_figures *figures, const struct call_sum *sum, bool failed)
{
    add_to(&figures->count, sum->count);
    add_to(&figures->errors, failed ? sum->count : 0);
    add_to(&figures->unfinished, sum->flags & CALL_UNFINISHED ? sum->count : 0);
    add_to(&figures->total_ns, sum->flags & CALL_NESTED ? 0 : sum->total_ns);
    add_to(&figures->bytes, sum->bytes);
    add_to(&figures->sized, sum->flags & CALL_SIZED ? sum->count : 0);
}

static struct call_figures *find_part(call_parts *parts, struct u64_map *places, string_id name, string_id file_kind)
{
    return &vector_intern(parts, places, pack_ids(name, file_kind), {name, file_kind})->figures;
}

static void gather(struct gathering *into, const struct profile *profile, const struct call_sum *sum)
{
    struct call_cost *cost = &into->cost;
    string_id error = profile_label_text(profile, sum->labels, LABEL_ERROR),
              file = profile_label_text(profile, sum->labels, LABEL_FILE);
    add_figures(&cost->figures, sum, error);
    if (error)
        add_figures(find_part(&cost->errors, &into->error_places, error, 0), sum, true);
    if (file)
        add_figures(find_part(&cost->files, &into->file_places, file,
                              profile_label_text(profile, sum->labels, LABEL_FILE_KIND)),
                    sum, error);
    cost->is_instant |= (sum->flags & CALL_INSTANT) != 0;
    cost->max_ns = MAX(cost->max_ns, sum->max_ns);
    if (sum->flags & CALL_UNFINISHED)
        return;
    add_to(&into->timed, sum->count);
    add_to(&into->bins[latency_bin(sum->max_ns)].count, sum->count);
    add_to(&into->bins[latency_bin(sum->max_ns)].total_ns, sum->total_ns);
}

static int64_t percentile(const struct gathering *from, int64_t thousandths)
{
    int64_t needed = MAX(from->timed / 1000 * thousandths + (from->timed % 1000 * thousandths + 999) / 1000, 1);
    for (size_t bin = 0; bin < LATENCY_BINS; bin++)
        if ((needed -= from->bins[bin].count) <= 0)
            return from->bins[bin].total_ns / from->bins[bin].count;
    return 0;
}

static int compare_counts(const void *left, const void *right)
{
    const struct call_part *a = left, *b = right;
    return COMPARE(b->figures.count, a->figures.count) ?: COMPARE(a->name, b->name);
}

static int compare_times(const void *left, const void *right)
{
    const struct call_part *a = left, *b = right;
    return COMPARE(b->figures.total_ns, a->figures.total_ns) ?: compare_counts(left, right);
}

static int compare_calls(const void *left, const void *right)
{
    const struct call_cost *a = left, *b = right;
    return COMPARE(b->figures.total_ns, a->figures.total_ns) ?: strcmp(a->name, b->name) ?: COMPARE(a->kind, b->kind);
}

/* Frees the gathering. */
static struct call_cost conclude(struct gathering *from)
{
    struct call_cost cost = from->cost;
    cost.p50_ns = percentile(from, 500);
    cost.p99_ns = percentile(from, 990);
    cost.p999_ns = percentile(from, 999);
    vector_sort(&cost.files, compare_times);
    vector_sort(&cost.errors, compare_counts);
    u64_map_deinit(&from->file_places);
    u64_map_deinit(&from->error_places);
    memory_free(from);
    return cost;
}

void query_call_costs(const struct query *query, call_table *table)
{
    const struct profile *profile = query->profile;
    CLEANUP(u64_map_deinit) struct u64_map kinds = {0};
    vector_for_each (sum, &profile->call_sums) {
        if (!query_keeps_call_sum(query, sum))
            continue;
        struct u64_entry *known = u64_map_insert(&kinds, sum->kind);
        if (!known->pointer) {
            const struct span_kind *kind = &profile->span_kinds.items[sum->kind];
            struct gathering *fresh = known->pointer = memory_new(struct gathering);
            fresh->cost =
                (struct call_cost){sum->kind, profile_text(profile, kind->name), kind->category == SPAN_SYSCALL};
        }
        gather(known->pointer, profile, sum);
    }
    *table = (call_table){0};
    u64_map_for_each (entry, &kinds)
        vector_push(table, conclude(entry->pointer));
    vector_sort(table, compare_calls);
}

void call_table_deinit(call_table *table)
{
    vector_for_each (cost, table) {
        vector_deinit(&cost->files);
        vector_deinit(&cost->errors);
    }
    vector_deinit(table);
}

/* A value in the bin of all the sum's calls. False if they have none. */
static bool value_of(const struct profile *profile, const struct call_sum *sum, const char *key, int64_t *value)
{
    if (strcmp(key, "latency") == 0) {
        *value = sum->max_ns;
        return !(sum->flags & (CALL_UNFINISHED | CALL_INSTANT));
    }
    if (strcmp(key, "size") == 0) {
        *value = sum->bytes / sum->count;
        return sum->flags & CALL_SIZED;
    }
    const struct label *label = profile_find_label(profile, sum->labels, key);
    *value = label ? label->value : 0;
    return label && label->kind == LABEL_NUMBER;
}

void query_call_histogram(const struct query *query, span_kind_id kind, const char *key,
                          struct call_histogram *histogram)
{
    *histogram = (struct call_histogram){0};
    vector_for_each (sum, &query->profile->call_sums) {
        int64_t value;
        if (sum->kind != kind || !query_keeps_call_sum(query, sum) || !value_of(query->profile, sum, key, &value))
            continue;
        add_to(value < 0 ? &histogram->negative : &histogram->counts[bit_length(value)], sum->count);
        add_to(&histogram->total, sum->count);
    }
}
