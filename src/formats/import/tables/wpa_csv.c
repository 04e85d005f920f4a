/* The CPU Usage (Sampled) table of Windows Performance Analyzer. An export has a whole stack in each row,
 * "[Root]/module!function/...". A copy from the window has a tree, drawn with bars, whose values are inclusive. */
#include "formats/import/frames.h"
#include "formats/import/tables/tree_table.h"
#include "formats/text/scan.h"

struct wpa_state {
    int process, thread, thread_name, function, time;
    bool is_tree;

    /* Rows without a stack are the totals of a group, and name the process and thread of the rows below. */
    struct thread group;
    u64_vector last_at_bars; /* the depth of the last row of a tree with that many bars */
};

static bool is_header(const struct csv_row *row)
{
    return csv_row_has(row, "Stack") && csv_row_has(row, "Weight*|Count");
}

static struct slice cell(const struct tree_table *tree, int column)
{
    return csv_row_cell(&tree->table.row, column);
}

static void choose_columns(struct tree_table *tree)
{
    struct wpa_state *state = tree->state;
    const struct csv_row *header = &tree->table.header;
    tree->table.name_column = csv_row_find(header, "Stack");
    tree->module_column = csv_row_find(header, "Module");
    state->process = csv_row_find(header, "Process|Process Name");
    state->thread = csv_row_find(header, "Thread ID");
    state->thread_name = csv_row_find(header, "Thread Name");
    state->function = csv_row_find(header, "Function");
    state->time = csv_row_find(header, "TimeStamp*");

    struct slice weight = csv_row_cell(header, csv_row_find(header, "Weight*")), symbol;
    struct tree_column columns[] = {{"Weight*", "cpu", {CSV_TIME, NS_PER_MS}, true},
                                    {"Count", "samples", {CSV_COUNT, 1}, true}};
    if (text_take_last_group(&weight, &symbol))
        csv_unit_find(symbol, &columns[0].unit);
    tree_table_add_columns(tree, columns, ARRAY_COUNT(columns));

    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice start = text_clean_pasted(input_peek(tree->table.import->input, DETECT_BYTES), &storage);
    state->is_tree = slice_find(start, "|- ") || slice_find(start, "|  ");
    for (size_t i = 0; i < tree->outline.column_count && state->time != NO_COLUMN && !state->is_tree; i++)
        tree->outline.columns[i].metric->flags |= METRIC_TIMED;
}

static thread_id read_thread(struct tree_table *tree)
{
    struct wpa_state *state = tree->state;
    struct profile *profile = tree->table.import->profile;
    struct thread *thread = &state->group;
    struct slice process = cell(tree, state->process);
    int64_t tid;
    if (process.size) {
        *thread = (struct thread){0};
        text_take_pid(&process, &thread->pid);
        thread->name = thread->process_name = profile_intern(profile, process);
    }
    if (text_to_count(cell(tree, state->thread), &tid)) {
        thread->tid = (uint32_t)tid;
        thread->name = thread->process_name;
    }
    if (cell(tree, state->thread_name).size)
        thread->name = profile_intern(profile, cell(tree, state->thread_name));
    return import_known_thread(profile, *thread);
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
        struct slice next = rest;
        text_cut(rest, "/", &next, NULL);
        if (slice_find(next, "!") || (next.size && !slice_ends_with(part, "operator"))) {
            frame.size = (size_t)(rest.data - 1 - frame.data);
            *stack = rest;
            return frame;
        }
    }
    stack->size = 0;
    return frame;
}

static struct error *add_whole_stack(struct tree_table *tree, const struct call_outline_row *values)
{
    const struct wpa_state *state = tree->state;
    struct import *import = tree->table.import;
    const struct call_outline *outline = &tree->outline;
    if (state->is_tree)
        return NULL;
    struct row row = {.thread = values->thread, .samples = 1};
    struct csv_unit seconds = {CSV_TIME, NS_PER_SECOND};
    bool has_time = cell(tree, state->time).size && csv_value(&tree->table, state->time, &seconds, &row.time_ns);
    struct slice stack = tree_table_name(tree), function = cell(tree, state->function);
    if (!stack.size && function.size)
        row.stack = profile_intern_stack(import->profile, 0, locate(import, cell(tree, tree->module_column), function));
    else if (!stack.size && !has_time)
        return NULL;
    for (size_t depth = 0; stack.size; depth++) {
        TRY(import_check_depth(depth));
        struct slice frame = take_frame(&stack);
        if (!slice_is(frame, "[Root]") && !slice_is(frame, "n/a"))
            row.stack = profile_intern_stack(import->profile, row.stack, read_frame(import, frame));
    }
    if (outline->columns[outline->column_count - 1].is_samples)
        row.samples = (uint64_t)values->values[outline->column_count - 1];
    for (size_t i = 0; i < outline->column_count; i++) {
        if (!has_time && (outline->columns[i].metric->flags & METRIC_TIMED))
            metric_drop_times(outline->columns[i].metric);
        row.value = values->values[i];
        TRY(import_add_row(outline->columns[i].metric, row));
    }
    return NULL;
}

/* WPA draws a bar only where the tree forks. "|- name" is one of several children of the last row with a bar fewer, and
 * "|  name" is the only child of the row above. So bars give no depth, and `last` keeps one for each count of them. */
static void place_in_tree(struct tree_table *tree, u64_vector *last, struct call_outline_row *row)
{
    struct slice name = tree_table_name(tree);
    size_t bars = 0;
    for (; text_take_prefix(&name, "|"); bars++)
        name = slice_skip(name, slice_starts_with(name, "- ") ? 0 : text_indent(name));
    bool is_branch = bars && text_take_prefix(&name, "- ");
    if (!name.size || slice_ends_with(name, "<itself>"))
        return;
    bool is_root = slice_is(name, "[Root]") || (!bars && !slice_find(name, "!"));
    row->depth = is_root || !last->count ? 0 : (size_t)last->items[MIN(bars - is_branch, last->count - 1)] + 1;
    bars = MIN(bars, last->count);
    vector_resize(last, bars + 1);
    last->items[bars] = row->depth;
    if (!slice_is(name, "[Root]") && !slice_is(name, "n/a"))
        row->location = read_frame(tree->table.import, name);
}

/* A damaged row still says whose the rows below it are; stray text does not. */
static const char *read_row(struct tree_table *tree, struct call_outline_row *row)
{
    struct wpa_state *state = tree->state;
    row->depth = OUTLINE_NO_ROW;
    if (tree->is_damaged && !csv_is_full(&tree->table))
        return NULL;
    row->thread = read_thread(tree);
    if (state->is_tree)
        place_in_tree(tree, &state->last_at_bars, row);
    return NULL;
}

static const struct tree_dialect dialect = {
    {"Stack", is_header, "a Stack column and a Weight or Count"}, choose_columns, NULL, read_row, add_whole_stack};

enum match wpa_csv_detect(struct slice start)
{
    return csv_detect(start, &dialect.kind);
}

struct error *wpa_csv_read(struct import *import)
{
    struct wpa_state state = {0};
    struct error *error = tree_table_read(import, &dialect, &state);
    vector_deinit(&state.last_at_bars);
    return error;
}
