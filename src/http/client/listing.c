#include "http/client/listing.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "console/console.h"
#include "http/common/timestamp.h"
#include "render/table.h"

static struct formatted ago(int64_t time_ms)
{
    int64_t seconds = MAX(timestamp_now_ms() - time_ms, 0) / 1000;
    int64_t unit = seconds < 120 ? 1 : seconds < 7200 ? 60 : seconds < 172800 ? 3600 : 86400;
    struct formatted result = {"never"};
    if (time_ms)
        snprintf(result.text, sizeof result.text, "%.24s ago",
                 period_format(MAX(seconds / unit, 1) * unit * 1000).text);
    return result;
}

static void add_member(struct table *table, const struct json_value *object, const char *key)
{
    table_add(table, STYLE_PLAIN, json_member_string(object, key));
}

static void add_time(struct table *table, const struct json_value *object, const char *key)
{
    table_add(table, STYLE_PLAIN, ago(json_member_integer(object, key, 0)).text);
}

static void write_table(const struct table *table, struct buffer *out)
{
    table_write(table, 0, console_has_color(STDOUT_FILENO), out);
}

/* Errors are long, so they go below the table. */
static void append_error(struct buffer *out, const char *name, const struct json_value *report)
{
    if (!json_member_text(report, "error").size)
        return;
    AUTO_FREE char *line =
        string_printf("%s on %s: %s", name, json_member_string(report, "host"), json_member_string(report, "error"));
    buffer_append_string(out, out->size ? "" : "\n");
    text_append_escaped(out, slice_from_string(line));
    buffer_append_char(out, '\n');
}

void listing_write_tokens(const struct json_value *answer, struct buffer *out)
{
    static const struct table_column columns[] = {{"NAME"}, {"ROLE"}, {"CREATED"}, {"REVOKED"}};
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    json_for_each (token, json_member(answer, "tokens")) {
        int64_t revoked_ms = json_member_integer(token, "revoked_ms", 0);
        add_member(&table, token, "name");
        add_member(&table, token, "role");
        add_time(&table, token, "created_ms");
        table_add(&table, STYLE_PLAIN, revoked_ms ? ago(revoked_ms).text : "");
    }
    write_table(&table, out);
}

static void add_host(struct table *table, const struct json_value *agent, const struct json_value *host)
{
    bool is_revoked = json_member_integer(agent, "revoked_ms", 0), is_online = json_member_integer(host, "online", 0);
    add_member(table, agent, "name");
    table_add(table, STYLE_PLAIN, is_revoked ? "revoked" : is_online ? "online" : host->type ? "away" : "new");
    add_member(table, host, "host");
    add_time(table, host, "seen_ms");
    table_add(table, STYLE_PLAIN, format_count((uint64_t)json_member_integer(host, "spooled", 0)).text);
    table_add(table, STYLE_PLAIN, format_count((uint64_t)json_member_integer(host, "dropped", 0)).text);
    add_member(table, host, "version");
}

void listing_write_agents(const struct json_value *answer, struct buffer *out)
{
    static const struct table_column columns[] = {{"NAME"},          {"STATE"},         {"HOST"},   {"LAST SEEN"},
                                                  {"SPOOLED", true}, {"DROPPED", true}, {"VERSION"}};
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    CLEANUP(buffer_deinit) struct buffer errors = {0};
    json_for_each (agent, json_member(answer, "agents")) {
        const struct json_value *hosts = json_member(agent, "hosts");
        for (size_t i = 0; i < MAX(json_length(hosts), 1); i++) {
            add_host(&table, agent, json_item(hosts, i));
            append_error(&errors, json_member_string(agent, "name"), json_item(hosts, i));
        }
        json_for_each (run, json_member(agent, "errors"))
            append_error(&errors, json_member_string(run, "schedule"), run);
    }
    write_table(&table, out);
    buffer_append_slice(out, buffer_slice(&errors));
}

void listing_write_schedules(const struct json_value *answer, struct buffer *out)
{
    static const struct table_column columns[] = {{"NAME"},      {"AGENT"},    {"TARGET"},  {"EVERY", true},
                                                  {"FOR", true}, {"HZ", true}, {"LAST RUN"}};
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns)};
    CLEANUP(buffer_deinit) struct buffer errors = {0};
    json_for_each (schedule, json_member(answer, "schedules")) {
        const struct json_value *last = json_item(json_member(schedule, "runs"), 0);
        AUTO_FREE char *kind = string_printf("%s ", json_member_string(schedule, "target_kind"));
        add_member(&table, schedule, "name");
        add_member(&table, schedule, "agent");
        table_add_cell(&table, (struct table_cell){json_member_string(schedule, "target"), .prefix = kind});
        table_add(&table, STYLE_PLAIN, period_format(json_member_integer(schedule, "every_ms", 0)).text);
        table_add(&table, STYLE_PLAIN, period_format(json_member_integer(schedule, "for_ms", 0)).text);
        table_add(&table, STYLE_PLAIN, format_count((uint64_t)json_member_integer(schedule, "rate_hz", 0)).text);
        table_add_cell(&table, (struct table_cell){ago(json_member_integer(last, "time_ms", 0)).text,
                                                   .suffix = json_member_text(last, "error").size ? ", failed" : NULL});
        json_for_each (run, json_member(schedule, "runs"))
            append_error(&errors, json_member_string(schedule, "name"), run);
    }
    write_table(&table, out);
    buffer_append_slice(out, buffer_slice(&errors));
}
