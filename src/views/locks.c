/* The view of locks: deadlocks, and each lock with the places that waited for it and that held it. */
#include "query/waits/locks.h"

#include <inttypes.h>

#include "base/u64_map.h"
#include "views/heading.h"

/* In text, without --limit. */
enum { USUAL_ROWS = 20, LOCKS_IN_DETAIL = 5, IDLE_LOCKS_SHOWN = 5, STACKS_SHOWN = 3, CALLERS_SHOWN = 8 };

enum { STACK_INDENT = 12 };

/* A waiter, a holder, a thread of a deadlock, or one frame of their stacks. */
struct stack_row {
    struct lock_stack stack;
    size_t depth; /* of a frame: how many of the stack's lead up to it; else SIZE_MAX */
    const char *thread, *lock, *holder;
    uint32_t pid, tid;
};

typedef VECTOR(struct stack_row) stack_rows;

static function_id function_of(struct wait_place place)
{
    return place.function ? place.function : place.callee;
}

static void get_function(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->function = function_of(((const struct stack_row *)row)->stack.place);
}

static const struct view_column name_columns[] = {{CELL_FUNCTION, "", NULL, MEMBER(query_frame, function)}};
static const struct row_type name_rows = ROW_TYPE("FrameName", query_frame, name_columns);

/* From the root. */
static void get_names(const struct view_table *table, const void *item, struct view_cell *cell)
{
    const struct stack_row *row = item;
    CLEANUP(vector_deinit) frame_vector frames = {0};
    query_wait_frames(table->report->query, row->stack.stack, &frames);
    size_t count = MIN(frames.count, row->depth);
    while (!table->report->is_data && row->depth == SIZE_MAX && count &&
           frames.items[count - 1].function != function_of(row->stack.place))
        count--;
    cell->table = report_new_table(table->report, &name_rows, frames.items, count);
}

/* clang-format off */
#define PLACE_COLUMNS                                                                                                  \
    {CELL_FUNCTION, NULL, "Stack", .flags = COLUMN_MAIN, .get = get_function, .least_width = 24},                      \
    {CELL_PLACE, "file", "Source", MEMBER(stack_row, stack.place.file), COLUMN_SUBJECT, STYLE_FAINT,                    \
     MEMBER(stack_row, stack.place.line), .cut = TEXT_CUT_START},                                                       \
    {CELL_FUNCTION, "function", NULL, MEMBER(stack_row, stack.place.function), COLUMN_HIDES_ZERO},                      \
    {CELL_TABLE, "stack", .get = get_names, .rows = &name_rows}
/* clang-format on */

static const struct view_column frame_columns[] = {PLACE_COLUMNS};
static const struct row_type frame_rows = ROW_TYPE("StackFrame", stack_row, frame_columns);

/* The innermost first. */
static void get_frames(const struct view_table *table, const void *row, struct view_cell *cell)
{
    stack_id stack = ((const struct stack_row *)row)->stack.stack;
    CLEANUP(vector_deinit) frame_vector frames = {0};
    query_wait_frames(table->report->query, stack, &frames);
    CLEANUP(vector_deinit) stack_rows rows = {0};
    for (size_t depth = frames.count; depth; depth--) {
        const struct query_frame *frame = &frames.items[depth - 1];
        vector_push(&rows, (struct stack_row){{stack, {frame->function, frame->file, frame->line}}, depth});
    }
    cell->table = report_new_table(table->report, &frame_rows, rows.items, rows.count);
}

static void get_state(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    const char *state = report_text(table->report, (string_id)cell->number);
    cell->text = *state ? report_printf(table->report, "(%s)", state) : "";
}

static const struct view_column stack_columns[] = {
    {CELL_DURATION, "wait", "Wait", MEMBER(stack_row, stack.wait_ns)},
    {CELL_PERCENT, NULL, "", MEMBER(stack_row, stack.wait_ns), .style = STYLE_FAINT},
    {CELL_COUNT, "count", "Count", MEMBER(stack_row, stack.count), COLUMN_HIDES_ZERO, .drop_rank = 1},
    PLACE_COLUMNS,
    {CELL_TEXT, "state", NULL, MEMBER(stack_row, stack.state), COLUMN_OPTIONAL},
    {CELL_TEXT, NULL, "State", MEMBER(stack_row, stack.state), .style = STYLE_WARM, .get = get_state},
    {CELL_TABLE, NULL, "", .get = get_frames},
};

