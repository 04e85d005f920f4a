/* The summary's lines on the run, and its notes. */
#include "base/u64_map.h"
#include "profile/wait.h"
#include "query/ranks/ranks.h"
#include "views/summary/sections.h"

enum { MOST_NOTES = 6 };

/* To a list with commas. */
PRINTF_LIKE(2, 3) static void append_item(struct buffer *text, const char *format, ...)
{
    if (text->size)
        buffer_append_string(text, ", ");
    BUFFER_PRINT_ARGUMENTS(text, format);
}

static void append_cpu_time(struct report *report, int64_t cpu_ns, size_t host_count, struct buffer *text)
{
    const struct run *run = &report->query->profile->run;
    CLEANUP(buffer_deinit) struct buffer details = {0};
    if (run->cpu_count && run->end_ns > run->start_ns)
        buffer_printf(&details, "%.1f of %s", (double)cpu_ns / (double)(run->end_ns - run->start_ns),
                      report_counted(report, run->cpu_count * (uint64_t)MAX(host_count, 1), "core"));
    if (run->user_ns || run->system_ns)
        append_item(&details, "%s kernel", format_share(run->system_ns, cpu_ns, 0).text);
    append_item(text, "%s CPU", format_duration(cpu_ns).text);
    if (details.size)
        buffer_printf(text, " (%s)", buffer_string(&details));
}

/* A profile also lists outside threads that woke its own. */
static bool *find_recorded_threads(const struct profile *profile)
{
    bool *recorded = memory_new_array(bool, profile->threads.count);
    vector_for_each (metric, &profile->metrics) {
        const thread_id *threads = (*metric)->threads;
        for (size_t row = 0, count = (*metric)->row_count; row < count; row++)
            recorded[threads[row]] = true;
    }
    vector_for_each (span, &profile->spans)
        recorded[span->thread] = true;
    return recorded;
}

/* The profile has a new thread after each exec, which the user would not count. */
static void append_tasks(struct report *report, size_t rank_count, struct buffer *text)
{
    const struct profile *profile = report->query->profile;
    CLEANUP(u64_map_deinit) struct u64_map processes = {0};
    CLEANUP(u64_map_deinit) struct u64_map threads = {0};
    AUTO_FREE bool *recorded = find_recorded_threads(profile);
    for (thread_id id = 1; id < profile->threads.count; id++) {
        if (!recorded[id])
            continue;
        const struct thread *thread = &profile->threads.items[id];
        uint64_t process = hash_u64(pack_ids(thread->pid, thread->labels));
        if (thread->pid)
            u64_map_insert(&processes, process);
        u64_map_insert(&threads, hash_combine(process, thread->tid ? thread->tid : pack_ids(id, 0)));
    }
    if (processes.count > 1 && !rank_count)
        append_item(text, "%s processes", format_count(processes.count).text);
    if (threads.count && (threads.count != processes.count || processes.count == 1))
        append_item(text, "%s", report_counted(report, threads.count, "thread"));
}

static void add_run_line(struct report *report)
{
    const struct query_metric *metric = report->query->metric;
    const struct run *run = &report->query->profile->run;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (run->end_ns > run->start_ns)
        buffer_printf(&text, "%s elapsed", format_duration(run->end_ns - run->start_ns).text);

    CLEANUP(rank_table_deinit) struct rank_table ranks;
    query_ranks(report->query, &ranks);
    bool shows_cpu = strcmp(report_metric_title(report), "CPU") == 0 && strcmp(metric->unit, UNIT_NANOSECONDS) == 0;
    int64_t cpu_ns = run->user_ns + run->system_ns;
    if (!cpu_ns && shows_cpu && !metric->scale)
        cpu_ns = metric->total;
    if (cpu_ns)
        append_cpu_time(report, cpu_ns, ranks.host_count, &text);
    if (!cpu_ns || !shows_cpu)
        append_item(&text, "%s", report_amount(report, metric->total));
    if (ranks.ranks.count)
        append_item(&text, "%s", report_counted(report, ranks.ranks.count, "rank"));
    if (ranks.ranks.count && ranks.host_count > 1)
        buffer_printf(&text, " on %s hosts", format_count(ranks.host_count).text);
    append_tasks(report, ranks.ranks.count, &text);
    append_ending(run, &text);
    report_add_title(report, report_take_text(report, &text));
}

