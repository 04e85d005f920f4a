#include "views/heading.h"

const char *report_counted(struct report *report, uint64_t count, const char *noun)
{
    return report_printf(report, "%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

const char *report_metric_title(const struct report *report)
{
    const struct query_metric *metric = report->query->metric;
    return strcmp(metric->name, "cpu") == 0 || (metric->flags & METRIC_CPU_TIME) ? "CPU" : metric->name;
}

const char *report_amount(struct report *report, int64_t value)
{
    const struct query_metric *metric = report->query->metric;
    const char *amount = report_printf(report, "%s %s", format_metric(metric, value).text, report_metric_title(report));
    const char *const implied[] = {UNIT_NANOSECONDS, UNIT_BYTES, UNIT_COUNT, metric->name, ""};
    for (size_t i = 0; i < ARRAY_COUNT(implied); i++)
        if (strcmp(metric->unit, implied[i]) == 0)
            return amount;
    return report_printf(report, "%s (%s)", amount, metric->unit);
}

void report_add_title(struct report *report, const char *text)
{
    string_id title = report->query->profile->run.title;
    report_add(report, (struct view_block){BLOCK_TITLE, text, .label = title ? report_text(report, title) : "profile"});
}

void report_add_selection(struct report *report)
{
    const struct query *query = report->query;
    struct selection selection = query->selection;
    selection.metric = NULL;
    if (selection_is_empty(&selection))
        return;
    CLEANUP(buffer_deinit) struct buffer options = {0};
    selection_append_options(&selection, &options);
    const char *text = "With";
    if (query->total != query->metric->total)
        text = report_printf(report, "Showing %s (%s) with", report_amount(report, query->total),
                             format_share(query->total, query->metric->total, 1).text);
    report_add(report,
               (struct view_block){BLOCK_SELECTION, text, STYLE_WARM, .remark = report_take_text(report, &options)});
}

void report_add_total(struct report *report)
{
    const struct query_metric *metric = report->query->metric;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, report_amount(report, metric->total));
    if (metric->samples && (metric->scale || metric->samples != (uint64_t)metric->total))
        buffer_printf(&text, ", %s", report_counted(report, metric->samples, "sample"));
    if (metric->flags & METRIC_ESTIMATED)
        buffer_append_string(&text, " (estimated)");
    else if (metric->flags & METRIC_TREE_ESTIMATED)
        buffer_append_string(&text, " (self is exact; stacks are estimated from call edges)");
    report_add_title(report, report_take_text(report, &text));
    report_add_selection(report);
}

void report_add_note(struct report *report, enum note_kind kind, const char *text, const char *advice)
{
    static const char *const labels[NOTE_KIND_COUNT] = {"Note: ", "Not allowed: ", "Warning: "};
    report_add(report, (struct view_block){BLOCK_TEXT, text, .label = labels[kind],
                                           .label_style = kind == NOTE_INFO ? STYLE_STRONG : STYLE_WARM});
    for (struct slice rest = slice_from_string(advice), line; slice_split(&rest, '\n', &line);) {
        bool is_command = slice_starts_with(line, "sear ") || slice_starts_with(line, "sudo ");
        report_add(report,
                   (struct view_block){is_command ? BLOCK_COMMAND : BLOCK_TEXT, arena_copy(&report->arena, line),
                                       STYLE_FAINT, (uint32_t)strlen(labels[kind])});
    }
}

void report_add_profile_note(struct report *report, const struct note *note)
{
    report_add_note(report, note->kind, report_text(report, note->text), report_text(report, note->advice));
}

void report_add_notes_on(struct report *report, const char *word)
{
    vector_for_each (note, &report->query->profile->notes)
        if (note->kind != NOTE_INFO && strstr(report_text(report, note->text), word))
            report_add_profile_note(report, note);
}

void report_add_unfinished(struct report *report)
{
    if (report->query->profile->quality.unfinished)
        report_add_note(report, NOTE_WARNING,
                        "This profile is unfinished: it is still being written, or was cut short.", "");
}

/* The recorder says in a note why it took none. */
static const struct note *find_explanation(const struct query *query)
{
    if (query->metric->samples || query->metric->name != query_engine_find_metric(query->engine, NULL)->name)
        return NULL;
    vector_for_each (note, &query->profile->notes)
        if (slice_starts_with(profile_slice(query->profile, note->text), "No samples"))
            return note;
    return NULL;
}

bool report_add_no_samples(struct report *report, bool after_notes)
{
    const struct query *query = report->query;
    const struct note *note = find_explanation(query);
    if (!note && (query->total || query->samples))
        return false;
    if (note && after_notes)
        return true;
    report_add_gap(report);
    if (note)
        report_add_profile_note(report, note);
    else
        report_add_text(report, STYLE_WARM,
                        query->metric->total || query->metric->samples ? "No samples: the selection leaves none."
                        : query->profile->metrics.count > 1
                            ? report_printf(report, "No samples: the profile has none of '%s'.", query->metric->name)
                            : "No samples: the profile is empty.");
    return true;
}

bool report_add_heading(struct report *report)
{
    report_add_total(report);
    return !report_add_no_samples(report, false) || report->query->total;
}

void append_ending(const struct run *run, struct buffer *out)
{
    if (run->ending == RUN_EXITED || run->ending == RUN_SIGNALLED)
        buffer_printf(out, run->ending == RUN_EXITED ? ", exit %u" : ", killed by signal %u", run->status);
}
