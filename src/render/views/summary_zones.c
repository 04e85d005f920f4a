/* The summary's section on zones. */
#include "query/zones/zones.h"
#include "render/views/summary.h"

enum { ZONES_SHOWN = 5 };

void summary_write_zones(const struct summary *summary)
{
    static const struct table_column columns[] = {
        COLUMN_NUMBER("Total", 0), COLUMN_NUMBER("Count", 1), COLUMN_NUMBER("p50", 0),
        COLUMN_NUMBER("p99", 0),   COLUMN_NUMBER("Max", 2),   {"", .least_width = 16},
    };
    const struct report *report = summary->report;
    CLEANUP(zone_table_deinit) struct zone_table zones;
    query_zone_costs(report->query, &zones);
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns), .indent = 3};
    size_t shown = 0;
    vector_for_each (zone, &zones.zones) {
        if (zone->category == SPAN_SYSCALL || shown++ >= ZONES_SHOWN)
            continue;
        table_add(&table, STYLE_PLAIN, format_duration(zone->total_ns).text);
        table_add(&table, STYLE_FAINT, format_count(zone->count).text);
        table_add(&table, STYLE_PLAIN, format_duration(zone->p50_ns).text);
        table_add(&table, STYLE_PLAIN, format_duration(zone->p99_ns).text);
        table_add(&table, STYLE_PLAIN, format_duration(zone->max_ns).text);
        table_add(&table, STYLE_PLAIN, zone->name);
    }
    if (!shown)
        return;
    buffer_append_char(report->out, '\n');
    report_write_line(report, STYLE_STRONG, 0, "Zones");
    report_write_table(report, &table, 0);
    report_suggest(report, table.indent, "report --view zones");
}
