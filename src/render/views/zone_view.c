/* The view of zones: a table, and the slowest instances. */
#include "base/shell.h"
#include "query/zones/zones.h"
#include "render/views/heading.h"

enum { SLOWEST_SHOWN = 8 };

static void find_zones(const struct report *report, struct zone_table *table)
{
    query_zone_costs(report->query, table);
    zone_table_sort(table, (enum zone_order)report->sort);
}

static void add_length(struct table *table, enum style style, int64_t length_ns)
{
    table_add(table, length_ns ? style : STYLE_FAINT, format_duration(length_ns).text);
}

static void add_split(struct table *table, int64_t cpu_ns, int64_t wait_ns)
{
    int64_t both_ns = cpu_ns + wait_ns;
    table_add(table, cpu_ns ? STYLE_PLAIN : STYLE_FAINT, both_ns ? format_share(cpu_ns, both_ns, 0).text : "");
    table_add(table, wait_ns ? STYLE_PLAIN : STYLE_FAINT, both_ns ? format_share(wait_ns, both_ns, 0).text : "");
}

static void write_table(const struct report *report, const struct zone_table *zones)
{
    static const struct table_column columns[] = {
        COLUMN_NUMBER("Count", 0),
        COLUMN_NUMBER("Total", 0),
        COLUMN_NUMBER("Self", 1),
        COLUMN_NUMBER("CPU", 3),
        COLUMN_NUMBER("Wait", 2),
        COLUMN_NUMBER("p50", 0),
        COLUMN_NUMBER("p99", 0),
        COLUMN_NUMBER("p99.9", 4),
        COLUMN_NUMBER("Max", 0),
        {"Zone", .least_width = 16},
        {"Source", .least_width = 12, .cut = TEXT_CUT_START, .drop_rank = 5},
    };
    const struct profile *profile = report->query->profile;
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    size_t shown = MIN(zones->zones.count, report->limit);
    for (const struct zone_cost *zone = zones->zones.items; zone < zones->zones.items + shown; zone++) {
        const struct span_kind *kind = &profile->span_kinds.items[zone->zone];
        table_add(&table, STYLE_PLAIN, format_count(zone->count).text);
        add_length(&table, STYLE_STRONG, zone->total_ns);
        table_add(&table, STYLE_PLAIN,
                  span_kind_is_frame(profile, zone->zone) ? "" : format_duration(zone->self_ns).text);
        add_split(&table, zone->cpu_ns, zone->wait_ns);
        add_length(&table, STYLE_PLAIN, zone->p50_ns);
        add_length(&table, STYLE_PLAIN, zone->p99_ns);
        add_length(&table, STYLE_PLAIN, zone->p999_ns);
        add_length(&table, STYLE_PLAIN, zone->max_ns);
        table_add(&table, zone->category == SPAN_SYSCALL ? STYLE_KERNEL : STYLE_PLAIN, zone->name);
        report_add_place(report, &table, kind->file, kind->line);
    }
    report_write_table(report, &table, zones->zones.count - shown);
    if (zones->split == ZONE_SPLIT_ESTIMATED)
        report_write_line(report, STYLE_FAINT, 0, "CPU and wait are estimated from samples.");
}

struct outlier {
    const struct zone_cost *zone;
    const struct span *span;
    int64_t excess_ns;
};

typedef VECTOR(struct outlier) outliers;

static int compare_outliers(const void *left, const void *right)
{
    const struct outlier *a = left, *b = right;
    return COMPARE(b->excess_ns, a->excess_ns) ?: COMPARE(b->span->duration_ns, a->span->duration_ns)
                                                      ?: COMPARE(a->span, b->span);
}

/* Ranked by how far they exceed their zone's median, so that a zone that is merely long does not fill the list. */
static void find_outliers(const struct report *report, const struct zone_table *zones, outliers *found)
{
    const struct query *query = report->query;
    span_kind_id named = query->selection.zone ? query_find_zone(query, query->selection.zone) : 0;
    vector_for_each (zone, &zones->zones) {
        size_t count = !named ? MIN(zone->slowest_count, 3) : zone->zone == named ? zone->slowest_count : 0;
        for (size_t i = 0; i < count; i++) {
            const struct span *span = &query->profile->spans.items[zone->slowest[i]];
            vector_push(found, (struct outlier){zone, span, span->duration_ns - zone->p50_ns});
        }
    }
    vector_sort(found, compare_outliers);
    found->count = MIN(found->count, named ? ZONE_SLOWEST_KEPT : SLOWEST_SHOWN);
}

static bool is_unfinished(const struct profile *profile, const struct span *span)
{
    return profile_find_label(profile, span->labels, LABEL_UNFINISHED);
}

static const char *thread_name(const struct profile *profile, const struct span *span)
{
    return profile_text(profile, profile->threads.items[span->thread].name);
}

static void write_outliers(const struct report *report, const outliers *found)
{
    static const struct table_column columns[] = {
        COLUMN_NUMBER("Slowest", 0), COLUMN_NUMBER("CPU", 3),     COLUMN_NUMBER("Wait", 2),
        COLUMN_NUMBER("At", 0),      {"Zone", .least_width = 16}, {"Thread", .least_width = 10, .drop_rank = 4},
        {"Text", .least_width = 20},
    };
    const struct profile *profile = report->query->profile;
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    vector_for_each (outlier, found) {
        const struct span *span = outlier->span;
        int64_t cpu_ns, wait_ns;
        if (!query_span_split(report->query, span, &cpu_ns, &wait_ns))
            cpu_ns = wait_ns = 0;
        add_length(&table, STYLE_STRONG, span->duration_ns);
        add_split(&table, cpu_ns, wait_ns);
        add_length(&table, STYLE_FAINT, span->start_ns - profile->run.start_ns);
        table_add_cell(&table, (struct table_cell){outlier->zone->name,
                                                   .suffix = is_unfinished(profile, span) ? " [unfinished]" : ""});
        table_add(&table, STYLE_FAINT, thread_name(profile, span));
        table_add(&table, STYLE_PLAIN, profile_text(profile, span_text(profile, span)));
    }
    report_write_table(report, &table, 0);
}

