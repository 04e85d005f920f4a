/* The views of threads and of processes. */
#include "views/threads.h"

#include "query/waits/waits.h"
#include "views/run.h"

static const char *const sort_keys[] = {"total", "name", NULL};

enum { USUAL_ROWS = 40, USUAL_MEMBERS = 8 };

typedef VECTOR(struct thread_row) thread_rows;

enum { POOLS, PROCESSES };

static struct thread_row describe(struct report *report, struct thread_cost cost, thread_id id)
{
    const struct thread *thread = &report->query->profile->threads.items[id];
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for_each_row (struct label_row, label, report_labels(report, thread->labels))
        buffer_printf(&text, "%s%s=%s", text.size ? " " : "", label->name, label->value);
    cost.name = arena_copy(&report->arena, slice_from_string(cost.name));
    return (struct thread_row){cost, thread->pid, thread->tid, report_take_text(report, &text)};
}

static void get_name(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    if (!*cell->text)
        cell->text = ((const struct thread_row *)row)->cost.thread ? "[unnamed]" : "[not given]";
}

/* clang-format off */
#define AMOUNT_COLUMNS(window)                                                                                         \
    {CELL_TEXT, "name", NULL, MEMBER(thread_row, cost.name)},                                                           \
    {CELL_SHARE, "total", "Total", MEMBER(thread_row, cost.total)},                                                     \
    {CELL_VALUE, NULL, "", MEMBER(thread_row, cost.total)},                                                             \
    {CELL_BAR, NULL, "", MEMBER(thread_row, cost.total), .drop_rank = 9, .least_window = (window)},                     \
    {CELL_SAMPLES, "samples", "Samples", MEMBER(thread_row, cost.samples), .style = STYLE_FAINT, .drop_rank = 3,        \
     .least_window = (window)}

#define LABELS_COLUMN                                                                                                  \
    {CELL_TEXT, NULL, "Labels", MEMBER(thread_row, labels), .style = STYLE_FAINT, .least_width = 16, .drop_rank = 4}
/* clang-format on */

/* A timeline follows them, and needs the room. */
static const struct view_column thread_columns[] = {
    AMOUNT_COLUMNS(WINDOW_WIDEST),
    {CELL_ID, "pid", NULL, MEMBER(thread_row, pid)},
    {CELL_ID, "tid", "TID", MEMBER(thread_row, tid), COLUMN_HIDES_ZERO, STYLE_FAINT, .least_window = WINDOW_WIDE},
    {CELL_TEXT, NULL, "Thread", MEMBER(thread_row, cost.name), COLUMN_MAIN, .get = get_name, .least_width = 16,
     .cut = TEXT_CUT_MIDDLE},
    {CELL_ID, "id", NULL, MEMBER(thread_row, cost.thread), COLUMN_PAGE_DATA},
};

static const struct row_type thread_rows_type = ROW_TYPE("ThreadRow", thread_row, thread_columns);

static void fill_from_list(struct view_table *table, const struct thread_cost *costs, size_t count, bool are_pools)
{
    CLEANUP(vector_deinit) thread_rows rows = {0};
    for (size_t i = 0; i < count; i++)
        vector_push(&rows,
                    describe(table->report, costs[i], are_pools && costs[i].thread_count != 1 ? 0 : costs[i].thread));
    view_table_fill(table, rows.items, rows.count);
}

/* The same pass finds the pools and the processes, whose two tables become the `source`. */
static void load_threads(struct view_table *table)
{
    CLEANUP(thread_table_deinit) struct thread_table found;
    query_thread_costs(table->report->query, &found);
    struct view_table others[] = {*table, *table};
    fill_from_list(table, found.threads.items, found.threads.count, false);
    fill_from_list(&others[POOLS], found.pools.items, found.pools.count, true);
    fill_from_list(&others[PROCESSES], found.processes.items, found.processes.count, false);
    table->source = report_copy(table->report, others, sizeof others);
}

static struct narrowing narrow_to_threads(const struct view_table *table, const void *item)
{
    const struct thread_row *row = item;
    const char *name = row->cost.name;
    if (row->tid)
        return (struct narrowing){"thread", report_printf(table->report, "%u", row->tid)};
    return (struct narrowing){*name ? "thread" : NULL,
                              row->cost.thread_count > 1 ? name : report_glob(table->report, name)};
}

const struct table_type threads_table = {"threads", &thread_rows_type, load_threads, sort_keys};