static const struct row_type stack_rows_type = ROW_TYPE("LockStack", stack_row, stack_columns);

static void get_wanted(const struct view_table *table, const void *item, struct view_cell *cell)
{
    const struct stack_row *row = item;
    cell->text = report_printf(table->report, "%s wants %s in", row->thread, row->lock);
}

static const struct view_column link_columns[] = {
    {CELL_TEXT, "name", NULL, MEMBER(stack_row, thread)},
    {CELL_ID, "pid", NULL, MEMBER(stack_row, pid)},
    {CELL_ID, "tid", NULL, MEMBER(stack_row, tid)},
    {CELL_TEXT, "lock", NULL, MEMBER(stack_row, lock)},
    {CELL_ID, "id", NULL, MEMBER(stack_row, stack.place.function), COLUMN_PAGE_DATA},
    {CELL_TEXT, "holder", NULL, MEMBER(stack_row, holder), COLUMN_PAGE_DATA},
    {CELL_TEXT, NULL, "Thread", .get = get_wanted},
    PLACE_COLUMNS,
    {CELL_TABLE, NULL, "", .get = get_frames},
};

static const struct row_type link_rows = ROW_TYPE("DeadlockThread", stack_row, link_columns);

struct deadlock_row {
    int64_t start_ns, duration_ns;
    const char *title;
    const struct view_table *threads;
};

static const struct view_column deadlock_columns[] = {
    {CELL_DURATION, "start", NULL, MEMBER(deadlock_row, start_ns)},
    {CELL_DURATION, "duration", NULL, MEMBER(deadlock_row, duration_ns)},
    {CELL_TEXT, "title", "Deadlock", MEMBER(deadlock_row, title), COLUMN_MAIN | COLUMN_PAGE_DATA, STYLE_HOT},
    {CELL_TABLE, "threads", "", MEMBER(deadlock_row, threads), .rows = &link_rows},
};

static const struct row_type deadlock_rows = ROW_TYPE("Deadlock", deadlock_row, deadlock_columns);

static struct deadlock_row describe_deadlock(struct report *report, const struct deadlock *deadlock)
{
    const struct thread *threads = report->query->profile->threads.items;
    CLEANUP(vector_deinit) stack_rows rows = {0};
    for (size_t i = 0; i < deadlock->links.count; i++) {
        const struct deadlock_link *link = &deadlock->links.items[i];
        const struct thread *thread = &threads[link->thread];
        const struct thread *holder = &threads[deadlock->links.items[(i + 1) % deadlock->links.count].thread];
        const char *held =
            holder == thread ? "which it holds itself"
                             : report_printf(report, "held by %s (%u)", report_text(report, holder->name), holder->tid);
        vector_push(&rows, (struct stack_row){{link->stack, link->place},
                                              SIZE_MAX,
                                              report_text(report, thread->name),
                                              report_text(report, link->lock),
                                              held,
                                              thread->pid,
                                              thread->tid});
    }
    return (struct deadlock_row){deadlock->start_ns, deadlock->duration_ns,
                                 report_printf(report, "Deadlock at %s, for %s",
                                               format_duration(deadlock->start_ns).text,
                                               format_duration(deadlock->duration_ns).text),
                                 report_new_table(report, &link_rows, rows.items, rows.count)};
}

struct lock_row {
    struct lock lock; /* without its vectors */
    const char *address;
    struct view_cell place; /* of the costliest waiter */
    const struct view_table *waiters, *holders;
};

static bool is_idle(const void *row, uint64_t wanted)
{
    return ((const struct lock_row *)row)->lock.is_idle == wanted;
}

