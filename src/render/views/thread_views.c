/* The views of threads and of processes. */
#include "render/views/view.h"

#include "query/timeline/threads.h"

enum { BY_TOTAL, BY_NAME };
static const char *const sort_keys[] = {"total", "name", NULL};

/* Of a pool's threads, without --limit. */
enum { MEMBERS_SHOWN = 8 };

static int compare_names(const void *left, const void *right)
{
    const struct thread_cost *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->thread, b->thread);
}

static void find_threads(const struct report *report, struct thread_table *threads)
{
    query_thread_costs(report->query, threads);
    if (report->sort == BY_NAME) {
        vector_sort(&threads->threads, compare_names);
        vector_sort(&threads->pools, compare_names);
        vector_sort(&threads->processes, compare_names);
    }
}

static void add_id(struct table *table, uint32_t id)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (id)
        buffer_append_u64(&text, id);
    table_add(table, STYLE_FAINT, buffer_string(&text));
}

static void add_amounts(const struct report *report, struct table *table, const struct thread_cost *cost)
{
    report_add_value(report, table, cost->total);
    report_add_bar(report, table, cost->total, report->query->total);
    report_add_samples(report, table, cost->samples);
}

static void add_labels(const struct profile *profile, struct table *table, labels_id labels)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (; labels; labels = profile->labels.items[labels].rest) {
        const struct label *label = &profile->labels.items[labels];
        if (label->kind != LABEL_TEXT && label->kind != LABEL_NUMBER)
            continue;
        buffer_printf(&text, "%s%s=", text.size ? " " : "", profile_text(profile, label->key));
        if (label->kind == LABEL_TEXT)
            buffer_append_string(&text, profile_text(profile, (string_id)label->value));
        else
            buffer_append_i64(&text, label->value);
    }
    table_add(table, STYLE_FAINT, buffer_string(&text));
}

static const char *shown_name(const struct thread_cost *cost)
{
    return cost->name[0] ? cost->name : cost->thread ? "[unnamed]" : "[not given]";
}

static void add_thread(const struct report *report, struct table *table, const struct thread_cost *cost,
                       const char *branch)
{
    const struct profile *profile = report->query->profile;
    const struct thread *thread = &profile->threads.items[cost->thread_count == 1 ? cost->thread : 0];
    AUTO_FREE char *size = string_printf(" (%s threads)", format_count(cost->thread_count).text);
    add_amounts(report, table, cost);
    add_id(table, thread->pid);
    add_id(table, thread->tid);
    table_add_cell(table, (struct table_cell){shown_name(cost), cost->thread_count > 1 ? STYLE_STRONG : STYLE_PLAIN,
                                              branch, cost->thread_count > 1 ? size : ""});
    add_labels(profile, table, thread->labels);
}

/* Returns how many it leaves out. */
static size_t add_members(const struct report *report, struct table *table, const struct thread_table *threads,
                          const struct thread_cost *pool)
{
    size_t limit = report->options->limit == REPORT_DEFAULT_LIMIT ? MEMBERS_SHOWN : report->limit, added = 0;
    vector_for_each (thread, &threads->threads) {
        if (thread->group != pool->group)
            continue;
        add_thread(report, table, thread, ++added == pool->thread_count ? "└ " : "├ ");
        if (added == limit)
            break;
    }
    return pool->thread_count - added;
}

static void write_threads(const struct report *report)
{
    static const struct table_column columns[] = {
        COLUMN_NUMBER("Total", 0),
        COLUMN_NUMBER("", 0),
        COLUMN_BAR,
        COLUMN_NUMBER("Samples", 3),
        COLUMN_NUMBER("PID", 2),
        COLUMN_NUMBER("TID", 0),
        {"Thread", .least_width = 28},
        {"Labels", .least_width = 16, .drop_rank = 4},
    };
    CLEANUP(thread_table_deinit) struct thread_table threads;
    find_threads(report, &threads);
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    size_t left_out = 0;
    for (size_t i = 0; i < threads.pools.count; i++) {
        const struct thread_cost *pool = &threads.pools.items[i];
        if (i >= report->limit) {
            left_out += pool->thread_count;
            continue;
        }
        add_thread(report, &table, pool, "");
        if (pool->thread_count > 1)
            left_out += add_members(report, &table, &threads, pool);
    }
    report_write_table(report, &table, left_out);
}

