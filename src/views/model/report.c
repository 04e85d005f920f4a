#include "views/model/report.h"

void report_deinit(struct report *report)
{
    function_set_deinit(&report->functions);
    vector_deinit(&report->tables);
    vector_deinit(&report->blocks);
    arena_deinit(&report->arena);
}

size_t report_limit(const struct report *report, size_t usual)
{
    int64_t limit = report->options.limit;
    return limit == REPORT_DEFAULT_LIMIT ? usual : limit > 0 && (uint64_t)limit < SIZE_MAX ? (size_t)limit : SIZE_MAX;
}

void *report_copy(struct report *report, const void *data, size_t size)
{
    return size ? memcpy(arena_alloc(&report->arena, size), data, size) : NULL;
}

struct view_table *report_new_table(struct report *report, const struct row_type *rows, const void *items, size_t count)
{
    int64_t total = report->query->total;
    struct view_table table = {report, rows, .printed = SIZE_MAX, .whole = total, .largest = total};
    return view_table_fill(report_copy(report, &table, sizeof table), items, count);
}

struct view_table *view_table_fill(struct view_table *table, const void *items, size_t count)
{
    table->items = report_copy(table->report, items, count * table->rows->size);
    table->count = count;
    return table;
}

struct view_table *view_table_filter(const struct view_table *table, bool (*keeps)(const void *row, uint64_t key),
                                     uint64_t key)
{
    CLEANUP(buffer_deinit) struct buffer kept = {0};
    for_each_row (void, row, table)
        if (keeps(row, key))
            buffer_append(&kept, row, table->rows->size);
    return report_new_table(table->report, table->rows, kept.data, kept.size / table->rows->size);
}

static struct view_table *find_or_load(struct report *report, const struct table_type *type)
{
    vector_for_each (loaded, &report->tables)
        if (loaded->type == type)
            return loaded->table;
    struct view_table *table = report_new_table(report, type->rows, NULL, 0);
    table->printed = type->usual_rows ? report_limit(report, type->usual_rows) : SIZE_MAX;
    table->sort = type->sort_keys && !type->sort ? type->sort_keys[0] : NULL;
    type->load(table);
    vector_push(&report->tables, (struct loaded_table){type, table});
    return table;
}

const struct view_table *report_table(struct report *report, const struct table_type *type)
{
    struct view_table *table = find_or_load(report, type);
    if (!type->sort_keys)
        return table;
    size_t key = 0;
    for (size_t other = 1; report->options.sort && type->sort_keys[other]; other++)
        key = strcmp(type->sort_keys[other], report->options.sort) == 0 ? other : key;
    if (table->sort == type->sort_keys[key])
        return table;
    if (type->sort)
        type->sort(table, key);
    else
        view_table_sort(table, key ? type->sort_keys[key] : NULL);
    table->sort = type->sort_keys[key];
    return table;
}

const char *report_take_text(struct report *report, struct buffer *text)
{
    const char *copy = arena_copy(&report->arena, buffer_slice(text));
    text->size = 0;
    return copy;
}

const char *report_printf(struct report *report, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    return report_take_text(report, &text);
}

void report_add(struct report *report, struct view_block block)
{
    block.text = block.text ?: "";
    block.label = block.label ?: "";
    block.remark = block.remark ?: "";
    vector_push(&report->blocks, block);
}

void report_add_gap(struct report *report)
{
    report_add(report, (struct view_block){BLOCK_GAP});
}

void report_add_text(struct report *report, enum style style, const char *text)
{
    report_add(report, (struct view_block){BLOCK_TEXT, text, style});
}

void report_add_titled_table(struct report *report, const char *title, const struct view_table *table)
{
    report_add_gap(report);
    if (title)
        report_add_text(report, STYLE_STRONG, title);
    report_add(report, (struct view_block){BLOCK_TABLE, .table = table});
}

void report_add_table(struct report *report, const struct table_type *type)
{
    const struct view_table *table = report_table(report, type);
    if (table->count) {
        report_add_titled_table(report, NULL, table);
    } else if (type->empty) {
        report_add_gap(report);
        report_add_text(report, STYLE_WARM, table->remark ?: type->empty);
    }
}

void report_add_section(struct report *report, const char *title, const char *remark, const struct table_type *type)
{
    const struct view_table *table = report_table(report, type);
    if (!table->count)
        return;
    report_add_gap(report);
    report_add(report, (struct view_block){BLOCK_HEADING, title, .remark = remark});
    report_add(report, (struct view_block){BLOCK_TABLE, .indent = 3, .table = table, .is_excerpt = true});
}

const char *report_command_line(struct report *report, const char *words)
{
    for (size_t i = 0; i < report->options.file_count; i++)
        if (strcmp(report->options.files[i], "-") == 0)
            return NULL;
    CLEANUP(buffer_deinit) struct buffer command = {0};
    command_line_append(&command, words, report_files(report), &report->query->selection);
    return report_take_text(report, &command);
}

void report_suggest(struct report *report, uint32_t indent, const char *words)
{
    const char *command = report_command_line(report, words);
    if (command)
        report_add(report, (struct view_block){BLOCK_COMMAND, command, .indent = indent});
}

const char *report_function_name(const struct report *report, function_id function)
{
    return (report->options.full_names ? query_function_name : query_function_short_name)(report->query, function);
}

const char *report_glob(struct report *report, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer glob = {0};
    for (; *name; name++) {
        if (strchr("*?[\\", *name))
            buffer_append_char(&glob, '\\');
        buffer_append_char(&glob, *name);
    }
    return report_take_text(report, &glob);
}
