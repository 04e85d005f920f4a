/* What reports add for a merge of MPI ranks: the view of ranks, and each function's spread over them. */
#include "views/ranks.h"

#include "views/heading.h"

enum { USUAL_ROWS = 40 };

const struct rank_cost *report_rank_costs(struct report *report)
{
    CLEANUP(rank_table_deinit) struct rank_table table;
    query_ranks(report->query, &table);
    AUTO_FREE struct rank_cost *costs = query_rank_costs(report->query, &table);
    return costs ? report_copy(report, costs, report->query->profile->functions.count * sizeof *costs) : NULL;
}

/* The cell has the function as its number. */
static const struct rank_cost *find_cost(const struct view_table *table, struct view_cell *cell)
{
    static const struct rank_cost none;
    cell->is_blank = !table->source;
    return table->source ? (const struct rank_cost *)table->source + cell->number : &none;
}

void get_least(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->number = find_cost(table, cell)->total.least;
}

void get_mean(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->number = find_cost(table, cell)->total.mean;
}

void get_most(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    const struct rank_spread *spread = &find_cost(table, cell)->total;
    cell->number = spread->most;
    cell->style = spread->most / 3 * 2 >= spread->mean ? STYLE_WARM : STYLE_PLAIN;
}

void get_most_rank(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->number = (int64_t)find_cost(table, cell)->total.most_rank;
}

static const struct view_column spread_columns[] = {
    {CELL_VALUE, "min", NULL, MEMBER(rank_spread, least)},
    {CELL_VALUE, "mean", NULL, MEMBER(rank_spread, mean)},
    {CELL_VALUE, "max", NULL, MEMBER(rank_spread, most)},
    {CELL_ID, "min_rank", NULL, MEMBER(rank_spread, least_rank)},
    {CELL_ID, "max_rank", NULL, MEMBER(rank_spread, most_rank)},
};

const struct row_type spread_rows = ROW_TYPE("RankSpread", rank_spread, spread_columns, SHAPE_ONE);

void get_self_spread(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    if (table->source)
        cell->table = report_new_table(table->report, &spread_rows, &find_cost(table, cell)->self, 1);
}

void get_total_spread(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    if (table->source)
        cell->table = report_new_table(table->report, &spread_rows, &find_cost(table, cell)->total, 1);
}

static void get_work(const struct view_table *table, const void *row, struct view_cell *cell)
{
    const struct rank *rank = row;
    cell->number = rank->total - rank->in_mpi;
    cell->style = cell->number == table->largest ? STYLE_WARM : STYLE_PLAIN;
}

static const struct view_column columns[] = {
    {CELL_ID, "rank", "Rank", MEMBER(rank, number)},
    {CELL_VALUE, "work", "Work", .flags = COLUMN_PAGE_DATA, .get = get_work},
    {CELL_BAR, NULL, "", .get = get_work, .drop_rank = 9},
    {CELL_VALUE, "in_mpi", "In MPI", MEMBER(rank, in_mpi)},
    {CELL_VALUE, "total", "Total", MEMBER(rank, total), .drop_rank = 1},
    {CELL_TEXT, "host", "Host", MEMBER(rank, host), COLUMN_MAIN, STYLE_FAINT, .least_width = 16, .drop_rank = 2},
};

/* Where not all fit, the busiest are the ones to show. */
static void load(struct view_table *table)
{
    CLEANUP(rank_table_deinit) struct rank_table ranks;
    query_ranks(table->report->query, &ranks);
    rank_table_measure_mpi(&ranks, table->report->query);
    view_table_fill(table, ranks.ranks.items, ranks.ranks.count);
    table->largest = 0;
    vector_for_each (rank, &ranks.ranks)
        table->largest = MAX(table->largest, rank->total - rank->in_mpi);
    if (!table->report->options.sort && table->count > table->printed)
        view_table_sort(table, "work");
}

static struct narrowing narrow(const struct view_table *table, const void *row)
{
    unsigned long long number = ((const struct rank *)row)->number;
    return (struct narrowing){"where", report_printf(table->report, "rank=%llu", number)};
}

static bool has_ranks(const struct query *query)
{
    CLEANUP(rank_table_deinit) struct rank_table ranks;
    query_ranks(query, &ranks);
    return ranks.ranks.count;
}

static const struct row_type rank_rows = ROW_TYPE("RankRow", rank, columns);
static const struct table_type ranks_table = {
    "ranks",
    &rank_rows,
    load,
    (const char *const[]){"rank", "work", "total", NULL},
    USUAL_ROWS,
    "There are no ranks to compare. Record each with -o 'run.%r.sear', and name all the files.",
    .narrow = narrow,
};
const struct view_type ranks_view = {"ranks", "Ranks", &ranks_table, has_ranks};