static void write_amounts_json(const struct report *report, const struct thread_cost *cost, struct json *json)
{
    report_json_value(report, "total", cost->total, json);
    json_unsigned(json, "samples", cost->samples);
    json_end_object(json);
}

void report_json_threads(const struct report *report, struct json *json)
{
    CLEANUP(thread_table_deinit) struct thread_table threads;
    query_thread_costs(report->query, &threads);
    if (report->options->sort && strcmp(report->options->sort, sort_keys[BY_NAME]) == 0)
        vector_sort(&threads.threads, compare_names);
    json_begin_array(json, "threads");
    vector_for_each (cost, &threads.threads) {
        const struct thread *thread = &report->query->profile->threads.items[cost->thread];
        json_begin_object(json, NULL);
        json_string(json, "name", cost->name);
        json_unsigned(json, "pid", thread->pid);
        json_unsigned(json, "tid", thread->tid);
        write_amounts_json(report, cost, json);
    }
    json_end_array(json);
}

static void write_groups_json(const struct report *report, bool processes, struct json *json)
{
    CLEANUP(thread_table_deinit) struct thread_table threads;
    find_threads(report, &threads);
    const struct thread_cost *groups = processes ? threads.processes.items : threads.pools.items;
    size_t count = processes ? threads.processes.count : threads.pools.count;
    json_begin_array(json, processes ? "processes" : "pools");
    for (size_t i = 0; i < MIN(count, report->limit); i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", groups[i].name);
        if (processes)
            json_unsigned(json, "pid", report->query->profile->threads.items[groups[i].thread].pid);
        json_unsigned(json, "threads", groups[i].thread_count);
        write_amounts_json(report, &groups[i], json);
    }
    json_end_array(json);
}

static void write_pools_json(const struct report *report, struct json *json)
{
    write_groups_json(report, false, json);
}

const struct report_view threads_view = {
    "threads", sort_keys, .text_limit = 40, .write_text = write_threads, .write_json = write_pools_json,
};

static void write_processes(const struct report *report)
{
    static const struct table_column columns[] = {
        COLUMN_NUMBER("Total", 0),
        COLUMN_NUMBER("", 0),
        COLUMN_BAR,
        COLUMN_NUMBER("Samples", 3),
        COLUMN_NUMBER("Threads", 2),
        COLUMN_NUMBER("PID", 0),
        {"Process", .least_width = 24},
        {"Labels", .least_width = 16, .drop_rank = 4},
    };
    const struct profile *profile = report->query->profile;
    CLEANUP(thread_table_deinit) struct thread_table threads;
    find_threads(report, &threads);
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    size_t count = MIN(threads.processes.count, report->limit);
    for (size_t i = 0; i < count; i++) {
        const struct thread_cost *process = &threads.processes.items[i];
        add_amounts(report, &table, process);
        table_add(&table, STYLE_PLAIN, format_count(process->thread_count).text);
        add_id(&table, profile->threads.items[process->thread].pid);
        table_add(&table, STYLE_PLAIN, shown_name(process));
        add_labels(profile, &table, profile->threads.items[process->thread].labels);
    }
    report_write_table(report, &table, threads.processes.count - count);
}

static void write_processes_json(const struct report *report, struct json *json)
{
    write_groups_json(report, true, json);
}

const struct report_view processes_view = {
    "processes", sort_keys, .text_limit = 40, .write_text = write_processes, .write_json = write_processes_json,
};
