/* Zones with their percentiles, the slowest instances below each, and a histogram of the one under the cursor. */
#include "query/zones/zones.h"

#include <inttypes.h>
#include <math.h>

#include "profile/wait.h"
#include "tui/outline.h"
#include "tui/prompt.h"

enum { LENGTH_COLUMNS = 9, SPLIT_COLUMNS = 5, WIDE = 110, HISTOGRAM_BARS = 40 };

struct zones {
    struct outline outline; /* a zone's tag is its index, and an instance's the index of its span */
    struct zone_table table;
    size_t turns; /* of the sort key, from the one that the command line gave */
    zone_bins bins;
    const struct zone_cost *binned;
};

static enum zone_order current_order(const struct view *view)
{
    size_t first = view_first_order(view, zone_order_names);
    return (enum zone_order)((first + ((const struct zones *)view->state)->turns) % ZONE_ORDER_COUNT);
}

static void fill(struct view *view)
{
    struct zones *zones = view->state;
    for (uint32_t index = 0; index < zones->table.zones.count; index++) {
        const struct zone_cost *zone = &zones->table.zones.items[index];
        uint64_t key = hash_bytes(zone->name, strlen(zone->name)) + zone->category;
        uint32_t row = (uint32_t)zones->outline.rows.count;
        if ((view->browser->search.size && !view_text_matches(view, zone->name)) ||
            !outline_add_heading(&zones->outline, key, index, true, zones->outline.open_share))
            continue;
        for (size_t i = 0; i < zone->slowest_count; i++) {
            outline_add_heading(&zones->outline, hash_combine(key, zone->slowest[i]), zone->slowest[i], false, false);
            vector_last(&zones->outline.rows)->parent = row;
        }
    }
}

static void load(struct view *view)
{
    struct zones *zones = view->state;
    query_zone_costs(view->browser->query, &zones->table);
    zone_table_sort(&zones->table, current_order(view));
    outline_load(view, fill);
}

static void unload(struct view *view)
{
    struct zones *zones = view->state;
    outline_unload(view);
    zone_table_deinit(&zones->table);
    vector_deinit(&zones->bins);
    zones->binned = NULL;
}

static const struct zone_cost *zone_of(const struct zones *zones, const struct outline_row *row)
{
    return &zones->table.zones
                .items[(row->parent == OUTLINE_NO_ROW ? row : &zones->outline.rows.items[row->parent])->node];
}

static void draw_length(struct pen *pen, int ink, int64_t length_ns)
{
    pen_right(pen, ink, format_duration(length_ns).text, LENGTH_COLUMNS);
}

static void draw_zone(const struct view *view, const struct outline_row *row, struct pen pen)
{
    const struct profile *profile = view->browser->profile;
    const struct zone_cost *zone = zone_of(view->state, row);
    const struct span_kind *kind = &profile->span_kinds.items[zone->zone];
    int64_t split_ns = zone->cpu_ns + zone->wait_ns;
    pen_right(&pen, STYLE_PLAIN, format_count(zone->count).text, VALUE_COLUMNS + 1);
    draw_length(&pen, STYLE_STRONG, zone->total_ns);
    if (pen.end >= WIDE)
        pen_right(&pen, STYLE_PLAIN, span_kind_is_frame(profile, zone->zone) ? "" : format_duration(zone->self_ns).text,
                  LENGTH_COLUMNS);
    pen_right(&pen, INK_BLUE, split_ns ? format_share(zone->wait_ns, split_ns, 0).text : "", SPLIT_COLUMNS);
    draw_length(&pen, STYLE_PLAIN, zone->p50_ns);
    draw_length(&pen, STYLE_PLAIN, zone->p99_ns);
    if (pen.end >= WIDE)
        draw_length(&pen, STYLE_PLAIN, zone->p999_ns);
    draw_length(&pen, STYLE_PLAIN, zone->max_ns);
    pen.x++;
    outline_draw_mark(row, &pen);
    pen_text(&pen, zone->category == SPAN_SYSCALL ? STYLE_KERNEL : STYLE_PLAIN, zone->name);
    pen.x += 2;
    if (pen.end >= WIDE)
        pen_place(&pen, profile, kind->file, kind->line);
}

static void draw_instance(const struct profile *profile, const struct span *span, struct pen pen)
{
    int length_x = VALUE_COLUMNS + 1 + SPLIT_COLUMNS + LENGTH_COLUMNS * (pen.end >= WIDE ? 5 : 3);
    AUTO_FREE char *place = string_printf("%s, at %s", profile_text(profile, profile->threads.items[span->thread].name),
                                          format_duration(span->start_ns - profile->run.start_ns).text);
    pen_right(&pen, STYLE_FAINT, place, length_x);
    draw_length(&pen, STYLE_WARM, span->duration_ns);
    pen.x += 5;
    pen_text(&pen, STYLE_PLAIN, profile_text(profile, span_text(profile, span)));
}

