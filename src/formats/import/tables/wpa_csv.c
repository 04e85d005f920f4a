/* The CPU Usage (Sampled) table of Windows Performance Analyzer. An export has a whole stack in each row,
 * "[Root]/module!function/...". A copy from the window has a tree, drawn with bars, whose values are inclusive. */
#include "formats/import/frames.h"
#include "formats/import/tables/csv.h"
#include "formats/import/tables/outline.h"
#include "formats/text_scan.h"

enum { WEIGHT, COUNT };

struct wpa_reader {
    struct csv_table table;
    int process, thread, thread_name, module, function, time, values[2];
    struct csv_unit weight_unit;
    struct outline outline; /* its columns serve whole stacks too */
    bool is_tree;

    /* Rows without a stack are the totals of a group, and name the process and thread of the rows below. */
    struct thread group;
    u64_vector last_at_bars; /* the depth of the last row of a tree with that many bars */
};

static bool is_header(const struct csv_row *row)
{
    return csv_row_find(row, "Stack") != NO_COLUMN &&
           (csv_row_find(row, "Weight*") != NO_COLUMN || csv_row_find(row, "Count") != NO_COLUMN);
}

static const struct csv_kind kind = {"Stack", is_header, "a Stack column and a Weight or Count"};

static struct slice cell(const struct wpa_reader *reader, int column)
{
    return csv_row_cell(&reader->table.row, column);
}

static void choose_columns(struct wpa_reader *reader)
{
    struct csv_table *table = &reader->table;
    const struct csv_row *header = &table->header;
    table->name_column = csv_row_find(header, "Stack");
    reader->process = csv_row_find(header, "Process");
    if (reader->process == NO_COLUMN)
        reader->process = csv_row_find(header, "Process Name");
    reader->thread = csv_row_find(header, "Thread ID");
    reader->thread_name = csv_row_find(header, "Thread Name");
    reader->module = csv_row_find(header, "Module");
    reader->function = csv_row_find(header, "Function");
    reader->time = csv_row_find(header, "TimeStamp*");
    reader->values[WEIGHT] = csv_row_find(header, "Weight*");
    reader->values[COUNT] = csv_row_find(header, "Count");

    struct slice weight = csv_row_cell(header, reader->values[WEIGHT]), symbol;
    reader->weight_unit = (struct csv_unit){QUANTITY_TIME, NS_PER_MS};
    if (text_take_last_group(&weight, &symbol))
        csv_unit_find(symbol, &reader->weight_unit);
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice start = text_clean_pasted(input_peek(table->import->input, DETECT_BYTES), &storage);
    reader->is_tree = slice_find(start, "|- ") || slice_find(start, "|  ");
    uint32_t flags = reader->time != NO_COLUMN && !reader->is_tree ? METRIC_TIMED : 0;
    if (reader->values[WEIGHT] != NO_COLUMN)
        outline_add_column(&reader->outline,
                           (struct outline_column){csv_metric(table, SLICE("cpu"), QUANTITY_TIME, flags), true});
    if (reader->values[COUNT] != NO_COLUMN)
        outline_add_column(
            &reader->outline,
            (struct outline_column){csv_metric(table, SLICE("samples"), QUANTITY_COUNT, flags), true, true});
}

static bool read_values(const struct wpa_reader *reader, int64_t *values)
{
    struct csv_unit units[] = {[WEIGHT] = reader->weight_unit, [COUNT] = {QUANTITY_COUNT, 1}};
    for (size_t i = 0; i < ARRAY_COUNT(units); i++)
        if (reader->values[i] != NO_COLUMN && !csv_value(&reader->table, reader->values[i], &units[i], values++))
            return false;
    return true;
}

static thread_id read_thread(struct wpa_reader *reader)
{
    struct profile *profile = reader->table.import->profile;
    struct thread *thread = &reader->group;
    struct slice process = cell(reader, reader->process);
    int64_t tid;
    if (process.size) {
        *thread = (struct thread){0};
        text_take_pid(&process, &thread->pid);
        thread->name = thread->process_name = profile_intern(profile, process);
    }
    if (text_to_count(cell(reader, reader->thread), &tid)) {
        thread->tid = (uint32_t)tid;
        thread->name = thread->process_name;
    }
    if (cell(reader, reader->thread_name).size)
        thread->name = profile_intern(profile, cell(reader, reader->thread_name));
    return thread->name || thread->tid ? profile_intern_thread(profile, *thread) : 0;
}

static location_id locate(struct import *import, struct slice module, struct slice name)
{
    bool is_unknown = !name.size || slice_is(name, "?") || slice_is(name, "<Symbols disabled>");
    return import_frame(import, (struct foreign_frame){is_unknown ? SLICE(FRAME_UNKNOWN) : name, NAME_AS_WRITTEN,
                                                       slice_is(module, "?") ? 0 : import_module(import, module)});
}

/* "module!function" */
static location_id read_frame(struct import *import, struct slice text)
{
    struct slice module = SLICE("");
    text_cut(text, "!", &module, &text);
    return locate(import, module, text);
}