static void load_tracks(struct view_table *table)
{
    struct report *report = table->report;
    const struct profile *profile = report->query->profile;
    AUTO_FREE int64_t *totals = memory_new_array(int64_t, profile->threads.count * THREAD_STATE_COUNT);
    if (query_has_waits(report->query))
        query_thread_state_totals(report->query, totals);
    CLEANUP(vector_deinit) thread_rows rows = {0};
    for_each_row (struct thread_row, row, report_table(report, &threads_table)) {
        vector_push(&rows, *row);
        memset(&totals[(size_t)row->cost.thread * THREAD_STATE_COUNT], 0, THREAD_STATE_COUNT * sizeof *totals);
    }
    for (thread_id id = 0; id < profile->threads.count; id++) {
        bool has_time = false;
        for (size_t state = 0; state < THREAD_STATE_COUNT; state++)
            has_time |= totals[(size_t)id * THREAD_STATE_COUNT + state] != 0;
        const char *name = report_text(report, profile->threads.items[id].name);
        if (has_time)
            vector_push(&rows, describe(report, (struct thread_cost){.thread = id, 1, name}, id));
    }
    view_table_fill(table, rows.items, rows.count);
}

const struct table_type tracks_table = {"tracks", &thread_rows_type, load_tracks, .narrow = narrow_to_threads};

static void get_pool_name(const struct view_table *table, const void *row, struct view_cell *cell)
{
    uint32_t count = ((const struct thread_row *)row)->cost.thread_count;
    get_name(table, row, cell);
    if (count > 1) {
        cell->style = STYLE_STRONG;
        cell->note = report_printf(table->report, " (%s threads)", format_count(count).text);
    }
}

static bool is_in_pool(const void *row, uint64_t pool)
{
    return ((const struct thread_row *)row)->cost.group == pool;
}

static void get_members(const struct view_table *table, const void *row, struct view_cell *cell)
{
    const struct thread_cost *pool = &((const struct thread_row *)row)->cost;
    if (pool->thread_count == 1)
        return;
    struct view_table *members =
        view_table_filter(report_table(table->report, &threads_table), is_in_pool, pool->group);
    members->rows = table->rows;
    members->printed = report_limit(table->report, USUAL_MEMBERS);
    cell->table = members;
}

static const struct view_column pool_columns[] = {
    AMOUNT_COLUMNS(WINDOW_WIDE),
    {CELL_COUNT, "threads", NULL, MEMBER(thread_row, cost.thread_count)},
    {CELL_ID, NULL, "PID", MEMBER(thread_row, pid), COLUMN_HIDES_ZERO, STYLE_FAINT, .drop_rank = 2},
    {CELL_ID, NULL, "TID", MEMBER(thread_row, tid), COLUMN_HIDES_ZERO, STYLE_FAINT},
    {CELL_TEXT, NULL, "Thread", MEMBER(thread_row, cost.name), COLUMN_MAIN, .get = get_pool_name, .sort = "name",
     .least_width = 28},
    LABELS_COLUMN,
    {CELL_TABLE, NULL, "", .flags = COLUMN_UNFOLDS, .get = get_members},
};

static void load_pools(struct view_table *table)
{
    const struct view_table *others = report_table(table->report, &threads_table)->source;
    view_table_fill(table, others[POOLS].items, others[POOLS].count);
}

static const struct row_type pool_rows = ROW_TYPE("PoolRow", thread_row, pool_columns);
const struct table_type pools_table = {"pools",   &pool_rows, load_pools,
                                       sort_keys, USUAL_ROWS, .narrow = narrow_to_threads};
const struct view_type threads_view = {"threads", "Threads", &pools_table};

static const struct view_column process_columns[] = {
    AMOUNT_COLUMNS(WINDOW_WIDE),
    {CELL_COUNT, "threads", "Threads", MEMBER(thread_row, cost.thread_count), .drop_rank = 2},
    {CELL_ID, "pid", "PID", MEMBER(thread_row, pid), COLUMN_HIDES_ZERO, STYLE_FAINT},
    {CELL_TEXT, NULL, "Process", MEMBER(thread_row, cost.name), COLUMN_MAIN, .get = get_name, .sort = "name",
     .least_width = 24},
    LABELS_COLUMN,
};

static void load_processes(struct view_table *table)
{
    const struct view_table *others = report_table(table->report, &threads_table)->source;
    view_table_fill(table, others[PROCESSES].items, others[PROCESSES].count);
}

static struct narrowing narrow_to_process(const struct view_table *table, const void *item)
{
    const struct thread_row *row = item;
    const char *value =
        row->pid ? report_printf(table->report, "%u", row->pid) : report_glob(table->report, row->cost.name);
    return (struct narrowing){*value ? "process" : NULL, value};
}

static const struct row_type process_rows = ROW_TYPE("ProcessRow", thread_row, process_columns);
static const struct table_type processes_table = {"processes", &process_rows, load_processes,
                                                  sort_keys,   USUAL_ROWS,    .narrow = narrow_to_process};
const struct view_type processes_view = {"processes", "Processes", &processes_table};
