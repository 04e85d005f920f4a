#include "tools/stat/output.h"

#include <math.h>

#include "query/select/metric_format.h"
#include "render/json/json.h"
#include "render/text/text.h"

enum { SMALLEST_NAME_COLUMNS = 17 };

/* Why a figure has no value, without the event's name, so that events can share a reason. */
static const char *reason_of(const struct figure *figure)
{
    if (!figure->problem)
        return "other events held the hardware counters throughout";
    const char *colon = strstr(figure->problem->message, ": ");
    return colon ? colon + 2 : figure->problem->message;
}

static struct formatted format_figure(const struct figure *figure, double value)
{
    return format_value(llround(value), figure->unit, 0);
}

static void append_ratio(const figure_list *figures, const struct figure *figure, struct buffer *out)
{
    struct ratio ratio;
    if (!figure_ratio(figures, figure, &ratio))
        return;
    if (ratio.is_share)
        buffer_printf(out, "%.2f%% %s", 100 * ratio.value, ratio.text);
    else if (ratio.value >= 100 || ratio.value == 0)
        buffer_printf(out, "%s %s", format_count((uint64_t)llround(ratio.value)).text, ratio.text);
    else
        buffer_printf(out, "%.2f %s", ratio.value, ratio.text);
}

static void write_figure(const struct measurement *measurement, const struct figure *figure, size_t name_width,
                         struct buffer *out)
{
    struct spread spread = figure_spread(figure);
    buffer_printf(out, "%16s", format_figure(figure, spread.mean).text);
    if (measurement->runs > 1 && spread.mean > 0)
        buffer_printf(out, " ± %5.1f%%", 100 * spread.deviation / spread.mean);
    else if (measurement->runs > 1)
        buffer_append_repeated(out, ' ', 9);
    AUTO_FREE char *name = string_printf("%s%s", figure->name, figure->user_only ? ":u" : "");
    buffer_append_string(out, "  ");
    text_append_padded(out, slice_from_string(name), name_width, TEXT_CUT_END);
    buffer_append_char(out, ' ');
    append_ratio(&measurement->figures, figure, out);
    if (!figure->event && spread.minimum != spread.maximum)
        buffer_printf(out, "%s to %s", format_figure(figure, (double)spread.minimum).text,
                      format_figure(figure, (double)spread.maximum).text);
    if (figure->running < 0.9995)
        buffer_printf(out, "  (scaled from %.0f%% of the time)", 100 * figure->running);
    while (out->data[out->size - 1] == ' ')
        out->size--;
    buffer_append_char(out, '\n');
}

static void write_paragraph(struct slice text, size_t indent, unsigned width, struct buffer *out)
{
    for (struct slice line; slice_split(&text, '\n', &line);) {
        buffer_append_repeated(out, ' ', indent);
        text_append_wrapped(out, line, indent, width);
        buffer_append_char(out, '\n');
    }
}

static bool shares_reason(const struct figure *a, const struct figure *b)
{
    return !a->values.count && !b->values.count && strcmp(reason_of(a), reason_of(b)) == 0;
}

/* Writes why `figure` is missing, and with it all that are missing for the same reason, unless one came earlier. */
static void write_reason(const figure_list *figures, const struct figure *figure, unsigned width, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    vector_for_each (other, figures) {
        if (!shares_reason(other, figure))
            continue;
        if (other < figure)
            return;
        buffer_printf(&text, "%s%s", text.size ? ", " : "Not counted: ", other->name);
    }
    buffer_append_char(out, '\n');
    write_paragraph(buffer_slice(&text), 0, width, out);
    text.size = 0;
    buffer_printf(&text, "Why: %s.\n%s", reason_of(figure),
                  figure->problem && figure->problem->advice ? figure->problem->advice : "");
    write_paragraph(buffer_slice(&text), 2, width, out);
}

void measurement_write_text(const struct measurement *measurement, const char *title, unsigned width,
                            struct buffer *out)
{
    const figure_list *figures = &measurement->figures;
    buffer_append_char(out, '\n');
    text_append_fitted(out, slice_from_string(title), width > 60 ? width - 30 : 200, TEXT_CUT_END);
    if (measurement->runs > 1)
        buffer_printf(out, ", mean of %zu runs", measurement->runs);
    if (measurement->exit_status)
        buffer_printf(out, ", exit %d", measurement->exit_status);
    buffer_append_string(out, ":\n\n");

    size_t name_width = SMALLEST_NAME_COLUMNS;
    bool any_user_only = false;
    vector_for_each (figure, figures) {
        if (figure->values.count)
            name_width = MAX(name_width, text_width(slice_from_string(figure->name)) + 2);
        any_user_only |= figure->user_only;
    }
    vector_for_each (figure, figures) {
        if (figure == &figures->items[ACCOUNT_PEAK_MEMORY + 1])
            buffer_append_char(out, '\n');
        if (figure->values.count)
            write_figure(measurement, figure, name_width, out);
    }
    if (any_user_only)
        buffer_append_string(out, "\nEvents marked :u were counted in user mode alone.\n");
    vector_for_each (figure, figures)
        if (!figure->values.count)
            write_reason(figures, figure, width, out);
}

static void write_figure_json(struct json *json, const figure_list *figures, const struct figure *figure)
{
    json_string(json, "name", figure->name);
    json_string(json, "unit", figure->unit);
    if (!figure->values.count) {
        json_null(json, "value");
        json_string(json, "reason", reason_of(figure));
        return;
    }
    struct spread spread = figure_spread(figure);
    json_integer(json, "value", llround(spread.mean));
    json_number(json, "stddev", spread.deviation);
    json_begin_array(json, "values");
    vector_for_each (value, &figure->values)
        json_unsigned(json, NULL, *value);
    json_end_array(json);
    json_string(json, "source", figure->from_account ? "accounting" : "perf");
    json_bool(json, "user_only", figure->user_only);
    json_number(json, "running", figure->running);
    struct ratio ratio;
    if (figure_ratio(figures, figure, &ratio)) {
        json_begin_object(json, "ratio");
        json_string(json, "name", ratio.name);
        json_number(json, "value", ratio.value);
        json_end_object(json);
    }
}

void measurement_write_json(const struct measurement *measurement, const char *title, struct buffer *out)
{
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_integer(&json, "version", 1);
    json_string(&json, "target", title);
    json_unsigned(&json, "runs", measurement->runs);
    json_integer(&json, "exit_status", measurement->exit_status);
    json_begin_array(&json, "counters");
    vector_for_each (figure, &measurement->figures) {
        json_begin_object(&json, NULL);
        write_figure_json(&json, &measurement->figures, figure);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    buffer_append_char(out, '\n');
}
