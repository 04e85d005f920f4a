/* Who made the traced calls. */
#include "query/numeric/arrays.h"
#include "query/traced/calls.h"

struct site_finder {
    const struct query *query;
    string_id call, file;
    call_sites *sites;
    struct u64_map by_row, by_place; /* places in `sites`, plus 1 */
};

static struct call_site *find_site(struct site_finder *finder, stack_id stack, labels_id labels)
{
    const struct profile *profile = finder->query->profile;
    struct u64_entry *row = u64_map_find(&finder->by_row, pack_ids(stack, labels));
    if (row)
        return row->value ? &finder->sites->items[row->value - 1] : NULL;
    row = u64_map_insert(&finder->by_row, pack_ids(stack, labels));
    string_id syscall = profile_label_text(profile, labels, LABEL_SYSCALL);
    string_id call = syscall ? syscall : profile_label_text(profile, labels, LABEL_CALL);
    if ((finder->call && call != finder->call) ||
        (finder->file && profile_label_text(profile, labels, LABEL_FILE) != finder->file))
        return NULL;
    /* The leaf is the call itself. */
    struct wait_place place = query_wait_place(finder->query, profile->stacks.items[stack].parent);
    uint64_t key = hash_combine(hash_u64(pack_ids(call, place.function)),
                                place.function ? pack_ids(place.file, place.line) : place.callee);
    struct call_site *site = vector_intern(finder->sites, &finder->by_place, key, {call, place});
    row->value = (uint64_t)(site - finder->sites->items) + 1;
    return site;
}

static void add_metric(struct site_finder *finder, const char *name, size_t field)
{
    CLEANUP(query_destroy_at) struct query *query = query_for_metric(finder->query, name);
    if (!query)
        return;
    for (struct row_cursor row = {0}; query_next_row(query, &row);) {
        struct call_site *site =
            find_site(finder, row.metric->stacks[row.index], metric_row_labels(row.metric, row.index));
        if (site)
            *(int64_t *)((char *)site + field) += row.value;
    }
}

static int compare_sites(const void *left, const void *right)
{
    const struct call_site *a = left, *b = right;
    int order = COMPARE(b->total_ns, a->total_ns) ?: COMPARE(b->count, a->count) ?: COMPARE(a->call, b->call);
    return order ?: COMPARE(pack_ids(a->place.function, a->place.line), pack_ids(b->place.function, b->place.line));
}

void query_call_sites(const struct query *query, string_id call, string_id file, call_sites *sites)
{
    struct site_finder finder = {query, call, file, sites};
    sites->count = 0;
    add_metric(&finder, METRIC_NAME_CALLS, offsetof(struct call_site, count));
    add_metric(&finder, METRIC_NAME_CALL_TIME, offsetof(struct call_site, total_ns));
    add_metric(&finder, METRIC_NAME_CALL_BYTES, offsetof(struct call_site, bytes));
    u64_map_deinit(&finder.by_row);
    u64_map_deinit(&finder.by_place);
    vector_sort(sites, compare_sites);
}

bool query_call_sites_are_estimated(const struct query *query)
{
    const struct query_metric *metric = query_engine_find_metric(query->engine, METRIC_NAME_CALLS);
    return metric && (metric->flags & METRIC_ESTIMATED);
}
