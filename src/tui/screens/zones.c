/* The table of zones, with a histogram of the one under the cursor, and the way to their flame graphs. */
#include "views/zones.h"

#include <inttypes.h>
#include <math.h>

#include "profile/wait.h"
#include "tui/browser.h"
#include "tui/screens/table.h"

enum { HISTOGRAM_BARS = 40 };

struct zones {
    struct table_screen table;
    zone_bins bins;
    const struct zone_cost *binned;
};

static void unload(struct screen *screen)
{
    struct zones *zones = screen->state;
    table_screen_unload(screen);
    vector_deinit(&zones->bins);
    zones->binned = NULL;
}

/* The cursor is on it, or on one of its instances. */
static const struct zone_cost *current_zone(const struct screen *screen)
{
    const struct outline_row *row = outline_cursor(screen);
    if (row->parent != OUTLINE_NO_ROW)
        row = &((const struct outline *)screen->state)->rows.items[row->parent];
    return &((const struct zone_row *)view_row(row->row.table, row->row.index))->cost;
}

/* Both axes are logarithmic, so that one slow instance among millions shows. */
static void draw_histogram(struct screen *screen, struct pen pen)
{
    struct zones *zones = screen->state;
    const struct zone_cost *zone = current_zone(screen);
    if (zones->binned != zone) {
        CLEANUP(vector_deinit) u32_vector instances = {0};
        query_zone_instances(screen->browser->query, zone->zone, &instances);
        zone_histogram(screen->browser->profile, &instances, HISTOGRAM_BARS, &zones->bins);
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

static void draw(struct screen *screen, struct area area)
{
    if (screen->list.count && area.height > 3)
        draw_histogram(screen, pen_at(area.top + --area.height, false));
    table_screen_draw(screen, area);
}

static void select_instance(const struct instance_row *instance, struct selection *selection)
{
    if (instance->tid) {
        owned_strings_clear(&selection->threads);
        vector_push(&selection->threads, string_printf("%" PRIu32, instance->tid));
    }
    selection->has_from = selection->has_to = true;
    selection->from_ns = instance->span.start_ns;
    selection->to_ns = selection->from_ns + MAX(instance->span.duration_ns, 1);
}

/* What ran and waited in the zone, in its slowest hundredth, or in the instance under the cursor. */
static void show_flame(struct screen *screen, bool only_slow)
{
    struct browser *browser = screen->browser;
    const struct outline_row *row = outline_cursor(screen);
    struct selection selection = browser_copy_selection(browser);
    selection.slower_than = (struct slowness){0};
    if (row->parent != OUTLINE_NO_ROW && !only_slow)
        select_instance(view_row(row->row.table, row->row.index), &selection);
    else
        error_destroy(selection_set(&selection, "zone", report_glob(&screen->report, current_zone(screen)->name)));
    if (only_slow)
        error_destroy(selection_set(&selection, "slower-than", "p99"));
    if (!selection.metric && query_engine_find_metric(browser->engine, METRIC_NAME_WALL))
        error_destroy(selection_set(&selection, "metric", METRIC_NAME_WALL));
    if (browser_select(browser, selection))
        browser_show_tab(browser, flame_screen.name);
}

static bool press(struct screen *screen, int key)
{
    if (!screen->list.count || (key != 'f' && key != 'F' && (key != PRESSED_ENTER || outline_cursor(screen)->can_open)))
        return outline_press(screen, key);
    show_flame(screen, key == 'F');
    return true;
}

const struct screen_type zones_screen = {
    .name = "zones",
    .hints = "Enter slowest  f flame graph  F of the slowest 1%  s sort  / filter",
    .state_size = sizeof(struct zones),
    .needs_whole_run = true,
    .load = table_screen_load,
    .unload = unload,
    .release = outline_release,
    .draw = draw,
    .press = press,
    .search = table_screen_search,
};
