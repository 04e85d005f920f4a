#include "views/run.h"

struct metric_row {
    struct query_metric metric;
    bool is_default, is_timed, is_cpu_time, is_estimated, is_tree_estimated;
};

static void get_metric_total(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->metric = &((const struct metric_row *)row)->metric;
}

static const struct view_column metric_columns[] = {
    {CELL_TEXT, "name", NULL, MEMBER(metric_row, metric.name)},
    {CELL_TEXT, "unit", NULL, MEMBER(metric_row, metric.unit)},
    {CELL_VALUE, "total", NULL, MEMBER(metric_row, metric.total), .get = get_metric_total},
    {CELL_COUNT, "samples", NULL, MEMBER(metric_row, metric.samples)},
    {CELL_COUNT, "scale", NULL, MEMBER(metric_row, metric.scale), COLUMN_PAGE_DATA},
    {CELL_FLAG, "isDefault", NULL, MEMBER(metric_row, is_default), COLUMN_PAGE_DATA},
    {CELL_FLAG, "timed", NULL, MEMBER(metric_row, is_timed), COLUMN_PAGE_DATA},
    {CELL_FLAG, "isCpuTime", NULL, MEMBER(metric_row, is_cpu_time), COLUMN_PAGE_DATA},
    {CELL_FLAG, "estimated", NULL, MEMBER(metric_row, is_estimated), COLUMN_PAGE_DATA},
    {CELL_FLAG, "treeEstimated", NULL, MEMBER(metric_row, is_tree_estimated), COLUMN_PAGE_DATA},
};

static void load_metrics(struct view_table *table)
{
    struct query_engine *engine = table->report->query->engine;
    size_t count;
    const struct query_metric *metrics = query_engine_metrics(engine, &count);
    CLEANUP(vector_deinit) VECTOR(struct metric_row) rows = {0};
    for (const struct query_metric *metric = metrics; metric < metrics + count; metric++)
        vector_push(&rows,
                    (struct metric_row){*metric, metric == query_engine_find_metric(engine, NULL),
                                        metric->flags & METRIC_TIMED, metric->flags & METRIC_CPU_TIME,
                                        metric->flags & METRIC_ESTIMATED, metric->flags & METRIC_TREE_ESTIMATED});
    view_table_fill(table, rows.items, rows.count);
}

static const struct row_type metric_rows = ROW_TYPE("Metric", metric_row, metric_columns);
const struct table_type metrics_table = {"metrics", &metric_rows, load_metrics};

static const struct view_column truncation_columns[] = {
    {CELL_COUNT, "other", NULL, MEMBER(quality, truncated[TRUNCATION_OTHER])},
    {CELL_COUNT, "stack_copy", NULL, MEMBER(quality, truncated[TRUNCATION_STACK_COPY])},
    {CELL_COUNT, "no_rule", NULL, MEMBER(quality, truncated[TRUNCATION_NO_RULE])},
    {CELL_COUNT, "no_mapping", NULL, MEMBER(quality, truncated[TRUNCATION_NO_MAPPING])},
    {CELL_COUNT, "bad_rule", NULL, MEMBER(quality, truncated[TRUNCATION_BAD_RULE])},
    {CELL_COUNT, "depth_limit", NULL, MEMBER(quality, truncated[TRUNCATION_DEPTH_LIMIT])},
    {CELL_COUNT, "no_user_state", NULL, MEMBER(quality, truncated[TRUNCATION_NO_USER_STATE])},
};
_Static_assert(ARRAY_COUNT(truncation_columns) == TRUNCATION_COUNT, "a column for each reason");

static const struct row_type truncation_rows = ROW_TYPE("Truncations", quality, truncation_columns, SHAPE_ONE);

struct quality_row {
    struct quality quality;
    uint64_t truncated;
    bool is_finished;
    const struct view_table *truncated_by;
};

static const struct view_column quality_columns[] = {
    {CELL_TEXT, "engine", NULL, MEMBER(quality_row, quality.engine)},
    {CELL_FLAG, "finished", NULL, MEMBER(quality_row, is_finished)},
    {CELL_FLAG, "kernel", NULL, MEMBER(quality_row, quality.kernel_stacks)},
    {CELL_COUNT, "complete", NULL, MEMBER(quality_row, quality.complete)},
    {CELL_COUNT, "truncated", NULL, MEMBER(quality_row, truncated)},
    {CELL_COUNT, "lost", NULL, MEMBER(quality_row, quality.lost)},
    {CELL_COUNT, "unnamed", NULL, MEMBER(quality_row, quality.unnamed)},
    {CELL_COUNT, "skipped_lines", NULL, MEMBER(quality_row, quality.skipped_lines)},
    {CELL_COUNT, "throttled", NULL, MEMBER(quality_row, quality.throttled)},
    {CELL_COUNT, "inferred", NULL, MEMBER(quality_row, quality.inferred)},
    {CELL_TEXT, "event", NULL, MEMBER(quality_row, quality.event)},
    {CELL_COUNT, "rate_hz", NULL, MEMBER(quality_row, quality.rate_hz)},
    {CELL_TABLE, "truncated_by", NULL, MEMBER(quality_row, truncated_by), COLUMN_JSON_DATA, .rows = &truncation_rows},
};