/* Both axes are logarithmic, so that one slow instance among millions shows. */
static void draw_histogram(struct view *view, struct pen pen)
{
    struct zones *zones = view->state;
    const struct zone_cost *zone = zone_of(zones, outline_cursor(view));
    if (zones->binned != zone) {
        CLEANUP(vector_deinit) u32_vector instances = {0};
        query_zone_instances(view->browser->query, zone->zone, &instances);
        zone_histogram(view->browser->profile, &instances, HISTOGRAM_BARS, &zones->bins);
        zones->binned = zone;
    }
    uint64_t most = 0;
    vector_for_each (bin, &zones->bins)
        most = MAX(most, bin->count);
    pen_printf(&pen, STYLE_PLAIN, " %s ", format_duration(zone->min_ns).text);
    vector_for_each (bin, &zones->bins)
        pen_column(&pen, STYLE_WARM, log1p((double)bin->count) / log1p((double)most));
    pen_printf(&pen, STYLE_PLAIN, " %s", format_duration(zone->max_ns).text);
    pen_text(&pen, STYLE_FAINT, "  (log scales)");
}

static void draw(struct view *view, struct area area)
{
    const struct zones *zones = view->state;
    struct pen pen = area_take_line(&area);
    pen_printf(&pen, INK_COLUMNS, "%11s%9s%s%5s%9s%9s%s%9s   Zone", "Count", "Total",
               pen.end >= WIDE ? "     Self" : "", "Wait", "p50", "p99", pen.end >= WIDE ? "    p99.9" : "", "Max");
    if (view->list.count && area.height > 2)
        draw_histogram(view, pen_at(area.top + --area.height, false));
    list_place(&view->list, area);
    for (size_t index = view->list.first; index < view->list.end; index++) {
        const struct outline_row *row = &zones->outline.rows.items[index];
        if (row->parent == OUTLINE_NO_ROW)
            draw_zone(view, row, list_pen(&view->list, index));
        else
            draw_instance(view->browser->profile, &view->browser->profile->spans.items[row->node],
                          list_pen(&view->list, index));
    }
    view_explain_emptiness(view, area);
}

static void select_instance(const struct profile *profile, const struct span *span, struct selection *selection)
{
    uint32_t tid = profile->threads.items[span->thread].tid;
    if (tid) {
        owned_strings_clear(&selection->threads);
        vector_push(&selection->threads, string_printf("%" PRIu32, tid));
    }
    selection->has_from = selection->has_to = true;
    selection->from_ns = span->start_ns - profile->run.start_ns;
    selection->to_ns = selection->from_ns + MAX(span->duration_ns, 1);
}

/* What ran and waited in the zone, in its slowest hundredth, or in the instance under the cursor. */
static void show_flame(struct view *view, bool only_slow)
{
    struct browser *browser = view->browser;
    const struct outline_row *row = outline_cursor(view);
    struct selection selection = browser_copy_selection(browser);
    AUTO_FREE char *glob = glob_for_name(zone_of(view->state, row)->name);
    selection.slower_than = (struct slowness){0};
    if (row->parent != OUTLINE_NO_ROW && !only_slow)
        select_instance(browser->profile, &browser->profile->spans.items[row->node], &selection);
    else
        error_destroy(selection_set(&selection, "zone", glob));
    if (only_slow)
        error_destroy(selection_set(&selection, "slower-than", "p99"));
    if (!selection.metric && query_engine_find_metric(browser->engine, METRIC_NAME_WALL))
        error_destroy(selection_set(&selection, "metric", METRIC_NAME_WALL));
    if (browser_select(browser, selection))
        browser_show_tab(browser, &flame_screen);
}

static bool press(struct view *view, int key)
{
    if (key == 's') {
        ((struct zones *)view->state)->turns++;
        view->list.cursor = 0;
        unload(view);
        load(view);
        browser_say(view->browser, "Sorted by %s.", zone_order_names[current_order(view)]);
    } else if (view->list.count &&
               (key == 'f' || key == 'F' || (key == PRESSED_ENTER && !outline_cursor(view)->can_open))) {
        show_flame(view, key == 'F');
    } else {
        return outline_press(view, key);
    }
    return true;
}

static void search(struct view *view, UNUSED int direction)
{
    outline_refill(view);
}

static bool has_zones(const struct browser *browser)
{
    return browser->profile->spans.count && !browser->live;
}

const struct view_kind zones_screen = {
    .name = "zones",
    .title = "Zones",
    .hints = "Enter slowest  f flame graph  F of the slowest 1%  s sort  / filter",
    .state_size = sizeof(struct zones),
    .is_offered = has_zones,
    .load = load,
    .unload = unload,
    .release = outline_release,
    .draw = draw,
    .press = press,
    .search = search,
};