static void get_wait(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->style = is_idle(row, true) ? STYLE_PLAIN : STYLE_STRONG;
    cell->is_blank = is_idle(row, true) && cell->type == CELL_BAR;
}

static const char *const idle_marks[] = {"", "idle", NULL};

static const struct view_column lock_columns[] = {
    {CELL_DURATION, "wait", "Wait", MEMBER(lock_row, lock.wait_ns), .get = get_wait},
    {CELL_BAR, NULL, "", MEMBER(lock_row, lock.wait_ns), COLUMN_BROWSED, .get = get_wait, .drop_rank = 9,
     .least_window = WINDOW_WIDER},
    {CELL_COUNT, "count", "Count", MEMBER(lock_row, lock.count)},
    {CELL_DURATION, "max", "Longest", MEMBER(lock_row, lock.longest_ns), .drop_rank = 1},
    {CELL_COUNT, "threads", "Threads", MEMBER(lock_row, lock.thread_count), .drop_rank = 3,
     .least_window = WINDOW_WIDE},
    {CELL_TEXT, "kind", "Kind", MEMBER(lock_row, lock.kind), .style = STYLE_FAINT, .drop_rank = 2,
     .least_window = WINDOW_WIDE},
    {CELL_TEXT, "name", "Lock", MEMBER(lock_row, lock.name), COLUMN_MAIN, .least_width = 20},
    {CELL_TEXT, NULL, "", MEMBER(lock_row, lock.is_idle), COLUMN_BROWSED, STYLE_FAINT, .choices = idle_marks},
    {CELL_PLACE, NULL, "Waited for in", MEMBER(lock_row, place), COLUMN_PRINTED, .least_width = 24, .drop_rank = 4},
    {CELL_TEXT, NULL, "Most by", MEMBER(lock_row, lock.pool), COLUMN_BROWSED, STYLE_FAINT, .drop_rank = 4},
    {CELL_TEXT, "address", NULL, MEMBER(lock_row, address)},
    {CELL_FLAG, "idle", NULL, MEMBER(lock_row, lock.is_idle), COLUMN_GROUPS},
    {CELL_TABLE, "waiters", "waits in ", MEMBER(lock_row, waiters), COLUMN_JSON_DATA, .rows = &stack_rows_type},
    {CELL_TABLE, "holders", "held by ", MEMBER(lock_row, holders), COLUMN_JSON_DATA, .rows = &stack_rows_type},
};

static const struct row_type lock_rows = ROW_TYPE("LockRow", lock_row, lock_columns);

static int compare_waits(const void *left, const void *right)
{
    const struct lock_stack *a = left, *b = right;
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->stack, b->stack);
}

/* A holder that is busy in a library has a stack for each of its leaves. The costliest stands for its line's. */
static void merge_holders(lock_stacks *holders)
{
    CLEANUP(u64_map_deinit) struct u64_map places = {0};
    size_t kept = 0;
    vector_for_each (holder, holders) {
        uint64_t key = hash_combine(pack_ids(function_of(holder->place), holder->place.line), holder->state);
        struct u64_entry *first = u64_map_insert(&places, key);
        if (first->value) {
            holders->items[first->value - 1].wait_ns += holder->wait_ns;
            holders->items[first->value - 1].count += holder->count;
        } else {
            holders->items[kept++] = *holder;
            first->value = kept;
        }
    }
    holders->count = kept;
    vector_sort(holders, compare_waits);
}

static const struct view_table *describe_stacks(struct report *report, const struct lock *lock,
                                                const lock_stacks *stacks)
{
    CLEANUP(vector_deinit) stack_rows rows = {0};
    vector_for_each (stack, stacks)
        vector_push(&rows, (struct stack_row){*stack, SIZE_MAX});
    struct view_table *table = report_new_table(report, &stack_rows_type, rows.items, rows.count);
    table->whole = lock->wait_ns;
    return table;
}

