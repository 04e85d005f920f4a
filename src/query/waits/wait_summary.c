/* Waiting by class and by place. */
#include "query/numeric/arrays.h"
#include "query/waits/wait_rows.h"

struct site_sums {
    struct wait_site site;
    struct leader stack, labels;
};

struct wait_summing {
    struct wait_rows rows;
    VECTOR(struct site_sums) sites;
    VECTOR(struct wait_place) places;
    struct u64_map place_by_stack, site_by_key; /* indexes, plus 1 */
    struct u64_map stack_sums, label_sums, thread_rows;
};

static void summing_deinit(struct wait_summing *summing)
{
    wait_rows_deinit(&summing->rows);
    vector_deinit(&summing->sites);
    vector_deinit(&summing->places);
    u64_map_deinit(&summing->place_by_stack);
    u64_map_deinit(&summing->site_by_key);
    u64_map_deinit(&summing->stack_sums);
    u64_map_deinit(&summing->label_sums);
    u64_map_deinit(&summing->thread_rows);
}

static void add_to_site(struct wait_summing *summing, const struct wait_interval *row, struct wait_place place,
                        struct arena *names)
{
    const struct thread_cost *pool = wait_rows_pool(&summing->rows, row->thread);
    uint64_t key = hash_combine(hash_u64(pack_ids(place.function, place.line)), pack_ids(place.callee, pool->group));
    key = hash_combine(key, pack_ids(row->facts->file_kind, row->facts->class << 1 | row->facts->is_idle));
    struct site_sums *sums = vector_intern(&summing->sites, &summing->site_by_key, key,
                                           {{place, .pool = arena_copy(names, slice_from_string(pool->name))}});
    uint32_t index = (uint32_t)(sums - summing->sites.items);
    sums->site.wait_ns += row->wait_ns;
    sums->site.count += row->count;
    sums->site.longest_ns = MAX(sums->site.longest_ns, row->length_ns);
    sums->site.thread_count += !u64_map_insert(&summing->thread_rows, pack_ids(index, row->thread))->value++;
    leader_offer(&summing->stack_sums, index, &sums->stack, row->stack, row->wait_ns);
    leader_offer(&summing->label_sums, index, &sums->labels, row->labels, row->wait_ns);
    if (!sums->site.stack || sums->labels.id == row->labels)
        sums->site.facts = *row->facts;
    sums->site.stack = sums->stack.id;
}

static int compare_sites(const void *left, const void *right)
{
    const struct wait_site *a = left, *b = right;
    return COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a->stack, b->stack);
}

static bool has_no_stack(const struct query *query, struct wait_place place)
{
    return !place.function && (!place.callee || query_function_kind(query, place.callee) == FRAME_KIND_SYNTHETIC);
}

void query_wait_summary(const struct query *query, struct wait_summary *summary)
{
    *summary = (struct wait_summary){0};
    CLEANUP(summing_deinit) struct wait_summing summing = {0};
    wait_rows_init(&summing.rows, query);
    summary->is_estimated = summing.rows.query && (summing.rows.query->metric->flags & METRIC_ESTIMATED);
    for (struct wait_interval row; wait_rows_next(&summing.rows, &row);) {
        (row.facts->is_idle ? summary->idle_ns : summary->active_ns)[row.facts->class] += row.wait_ns;
        if (row.facts->class == WAIT_PREEMPTED)
            continue;
        struct wait_place place = *vector_intern(&summing.places, &summing.place_by_stack, row.stack,
                                                 query_wait_place(summing.rows.query, row.stack));
        if (row.facts->class == WAIT_OTHER && !row.facts->is_idle && has_no_stack(query, place))
            summary->unseen_ns += row.wait_ns;
        else
            add_to_site(&summing, &row, place, &summary->names);
    }
    vector_for_each (sums, &summing.sites)
        vector_push(sums->site.facts.is_idle ? &summary->idle : &summary->active, sums->site);
    vector_sort(&summary->active, compare_sites);
    vector_sort(&summary->idle, compare_sites);
}

void wait_summary_deinit(struct wait_summary *summary)
{
    vector_deinit(&summary->active);
    vector_deinit(&summary->idle);
    arena_deinit(&summary->names);
}
