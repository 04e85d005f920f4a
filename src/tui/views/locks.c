/* Locks by the time waited for them. Below each are the places that waited and that held it, and below those their
 * stacks. Deadlocks come first. */
#include "query/waits/locks.h"
#include "tui/browser.h"
#include "tui/outline.h"

enum { COUNT_COLUMNS = 9, FIGURE_COLUMNS = 2 * VALUE_COLUMNS + COUNT_COLUMNS };

enum entry_kind { ENTRY_DEADLOCK, ENTRY_LINK, ENTRY_LOCK, ENTRY_WAITER, ENTRY_HOLDER, ENTRY_FRAME };

struct entry {
    enum entry_kind kind;
    const void *item; /* the deadlock, link, lock or lock_stack */
    struct wait_place place;
};

struct locks {
    struct outline outline;
    struct lock_table table;
    VECTOR(struct entry) entries; /* one for each row */
};

/* Returns the row if it is open, else OUTLINE_NO_ROW. `parent` is a row too. */
static uint32_t add_entry(struct locks *locks, uint32_t parent, uint64_t key, struct entry entry, bool starts_open)
{
    uint32_t row = (uint32_t)locks->entries.count;
    key = hash_combine(parent == OUTLINE_NO_ROW ? 0 : locks->outline.rows.items[parent].key,
                       hash_combine(entry.kind, key));
    bool is_open = outline_add_heading(&locks->outline, key, row, entry.kind != ENTRY_FRAME,
                                       starts_open || locks->outline.open_share);
    vector_last(&locks->outline.rows)->parent = parent;
    vector_push(&locks->entries, entry);
    return is_open ? row : OUTLINE_NO_ROW;
}

static void add_stack(struct view *view, uint32_t parent, uint64_t key, struct entry entry, stack_id stack)
{
    uint32_t row = add_entry(view->state, parent, key, entry, false);
    if (row == OUTLINE_NO_ROW)
        return;
    CLEANUP(vector_deinit) wait_frames frames = {0};
    query_wait_frames(view->browser->query, stack, &frames);
    for (size_t i = frames.count; i--;) {
        const struct wait_frame *frame = &frames.items[i];
        add_entry(view->state, row, i,
                  (struct entry){ENTRY_FRAME, .place = {frame->function, frame->file, frame->line}}, false);
    }
}

static void add_lock(struct view *view, const struct lock *lock, bool starts_open)
{
    const char *name = profile_text(view->browser->profile, lock->name);
    if (view->browser->search.size && !view_text_matches(view, name))
        return;
    uint32_t row = add_entry(view->state, OUTLINE_NO_ROW, hash_bytes(name, strlen(name)) + lock->address,
                             (struct entry){ENTRY_LOCK, lock}, starts_open);
    if (row == OUTLINE_NO_ROW)
        return;
    vector_for_each (waiter, &lock->waiters)
        add_stack(view, row, waiter->stack, (struct entry){ENTRY_WAITER, waiter, waiter->place}, waiter->stack);
    vector_for_each (holder, &lock->holders)
        add_stack(view, row, holder->stack, (struct entry){ENTRY_HOLDER, holder, holder->place}, holder->stack);
}

static void fill(struct view *view)
{
    struct locks *locks = view->state;
    locks->entries.count = 0;
    vector_for_each (deadlock, &locks->table.deadlocks) {
        uint32_t row = add_entry(locks, OUTLINE_NO_ROW, (uint64_t)(deadlock - locks->table.deadlocks.items),
                                 (struct entry){ENTRY_DEADLOCK, deadlock}, true);
        for (size_t i = 0; row != OUTLINE_NO_ROW && i < deadlock->links.count; i++) {
            const struct deadlock_link *link = &deadlock->links.items[i];
            add_stack(view, row, i, (struct entry){ENTRY_LINK, link, link->place}, link->stack);
        }
    }
    vector_for_each (lock, &locks->table.locks)
        add_lock(view, lock, lock == locks->table.locks.items && !lock->is_idle);
}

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
        const struct wait_place *place = &holder->place;
        uint64_t key =
            hash_combine(pack_ids(place->function ? place->function : place->callee, place->line), holder->state);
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

static void load(struct view *view)
{
    struct lock_table *table = &((struct locks *)view->state)->table;
    query_locks(view->browser->query, table);
    vector_for_each (lock, &table->locks)
        merge_holders(&lock->holders);
    outline_load(view, fill);
}

static void unload(struct view *view)
{
    struct locks *locks = view->state;
    outline_unload(view);
    lock_table_deinit(&locks->table);
    locks->table = (struct lock_table){0};
    vector_deinit(&locks->entries);
}

static void draw_figures(struct pen *pen, int ink, int64_t wait_ns, uint64_t count, int64_t longest_ns)
{
    pen_right(pen, ink, format_duration(wait_ns).text, VALUE_COLUMNS);
    pen_right(pen, STYLE_PLAIN, count ? format_count(count).text : "", COUNT_COLUMNS);
    pen_right(pen, STYLE_PLAIN, longest_ns ? format_duration(longest_ns).text : "", VALUE_COLUMNS);
}