static void load_quality(struct view_table *table)
{
    const struct quality *quality = &table->report->query->profile->quality;
    struct quality_row row = {*quality, quality_truncated(quality), !quality->unfinished,
                              report_new_table(table->report, &truncation_rows, quality, 1)};
    view_table_fill(table, &row, 1);
}

static const struct row_type quality_rows = ROW_TYPE("Quality", quality_row, quality_columns, SHAPE_ONE);
const struct table_type quality_table = {"quality", &quality_rows, load_quality};

static const struct view_column label_columns[] = {
    {CELL_TEXT, "name", NULL, MEMBER(label_row, name)},
    {CELL_TEXT, "value", NULL, MEMBER(label_row, value)},
};

static const struct row_type label_rows = ROW_TYPE("Label", label_row, label_columns);

const struct view_table *report_labels(struct report *report, labels_id labels)
{
    const struct profile *profile = report->query->profile;
    CLEANUP(vector_deinit) VECTOR(struct label_row) rows = {0};
    for (; labels; labels = profile->labels.items[labels].rest) {
        const struct label *label = &profile->labels.items[labels];
        const char *name = report_text(report, label->key);
        if (label->kind == LABEL_TEXT)
            vector_push(&rows, (struct label_row){name, report_text(report, (string_id)label->value)});
        else if (label->kind == LABEL_NUMBER)
            vector_push(&rows, (struct label_row){name, report_printf(report, "%lld", (long long)label->value)});
    }
    return report_new_table(report, &label_rows, rows.items, rows.count);
}

struct run_row {
    struct run run;
    int64_t elapsed_ns;
    const struct view_table *labels;
};

static const char *const endings[RUN_ENDING_COUNT + 1] = {"unknown", "exited", "signalled", "detached"};

static const struct view_column run_columns[] = {
    {CELL_TEXT, "title", NULL, MEMBER(run_row, run.title)},
    {CELL_TEXT, "command", NULL, MEMBER(run_row, run.command)},
    {CELL_TEXT, "origin", NULL, MEMBER(run_row, run.origin)},
    {CELL_TEXT, "host", NULL, MEMBER(run_row, run.host)},
    {CELL_COUNT, "cpu_count", NULL, MEMBER(run_row, run.cpu_count)},
    {CELL_DURATION, "elapsed", NULL, MEMBER(run_row, elapsed_ns)},
    {CELL_DURATION, "user", NULL, MEMBER(run_row, run.user_ns)},
    {CELL_DURATION, "system", NULL, MEMBER(run_row, run.system_ns)},
    {CELL_BYTES, "peak_memory", NULL, MEMBER(run_row, run.peak_memory_bytes)},
    {CELL_TEXT, "ending", NULL, MEMBER(run_row, run.ending), .choices = endings},
    {CELL_ID, "status", NULL, MEMBER(run_row, run.status)},
    {CELL_TEXT, "kernel", NULL, MEMBER(run_row, run.kernel_release), COLUMN_PAGE_DATA},
    {CELL_TEXT, "architecture", NULL, MEMBER(run_row, run.architecture), COLUMN_PAGE_DATA},
    {CELL_DURATION, "sinceEpoch", NULL, MEMBER(run_row, run.start_unix_ns), COLUMN_PAGE_DATA},
    {CELL_TABLE, "labels", NULL, MEMBER(run_row, labels), COLUMN_PAGE_DATA, .rows = &label_rows},
};

static void load_run(struct view_table *table)
{
    const struct run *run = &table->report->query->profile->run;
    view_table_fill(table,
                    &(struct run_row){*run, run->end_ns - run->start_ns, report_labels(table->report, run->labels)}, 1);
}

static const struct row_type run_rows = ROW_TYPE("Run", run_row, run_columns, SHAPE_ONE);
const struct table_type run_table = {"run", &run_rows, load_run};

static const char *const note_kinds[NOTE_KIND_COUNT + 1] = {"info", "denied", "warning"};

static const struct view_column note_columns[] = {
    {CELL_TEXT, "kind", NULL, MEMBER(note, kind), .choices = note_kinds},
    {CELL_TEXT, "text", NULL, MEMBER(note, text)},
    {CELL_TEXT, "advice", NULL, MEMBER(note, advice)},
};

static void load_notes(struct view_table *table)
{
    const struct profile *profile = table->report->query->profile;
    view_table_fill(table, profile->notes.items, profile->notes.count);
}

static const struct row_type note_rows = ROW_TYPE("Note", note, note_columns);
const struct table_type notes_table = {"notes", &note_rows, load_notes};
