#include "query/ranks/ranks.h"

#include "query/causes/attribution.h"
#include "query/select/rows.h"

static bool find_rank(const struct profile *profile, thread_id thread, struct rank *rank)
{
    labels_id labels = profile->threads.items[thread].labels;
    const struct label *number = labels ? profile_find_label(profile, labels, "rank") : NULL;
    if (!number)
        return false;
    *rank = (struct rank){(uint64_t)number->value, profile_label_text(profile, labels, "host")};
    if (number->kind == LABEL_TEXT)
        return slice_to_u64(profile_slice(profile, (string_id)number->value), 10, &rank->number);
    return number->kind == LABEL_NUMBER && number->value >= 0;
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(((const struct rank *)left)->number, ((const struct rank *)right)->number);
}

static void list_ranks(const struct query *query, struct rank_table *table)
{
    CLEANUP(u64_map_deinit) struct u64_map numbers = {0};
    CLEANUP(u64_map_deinit) struct u64_map hosts = {0};
    struct rank rank;
    for (thread_id id = 1; id < query->profile->threads.count; id++) {
        if (weight_is_zero(query->sums->by_thread[id]) || !find_rank(query->profile, id, &rank) ||
            u64_map_insert(&numbers, rank.number)->value++)
            continue;
        vector_push(&table->ranks, rank);
        u64_map_insert(&hosts, rank.host);
    }
    vector_sort(&table->ranks, compare_numbers);
    table->host_count = hosts.count;
}

void query_ranks(const struct query *query, struct rank_table *table)
{
    *table = (struct rank_table){0};
    list_ranks(query, table);
    if (table->ranks.count < 2) {
        rank_table_deinit(table);
        return;
    }
    const struct weight *weights = query_thread_weights(query);
    table->rank_of_thread = memory_new_array(uint32_t, query->profile->threads.count);
    for (thread_id id = 1; id < query->profile->threads.count; id++) {
        struct rank key, *rank = NULL;
        if (find_rank(query->profile, id, &key))
            rank = bsearch(&key, table->ranks.items, table->ranks.count, sizeof key, compare_numbers);
        if (rank) {
            table->rank_of_thread[id] = (uint32_t)(rank - table->ranks.items) + 1;
            rank->total += weights[id].value;
        }
    }
}

void rank_table_measure_mpi(struct rank_table *table, const struct query *query)
{
    if (!table->ranks.count)
        return;
    CLEANUP(attribution_deinit) struct attribution attribution;
    attribution_init(&attribution, query);
    for (struct row_cursor row = {0}; query_next_row(query, &row);)
        if (table->rank_of_thread[row.thread] && attribution.blames[row.node].cause == CAUSE_MPI)
            table->ranks.items[table->rank_of_thread[row.thread] - 1].in_mpi += row.value;
}

void rank_table_deinit(struct rank_table *table)
{
    vector_deinit(&table->ranks);
    memory_free(table->rank_of_thread);
    *table = (struct rank_table){0};
}