static void draw_place(const struct view *view, const struct wait_place *place, struct pen *pen)
{
    view_draw_function(view, pen, place->function ? place->function : place->callee, false, pen_room(pen));
    pen->x += place->file != 0;
    pen_place(pen, view->browser->profile, place->file, place->line);
}

static void draw_lock(const struct profile *profile, const struct lock *lock, struct pen *pen)
{
    const char *kind = profile_text(profile, lock->kind);
    pen_text(pen, lock->is_idle ? STYLE_FAINT : STYLE_STRONG, profile_text(profile, lock->name));
    if (!slice_starts_with(profile_slice(profile, lock->name), kind))
        pen_printf(pen, STYLE_FAINT, " %s", kind);
    pen_text(pen, STYLE_FAINT, lock->is_idle ? ", idle, " : ", ");
    if (lock->thread_count > 1)
        pen_printf(pen, STYLE_FAINT, "%u threads, mostly ", lock->thread_count);
    pen_text(pen, STYLE_FAINT, lock->pool);
}

static void draw_row(const struct view *view, const struct outline_row *row, struct pen pen)
{
    static const int indents[] = {[ENTRY_LINK] = 2, [ENTRY_WAITER] = 2, [ENTRY_HOLDER] = 2, [ENTRY_FRAME] = 4};
    const struct profile *profile = view->browser->profile;
    const struct entry *entry = &((const struct locks *)view->state)->entries.items[row->node];
    struct pen text = {pen.y, FIGURE_COLUMNS + 1 + indents[entry->kind], pen.end, pen.is_cursor};
    outline_draw_mark(row, &text);
    if (entry->kind == ENTRY_DEADLOCK) {
        const struct deadlock *deadlock = entry->item;
        draw_figures(&pen, STYLE_HOT, deadlock->duration_ns, 0, 0);
        pen_printf(&text, STYLE_HOT, "Deadlock from %s on", format_duration(deadlock->start_ns).text);
    } else if (entry->kind == ENTRY_LINK) {
        const struct deadlock_link *link = entry->item;
        pen_right(&pen, STYLE_PLAIN, profile_text(profile, profile->threads.items[link->thread].name), FIGURE_COLUMNS);
        pen_printf(&text, STYLE_PLAIN, "wants %s in ", profile_text(profile, link->lock));
        draw_place(view, &entry->place, &text);
    } else if (entry->kind == ENTRY_LOCK) {
        const struct lock *lock = entry->item;
        draw_figures(&pen, lock->is_idle ? STYLE_FAINT : STYLE_HOT, lock->wait_ns, lock->count, lock->longest_ns);
        draw_lock(profile, lock, &text);
    } else if (entry->kind == ENTRY_FRAME) {
        draw_place(view, &entry->place, &text);
    } else {
        const struct lock_stack *stack = entry->item;
        draw_figures(&pen, STYLE_PLAIN, stack->wait_ns, stack->count, 0);
        pen_text(&text, STYLE_WARM, entry->kind == ENTRY_HOLDER ? "held by " : "waits in ");
        draw_place(view, &entry->place, &text);
        if (stack->state)
            pen_printf(&text, STYLE_WARM, " (%s)", profile_text(profile, stack->state));
    }
}

static void draw(struct view *view, struct area area)
{
    const struct locks *locks = view->state;
    struct pen pen = area_take_line(&area);
    pen_printf(&pen, INK_COLUMNS, "%*s%*s%*s   Lock", VALUE_COLUMNS, "Waited", COUNT_COLUMNS, "Count", VALUE_COLUMNS,
               "Longest");
    list_place(&view->list, area);
    for (size_t row = view->list.first; row < view->list.end; row++)
        draw_row(view, &locks->outline.rows.items[row], list_pen(&view->list, row));
    if (!locks->table.locks.count) {
        area_take_line(&area);
        pen = area_take_line(&area);
        pen_text(&pen, STYLE_WARM, "  No thread was seen waiting for a lock.");
    }
}

static struct subject subject(const struct view *view)
{
    const struct wait_place *place = &((const struct locks *)view->state)->entries.items[view->list.cursor].place;
    return (struct subject){place->function != 0, place->function, place->file, place->line};
}

/* A line that waits may have no CPU time to annotate. */
static bool press(struct view *view, int key)
{
    struct browser *browser = view->browser;
    if ((key != 'a' && key != 'c') || !view->list.count || !subject(view).has_function ||
        strcmp(browser->query->metric->name, METRIC_NAME_WALL) == 0)
        return outline_press(view, key);
    browser_select_only(browser, "metric", METRIC_NAME_WALL);
    return false;
}

static void search(struct view *view, UNUSED int direction)
{
    outline_refill(view);
}

static bool has_waits(const struct browser *browser)
{
    return query_has_waits(browser->query);
}

const struct view_kind locks_screen = {
    "locks",
    "Locks",
    "Enter open  a annotate  c calls  / filter  t thread  E all  C none",
    sizeof(struct locks),
    has_waits,
    load,
    unload,
    outline_release,
    draw,
    press,
    subject,
    search,
};