/* A '/' is part of a name, as in "operator/", unless "module!" follows it. */
static struct slice take_frame(struct slice *stack)
{
    struct slice rest = *stack, part, frame = *stack;
    while (text_cut(rest, "/", &part, &rest)) {
        struct slice next = rest, ignored;
        text_cut(rest, "/", &next, &ignored);
        if (slice_find(next, "!") || (next.size && !slice_ends_with(part, "operator"))) {
            frame.size = (size_t)(rest.data - 1 - frame.data);
            *stack = rest;
            return frame;
        }
    }
    stack->size = 0;
    return frame;
}

static struct error *add_whole_stack(struct wpa_reader *reader, const struct outline_row *values)
{
    struct import *import = reader->table.import;
    const struct outline *outline = &reader->outline;
    struct row row = {.thread = values->thread, .samples = 1};
    struct csv_unit seconds = {QUANTITY_TIME, NS_PER_SECOND};
    bool has_time = cell(reader, reader->time).size && csv_value(&reader->table, reader->time, &seconds, &row.time_ns);
    struct slice stack = cell(reader, reader->table.name_column), function = cell(reader, reader->function);
    if (!stack.size && function.size)
        row.stack = profile_intern_stack(import->profile, 0, locate(import, cell(reader, reader->module), function));
    else if (!stack.size && !has_time)
        return NULL;
    for (size_t depth = 0; stack.size; depth++) {
        TRY(import_check_depth(depth));
        struct slice frame = take_frame(&stack);
        if (!slice_is(frame, "[Root]") && !slice_is(frame, "n/a"))
            row.stack = profile_intern_stack(import->profile, row.stack, read_frame(import, frame));
    }
    if (reader->values[COUNT] != NO_COLUMN)
        row.samples = (uint64_t)values->values[outline->column_count - 1];
    for (size_t i = 0; i < outline->column_count; i++) {
        if (!has_time && (outline->columns[i].metric->flags & METRIC_TIMED))
            metric_drop_times(outline->columns[i].metric);
        row.value = values->values[i];
        TRY(import_add_row(outline->columns[i].metric, row));
    }
    return NULL;
}

/* "|- name" is one of several children of the last row with a bar fewer. "|  name" is the only child of the row above.
 * False for a row that is no node of the tree. */
static bool place_in_tree(struct wpa_reader *reader, struct outline_row *row)
{
    struct slice name = cell(reader, reader->table.name_column);
    size_t bars = 0;
    for (; text_take_prefix(&name, "|"); bars++)
        name = slice_skip(name, slice_starts_with(name, "- ") ? 0 : text_indent(name));
    bool is_branch = bars && text_take_prefix(&name, "- ");
    if (!name.size || slice_ends_with(name, "<itself>"))
        return false;
    u64_vector *last = &reader->last_at_bars;
    bool is_root = slice_is(name, "[Root]") || (!bars && !slice_find(name, "!"));
    if (!is_root && last->count)
        row->depth = (size_t)last->items[MIN(bars - is_branch, last->count - 1)] + 1;
    bars = MIN(bars, last->count);
    vector_resize(last, bars + 1);
    last->items[bars] = row->depth;
    if (!slice_is(name, "[Root]") && !slice_is(name, "n/a"))
        row->location = read_frame(reader->table.import, name);
    return true;
}

/* A damaged row still says whose the rows below it are. */
static void skip_row(struct wpa_reader *reader, const char *why)
{
    struct outline_row row = {0};
    bool is_row = csv_is_full(&reader->table);
    if (is_row)
        read_thread(reader);
    bool is_node = is_row && reader->is_tree && place_in_tree(reader, &row);
    outline_skip(&reader->outline, reader->table.line, is_node ? row.depth : OUTLINE_NO_ROW, why);
}

static void wpa_reader_deinit(struct wpa_reader *reader)
{
    csv_deinit(&reader->table);
    outline_deinit(&reader->outline);
    vector_deinit(&reader->last_at_bars);
}

static struct error *wpa_read(struct import *import)
{
    CLEANUP(wpa_reader_deinit) struct wpa_reader reader = {.outline = {import}};
    TRY(csv_open(&reader.table, import, &kind));
    choose_columns(&reader);
    for (bool is_whole; csv_next(&reader.table, &is_whole);) {
        struct outline_row row = {0};
        if (!is_whole || !read_values(&reader, row.values)) {
            skip_row(&reader, is_whole ? "a value is not a number" : "its cells do not fit the header");
            continue;
        }
        row.thread = read_thread(&reader);
        if (!reader.is_tree)
            TRY(import_at_line(import, add_whole_stack(&reader, &row)));
        else if (place_in_tree(&reader, &row))
            TRY(outline_add(&reader.outline, &row));
    }
    return outline_finish(&reader.outline);
}

static enum match wpa_detect(struct slice start)
{
    return csv_detect(start, &kind) ? MATCH_CERTAIN : MATCH_NONE;
}

const struct importer wpa_csv_importer = {"wpa-csv", "sampled CPU usage from Windows Performance Analyzer", wpa_detect,
                                          wpa_read, .reads_pasted_text = true};