static void append_source(const struct profile *profile, struct buffer *text)
{
    if (profile->run.origin)
        buffer_printf(text, text->size ? " (imported from %s)" : "Imported from %s",
                      profile_text(profile, profile->run.origin));
    else if (profile->quality.engine)
        buffer_printf(text, " (engine %s)", profile_text(profile, profile->quality.engine));
}

/* The counts of `quality` are of the default metric's samples. */
static void add_quality_line(struct report *report)
{
    const struct profile *profile = report->query->profile;
    const struct quality *quality = &profile->quality;
    const struct query_metric *metric = query_engine_find_metric(report->query->engine, NULL);
    uint64_t walked = quality->complete + quality_truncated(quality);
    bool recorded = quality->engine && !profile->run.origin;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (recorded || (metric->samples && strcmp(report->query->metric->name, "samples") != 0))
        append_item(&text, "%s", report_counted(report, metric->samples, "sample"));
    if (walked)
        append_item(&text, "%s whole stacks", format_share((int64_t)quality->complete, (int64_t)walked, 0).text);
    if (recorded || quality->lost)
        append_item(&text, "%s lost", format_count(quality->lost).text);
    if (quality->unnamed && quality->unnamed >= metric->samples / 100)
        append_item(&text, "%s without symbols",
                    format_share((int64_t)quality->unnamed, (int64_t)metric->samples, 0).text);
    if (quality->skipped_lines)
        append_item(&text, "%s skipped", report_counted(report, quality->skipped_lines, "line"));
    append_source(profile, &text);
    if (text.size)
        report_add_text(report, STYLE_FAINT, report_take_text(report, &text));
}

static bool has_a_section(const struct query_metric *metric)
{
    return metric->part_count > 1 || strcmp(metric->name, METRIC_NAME_WAIT) == 0;
}

static void add_other_metrics(struct report *report)
{
    size_t count;
    const struct query_metric *metrics = query_engine_metrics(report->query->engine, &count);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (const struct query_metric *metric = metrics; metric < metrics + count; metric++)
        if (metric->name != report->query->metric->name && (metric->total || metric->samples) && !has_a_section(metric))
            buffer_printf(&text, "%s%s %s", text.size ? ", " : "With --metric: ", metric->name,
                          format_metric(metric, metric->total).text);
    if (text.size)
        report_add_text(report, STYLE_FAINT, report_take_text(report, &text));
}

/* Each of a thousand ranks may have put one note in its own figures, so they are counted past a few. */
static void add_notes(struct report *report, bool warnings, bool has_begun)
{
    size_t count = 0, most = report->options.limit == 0 ? SIZE_MAX : MOST_NOTES;
    vector_for_each (note, &report->query->profile->notes) {
        if ((note->kind == NOTE_WARNING) != warnings || ++count > most)
            continue;
        if (count == 1 && !has_begun)
            report_add_gap(report);
        report_add_profile_note(report, note);
    }
    if (count > most)
        report_add_text(report, STYLE_FAINT, report_printf(report, "and %zu more; --limit 0 shows all", count - most));
}

void summary_add_run(struct report *report)
{
    add_run_line(report);
    add_quality_line(report);
    add_other_metrics(report);
    report_add_selection(report);
    bool is_estimated = report->query->metric->flags & METRIC_ESTIMATED;
    bool has_begun = is_estimated || report->query->profile->quality.unfinished;
    if (has_begun)
        report_add_gap(report);
    report_add_unfinished(report);
    if (is_estimated)
        report_add_note(report, NOTE_INFO, "The values of this metric are estimates.", "");
    add_notes(report, true, has_begun);
}

void summary_add_notes(struct report *report)
{
    add_notes(report, false, false);
}
