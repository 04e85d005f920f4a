/* Threads, each with what it did over time, and a cursor in time with which to select a range. */
#include <inttypes.h>
#include <math.h>

#include "query/timeline/timeline.h"
#include "query/waits/waits.h"
#include "tui/browser.h"
#include "tui/grid.h"
#include "views/threads.h"

enum { NAME_COLUMNS = 16 };

static const struct {
    const char *mark;
    int ink;
} looks[THREAD_STATE_COUNT] = {
    [THREAD_RUNNING] = {"█", STYLE_JIT}, [THREAD_RUNNABLE] = {"▒", STYLE_WARM}, [THREAD_LOCK] = {"L", STYLE_HOT},
    [THREAD_IO] = {"I", INK_BLUE},       [THREAD_SLEEP] = {"s", STYLE_LIBRARY}, [THREAD_BLOCKED] = {"b", STYLE_KERNEL},
    [THREAD_IDLE] = {"·", STYLE_FAINT},
};

struct threads {
    struct grid grid;
    int64_t from_ns, to_ns;
    size_t buckets;             /* 0 until the first drawing */
    size_t kinds;               /* of values in a bucket: the thread states, or the metric alone */
    double *values;             /* by thread, bucket and kind */
    double full_value;          /* that fills a cell, for the metric alone */
    int time_cursor, time_mark; /* buckets, counted from 1; 0 for none */
};

static const struct thread_cost *cost_at(const struct screen *screen, size_t row)
{
    return view_row(&((const struct threads *)screen->state)->grid.top, row);
}

static void load(struct screen *screen)
{
    struct threads *threads = screen->state;
    const struct query *query = screen->browser->query;
    const struct run *run = &query->profile->run;
    grid_init(&threads->grid, report_table(&screen->report, &tracks_table));
    threads->kinds = query_has_waits(query) ? THREAD_STATE_COUNT : 1;
    threads->from_ns = query->selection.has_from ? query->selection.from_ns : 0;
    threads->to_ns = MIN(query->selection.has_to ? query->selection.to_ns : INT64_MAX, run->end_ns - run->start_ns);
    list_set_count(&screen->list, threads->grid.top.count);
}

static void unload(struct screen *screen)
{
    struct threads *threads = screen->state;
    memory_free(threads->values);
    *threads = (struct threads){0};
}

static void measure(const struct query *query, struct threads *threads, size_t buckets)
{
    size_t count = query->profile->threads.count * buckets * threads->kinds;
    memory_free(threads->values);
    threads->values = memory_new_array(double, count + 1);
    threads->buckets = buckets;
    threads->time_cursor = threads->time_mark = 0;
    (threads->kinds > 1 ? query_thread_states : query_timeline)(query, threads->from_ns, threads->to_ns, buckets,
                                                                threads->values);
    threads->full_value = 0;
    for (size_t i = 0; i < count; i++)
        threads->full_value = fmax(threads->full_value, threads->values[i]);
}

static int64_t time_at(const struct threads *threads, int bucket)
{
    return threads->from_ns + llround((double)(threads->to_ns - threads->from_ns) * bucket / (double)threads->buckets);
}

static bool is_marked(const struct threads *threads, int bucket)
{
    int mark = threads->time_mark ? threads->time_mark : threads->time_cursor;
    return bucket + 1 >= MIN(mark, threads->time_cursor) && bucket + 1 <= MAX(mark, threads->time_cursor);
}

/* A cell is narrower than most changes of state. Each shows the state that the row is furthest behind on, so that over
 * a few cells the marks have the states' proportions. */
static size_t choose_state(const double *values, double *owed)
{
    double sum = 0;
    size_t chosen = THREAD_STATE_COUNT;
    for (size_t state = 0; state < THREAD_STATE_COUNT; state++)
        sum += values[state];
    for (size_t state = 0; sum > 0 && state < THREAD_STATE_COUNT; state++) {
        owed[state] += values[state] / sum;
        if (values[state] > 0 && (chosen == THREAD_STATE_COUNT || owed[state] > owed[chosen]))
            chosen = state;
    }
    if (chosen < THREAD_STATE_COUNT)
        owed[chosen]--;
    return chosen;
}

static void draw_track(const struct threads *threads, thread_id thread, struct pen pen)
{
    double owed[THREAD_STATE_COUNT] = {0};
    for (size_t bucket = 0; bucket < threads->buckets; bucket++) {
        const double *values = &threads->values[(thread * threads->buckets + bucket) * threads->kinds];
        size_t state = threads->kinds > 1 ? choose_state(values, owed) : THREAD_RUNNING;
        pen.is_cursor = is_marked(threads, (int)bucket);
        if (threads->kinds == 1)
            pen_column(&pen, STYLE_JIT, *values > 0 ? *values / threads->full_value : 0);
        else if (state < THREAD_STATE_COUNT)
            pen_text(&pen, looks[state].ink, looks[state].mark);
        else
            pen_text(&pen, STYLE_PLAIN, " ");
    }
}