/* The same pass finds the deadlocks, whose table becomes the `source`. */
static void load_locks(struct view_table *table)
{
    struct report *report = table->report;
    CLEANUP(lock_table_deinit) struct lock_table found;
    query_locks(report->query, &found);
    CLEANUP(vector_deinit) VECTOR(struct lock_row) rows = {0};
    table->largest = 0;
    vector_for_each (lock, &found.locks) {
        merge_holders(&lock->holders);
        struct wait_place place = lock->waiters.items[0].place;
        vector_push(&rows, (struct lock_row){*lock,
                                             report_printf(report, "0x%" PRIx64, lock->address),
                                             {.style = STYLE_FAINT,
                                              .function = function_of(place),
                                              place.line ? place.file : 0,
                                              place.file ? place.line : 0},
                                             describe_stacks(report, lock, &lock->waiters),
                                             describe_stacks(report, lock, &lock->holders)});
        vector_last(&rows)->lock.pool = arena_copy(&report->arena, slice_from_string(lock->pool));
        table->largest += lock->is_idle ? 0 : lock->wait_ns;
    }
    view_table_fill(table, rows.items, rows.count);

    CLEANUP(vector_deinit) VECTOR(struct deadlock_row) deadlocks = {0};
    vector_for_each (deadlock, &found.deadlocks)
        vector_push(&deadlocks, describe_deadlock(report, deadlock));
    table->source = report_new_table(report, &deadlock_rows, deadlocks.items, deadlocks.count);
}

static struct narrowing narrow(const struct view_table *table, const void *row)
{
    const char *name = report_text(table->report, ((const struct lock_row *)row)->lock.name);
    return (struct narrowing){"where",
                              report_printf(table->report, LABEL_LOCK "=%s", report_glob(table->report, name))};
}

static const struct table_type locks_table = {
    "locks",          &lock_rows,
    load_locks,       (const char *const[]){"wait", "count", "max", NULL},
    USUAL_ROWS,       "No thread was seen waiting for a lock.",
    .narrow = narrow, true,
};

static void load_deadlocks(struct view_table *table)
{
    *table = *(const struct view_table *)report_table(table->report, &locks_table)->source;
}

static const struct table_type deadlocks_table = {"deadlocks", &deadlock_rows, load_deadlocks};

static void add_line(struct report *report, enum style style, uint32_t indent, struct buffer *text)
{
    report_add(report, (struct view_block){BLOCK_TEXT, report_take_text(report, text), style, indent});
}

static void append_place(const struct report *report, struct wait_place place, struct buffer *text)
{
    bool has_line = place.file && place.line;
    report_append_place(report, function_of(place), has_line ? place.file : 0, has_line ? place.line : 0, text);
}

/* The callers of the place, innermost first. Those in libraries say little, unless there are no others. */
static void add_callers(struct report *report, const struct lock_stack *stack, uint32_t indent)
{
    CLEANUP(vector_deinit) frame_vector frames = {0};
    query_wait_frames(report->query, stack->stack, &frames);
    size_t depth = frames.count;
    while (depth && frames.items[--depth].function != function_of(stack->place))
        continue;

    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t left = report_limit(report, CALLERS_SHOWN); depth--;) {
        function_id caller = frames.items[depth].function;
        if (stack->place.function && query_function_kind(report->query, caller) == FRAME_KIND_LIBRARY)
            continue;
        buffer_printf(&text, "%s← %s", text.size ? " " : "", left ? report_function_name(report, caller) : "…");
        if (!left--)
            break;
    }
    if (text.size)
        add_line(report, STYLE_FAINT, indent, &text);
}

static void add_timed_line(struct report *report, enum style style, int64_t wait_ns, const char *text)
{
    const char *label = report_printf(report, "%*s  ", STACK_INDENT - 2, format_duration(wait_ns).text);
    report_add(report, (struct view_block){BLOCK_TEXT, text, style, .label = label});
}