static void suggest_tail(const struct report *report, const struct zone_cost *zone)
{
    const struct selection *selection = &report->query->selection;
    if (selection->zone || !report_can_read_again(report))
        return;
    CLEANUP(buffer_deinit) struct buffer command = {0};
    report_append_command(report, "report", &command);
    if (!selection->metric && query_engine_find_metric(report->query->engine, "wall"))
        buffer_append_string(&command, " --metric wall");
    buffer_append_string(&command, " --zone=");
    shell_append_word(&command, slice_from_string(zone->name));
    buffer_append_string(&command, " --slower-than p99 --view tree");
    buffer_append_char(report->out, '\n');
    report_write_command(report, 0, buffer_string(&command));
}

static void write_heading(const struct report *report, const struct zone_table *zones)
{
    uint64_t count = 0;
    vector_for_each (zone, &zones->zones)
        count += zone->count;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    append_counted(&text, count, "instance");
    buffer_append_string(&text, " of ");
    append_counted(&text, zones->zones.count, "zone");
    report_write_titled(report, buffer_string(&text));
    report_write_selection(report);
    vector_for_each (note, &report->query->profile->notes) {
        const char *sentence = profile_text(report->query->profile, note->text);
        if (note->kind != NOTE_INFO && strstr(sentence, " zone"))
            report_write_note(report, note->kind, sentence, profile_text(report->query->profile, note->advice));
    }
    buffer_append_char(report->out, '\n');
}

static void write_text(const struct report *report)
{
    CLEANUP(zone_table_deinit) struct zone_table zones;
    find_zones(report, &zones);
    write_heading(report, &zones);
    if (!zones.zones.count) {
        report_write_line(report, STYLE_PLAIN, 0,
                          report->query->profile->spans.count
                              ? "No instance is selected."
                              : "This profile has no zones. Mark them with SEAR_ZONE() from <sear/sear.h>, link with "
                                "-lsear, and start the program under sear.");
        return;
    }
    write_table(report, &zones);
    buffer_append_char(report->out, '\n');
    CLEANUP(vector_deinit) outliers found = {0};
    find_outliers(report, &zones, &found);
    write_outliers(report, &found);
    if (found.count)
        suggest_tail(report, found.items[0].zone);
}

static void write_instance(const struct profile *profile, const struct span *span, struct json *json)
{
    json_begin_object(json, NULL);
    json_integer(json, "start", span->start_ns - profile->run.start_ns);
    json_integer(json, "duration", span->duration_ns);
    json_string(json, "thread", thread_name(profile, span));
    json_integer(json, "tid", profile->threads.items[span->thread].tid);
    json_slice(json, "text", profile_slice(profile, span_text(profile, span)));
    json_bool(json, "unfinished", is_unfinished(profile, span));
    json_end_object(json);
}

static void write_zone(const struct profile *profile, const struct zone_cost *zone, enum zone_split split,
                       struct json *json)
{
    static const char *const categories[SPAN_CATEGORY_COUNT] = {"zone", "syscall", "call"};
    static const char *const splits[] = {"none", "estimated", "measured"};
    const struct span_kind *kind = &profile->span_kinds.items[zone->zone];
    json_begin_object(json, NULL);
    json_slice(json, "name", profile_slice(profile, kind->name));
    json_string(json, "category", span_kind_is_frame(profile, zone->zone) ? "frame" : categories[zone->category]);
    json_slice(json, "file", profile_slice(profile, kind->file));
    json_integer(json, "line", kind->line);
    json_unsigned(json, "count", zone->count);
    const struct {
        const char *key;
        int64_t length_ns;
    } lengths[] = {{"total", zone->total_ns}, {"self", zone->self_ns}, {"mean", zone->mean_ns}, {"min", zone->min_ns},
                   {"p50", zone->p50_ns},     {"p90", zone->p90_ns},   {"p99", zone->p99_ns},   {"p999", zone->p999_ns},
                   {"max", zone->max_ns},     {"cpu", zone->cpu_ns},   {"wait", zone->wait_ns}};
    for (size_t i = 0; i < ARRAY_COUNT(lengths); i++)
        json_integer(json, lengths[i].key, lengths[i].length_ns);
    json_string(json, "split", splits[split]);
    json_begin_array(json, "slowest");
    for (size_t i = 0; i < zone->slowest_count; i++)
        write_instance(profile, &profile->spans.items[zone->slowest[i]], json);
    json_end_array(json);
    json_end_object(json);
}

static void write_json(const struct report *report, struct json *json)
{
    CLEANUP(zone_table_deinit) struct zone_table zones;
    find_zones(report, &zones);
    json_begin_array(json, "zones");
    for (size_t i = 0; i < MIN(zones.zones.count, report->limit); i++)
        write_zone(report->query->profile, &zones.zones.items[i], zones.split, json);
    json_end_array(json);
}

const struct report_view zones_view = {
    .name = "zones",
    .sort_keys = zone_order_names,
    .text_limit = 30,
    .own_heading = true,
    .write_text = write_text,
    .write_json = write_json,
};