static void draw_row(const struct screen *screen, size_t index, int track_x)
{
    const struct threads *threads = screen->state;
    struct row_ref row = {&threads->grid.top, index};
    struct pen line = {screen->list.area.top + (int)(index - screen->list.first), 0, track_x,
                       index == screen->list.cursor};
    pen_repeat(&(struct pen){line.y, 0, track_x, line.is_cursor}, STYLE_PLAIN, " ", track_x);
    struct pen name = grid_draw_figures(&threads->grid, row, line);
    grid_draw_name(&threads->grid, screen, row, &name);
    draw_track(threads, cost_at(screen, index)->thread, (struct pen){line.y, track_x, terminal_width()});
}

static void draw_titles(const struct screen *screen, struct pen pen, int track_x)
{
    const struct threads *threads = screen->state;
    grid_draw_titles(&threads->grid, screen, pen, 0);
    for (int bucket = 0; bucket + 9 <= (int)threads->buckets; bucket += 12) {
        pen.x = track_x + bucket;
        int64_t time_ns = time_at(threads, bucket);
        pen_printf(&pen, STYLE_FAINT, "▏%s", time_ns ? format_duration(time_ns).text : "0");
    }
}

/* The legend, with the shares of the thread under the cursor, in the marked time or in all. */
static void draw_legend(const struct screen *screen, struct pen pen)
{
    const struct threads *threads = screen->state;
    thread_id thread = cost_at(screen, screen->list.cursor)->thread;
    double sums[THREAD_STATE_COUNT] = {0}, whole = 0;
    for (size_t i = 0; i < threads->buckets * threads->kinds; i++) {
        if (threads->time_cursor && !is_marked(threads, (int)(i / threads->kinds)))
            continue;
        double value = threads->values[thread * threads->buckets * threads->kinds + i];
        sums[i % threads->kinds] += value;
        whole += value;
    }
    for (size_t state = 0; threads->kinds > 1 && state < THREAD_STATE_COUNT; state++) {
        if (sums[state] <= 0 && pen.end < WINDOW_WIDE)
            continue;
        pen_printf(&pen, looks[state].ink, " %s", looks[state].mark);
        pen_printf(&pen, STYLE_PLAIN, " %s %s", thread_state_names[state],
                   format_share(llround(sums[state]), llround(whole), 0).text);
        pen.x++;
    }
    if (threads->time_cursor)
        pen_printf(&pen, STYLE_WARM, " at %s", format_duration(time_at(threads, threads->time_cursor - 1)).text);
}

static void draw(struct screen *screen, struct area area)
{
    struct threads *threads = screen->state;
    const struct query *query = screen->browser->query;
    int width = terminal_width(), track_x = grid_place(&threads->grid, NAME_COLUMNS);
    bool is_timed = (query->metric->flags & METRIC_TIMED) && threads->to_ns > threads->from_ns && width > track_x;
    track_x = is_timed ? track_x : MAX(grid_place(&threads->grid, 0), width);
    if (threads->buckets != (size_t)MAX(width - track_x, 0))
        measure(query, threads, (size_t)MAX(width - track_x, 0));
    if (is_timed && screen->list.count && area.height > 2)
        draw_legend(screen, pen_at(area.top + --area.height, false));
    draw_titles(screen, area_take_line(&area), track_x);
    list_place(&screen->list, area);
    for (size_t row = screen->list.first; row < screen->list.end; row++)
        draw_row(screen, row, track_x);
    screen_explain_emptiness(screen, area);
}

static void select_time(struct screen *screen)
{
    const struct threads *threads = screen->state;
    AUTO_FREE char *range = string_printf("%" PRId64 "ns-%" PRId64 "ns",
                                          time_at(threads, MIN(threads->time_mark, threads->time_cursor) - 1),
                                          time_at(threads, MAX(threads->time_mark, threads->time_cursor)));
    browser_select_only(screen->browser, "time", range);
}

static bool press(struct screen *screen, int key)
{
    struct threads *threads = screen->state;
    if (key == PRESSED_RIGHT)
        threads->time_cursor = MIN(threads->time_cursor + 1, (int)threads->buckets);
    else if (key == PRESSED_LEFT && threads->time_cursor)
        threads->time_cursor = MAX(threads->time_cursor - 1, 1);
    else if (key == ' ' && threads->buckets)
        threads->time_mark = threads->time_cursor = MAX(threads->time_cursor, 1);
    else if (key == PRESSED_ESCAPE && threads->time_cursor)
        threads->time_mark = threads->time_cursor = 0;
    else if (key == PRESSED_ENTER && threads->time_mark)
        select_time(screen);
    else if (key == PRESSED_ENTER && screen->list.count)
        screen_narrow(screen, &tracks_table, (struct row_ref){&threads->grid.top, screen->list.cursor});
    else if (key == 'P')
        browser_show_tab(screen->browser, "processes");
    else
        return false;
    return true;
}

static bool is_match(const struct screen *screen, size_t row)
{
    return screen_text_matches(screen, cost_at(screen, row)->name);
}

const struct screen_type threads_screen = {
    "threads",
    .hints = "Enter select  ←→ time  Space start a range  P processes  t pools  / search",
    sizeof(struct threads),
    .load = load,
    .unload = unload,
    .draw = draw,
    .press = press,
    .is_match = is_match,
};