static void add_stacks(struct report *report, const char *title, const struct view_table *stacks)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    size_t count = MIN(stacks->count, report_limit(report, STACKS_SHOWN));
    if (count)
        report_add(report, (struct view_block){BLOCK_TEXT, title, .indent = 2});
    int64_t rest_ns = 0;
    for (size_t i = 0; i < stacks->count; i++) {
        const struct lock_stack *stack = &((const struct stack_row *)view_row(stacks, i))->stack;
        if (i >= count) {
            rest_ns += stack->wait_ns;
            continue;
        }
        append_place(report, stack->place, &text);
        if (stack->place.function && stack->place.callee)
            buffer_printf(&text, ", in %s", report_function_name(report, stack->place.callee));
        if (stack->state)
            buffer_printf(&text, " (%s)", report_text(report, stack->state));
        add_timed_line(report, STYLE_PLAIN, stack->wait_ns, report_take_text(report, &text));
        add_callers(report, stack, STACK_INDENT);
    }
    if (count < stacks->count)
        add_timed_line(report, STYLE_FAINT, rest_ns, report_counted(report, stacks->count - count, "other stack"));
}

static void add_details(struct report *report, const struct lock_row *row)
{
    const struct lock *lock = &row->lock;
    report_add_gap(report);
    report_add_text(report, STYLE_STRONG,
                    report_printf(report, "%s: %s of waiting, %s%s", report_text(report, lock->name),
                                  format_duration(lock->wait_ns).text, lock->thread_count > 1 ? "most by " : "by ",
                                  lock->pool[0] ? lock->pool : "[unnamed]"));
    add_stacks(report, "Waiters", row->waiters);
    add_stacks(report, "Holders meanwhile", row->holders);
}

static void add_deadlock(struct report *report, const struct deadlock_row *deadlock)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    report_add_gap(report);
    report_add_text(report, STYLE_HOT, deadlock->title);
    for_each_row (struct stack_row, link, deadlock->threads) {
        buffer_printf(&text, "%s (%u) waits for %s, %s", link->thread, link->tid, link->lock, link->holder);
        add_line(report, STYLE_PLAIN, 2, &text);
        buffer_append_string(&text, "in ");
        append_place(report, link->stack.place, &text);
        add_line(report, STYLE_PLAIN, 4, &text);
        add_callers(report, &link->stack, 4);
    }
}

static void add_heading(struct report *report, int64_t wait_ns, size_t count)
{
    const struct query_metric *metric = query_engine_find_metric(report->query->engine, METRIC_NAME_WAIT);
    const char *title = metric ? "no thread was seen waiting for a lock" : "this profile has no waits";
    if (count)
        title = report_printf(report, "%s of waiting for %s", format_duration(wait_ns).text,
                              report_counted(report, count, "lock"));
    report_add_title(
        report, metric && (metric->flags & METRIC_ESTIMATED) ? report_printf(report, "%s (estimated)", title) : title);
    report_add_selection(report);
    if (!metric)
        report_add_text(report, STYLE_FAINT, "sear records them for a command or -p PID, unless given --no-waits.");
    report_add_notes_on(report, "waits");
}

/* Text cannot open a row, so it has the stacks of the first few locks below the table. */
static void describe(struct report *report)
{
    const struct view_table *locks = report_table(report, &locks_table);
    struct view_table *active = view_table_filter(locks, is_idle, false),
                      *idle = view_table_filter(locks, is_idle, true);
    active->printed = locks->printed;
    idle->printed = report_limit(report, IDLE_LOCKS_SHOWN);
    add_heading(report, locks->largest, active->count);
    for_each_row (struct deadlock_row, deadlock, report_table(report, &deadlocks_table))
        add_deadlock(report, deadlock);
    if (active->count)
        report_add_titled_table(report, NULL, active);
    for (size_t i = 0; i < MIN(active->count, report_limit(report, LOCKS_IN_DETAIL)); i++)
        add_details(report, view_row(active, i));
    if (idle->count)
        report_add_titled_table(report, "Idle: waiting to be given work", idle);
}

const struct view_type locks_view = {"locks",
                                     "Locks",
                                     &locks_table,
                                     query_has_waits,
                                     describe,
                                     .metric = METRIC_NAME_WALL,
                                     .data = TABLES(&locks_table, &deadlocks_table),
                                     .alerts = &deadlocks_table};
